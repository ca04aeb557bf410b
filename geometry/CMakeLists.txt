# No version is asked for: Eigen 5 refuses a request for 3.4, and both serve.
drrkit_require(Eigen3 libeigen3-dev NO_MODULE)

set(mesh src/mesh/mesh.cpp src/mesh/orient.cpp src/mesh/tools.cpp src/mesh/weld.cpp)
drrkit_library(geometry src/camera.cpp src/carm.cpp src/grid.cpp src/labels.cpp src/pose.cpp src/volume.cpp
               src/phantom/canvas.cpp src/phantom/phantom.cpp src/phantom/shapes.cpp src/phantom/skeleton.cpp
               src/phantom/soft_tissue.cpp src/phantom/vessels.cpp ${mesh})
set_target_properties(drrkit_geometry PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${mesh} PROPERTIES UNITY_GROUP mesh)
target_link_libraries(drrkit_geometry PUBLIC Eigen3::Eigen)
