# A project of its own, to copy: cmake -S apps/examples -B build-examples -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(drrkit_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(drrkit REQUIRED OPTIONAL_COMPONENTS torch)
endif()

add_executable(render_ct render_ct.cpp)
target_link_libraries(render_ct PRIVATE drrkit::geometry drrkit::io drrkit::renderer)

if(TARGET drrkit::torch)
  add_executable(recover_pose recover_pose.cpp)
  target_link_libraries(recover_pose PRIVATE drrkit::torch)
endif()
