# No version is asked for: Eigen 5 refuses a request for 3.4, and both serve.
drrkit_require(Eigen3 libeigen3-dev NO_MODULE)

drrkit_library(geometry src/camera.cpp src/carm.cpp src/grid.cpp src/labels.cpp src/pose.cpp src/volume.cpp
               src/phantom/canvas.cpp src/phantom/phantom.cpp src/phantom/shapes.cpp src/phantom/skeleton.cpp
               src/phantom/soft_tissue.cpp src/phantom/vessels.cpp)
target_link_libraries(drrkit_geometry PUBLIC Eigen3::Eigen)
