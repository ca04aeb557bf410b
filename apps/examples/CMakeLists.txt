add_executable(example_recover_pose recover_pose.cpp)
target_compile_options(example_recover_pose PRIVATE -O0)
target_link_libraries(example_recover_pose PRIVATE drrkit::torch)
