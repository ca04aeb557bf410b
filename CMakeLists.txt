cmake_minimum_required(VERSION 3.25)
# ITK's package files probe the C compiler.
project(drrkit VERSION 0.1.0 DESCRIPTION "A differentiable X-ray renderer" LANGUAGES C CXX)

option(DRRKIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DRRKIT_BUILD_PYTHON "Build the Python module, as pip does" OFF)
set(DRRKIT_TORCH "" CACHE PATH "A libtorch, or the torch folder of a Python environment, to build drrkit::torch against")
option(DRRKIT_WERROR "Treat compiler warnings as errors" OFF)
option(DRRKIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Targets)
include(CudaHeaders)

add_subdirectory(support)
add_subdirectory(geometry)
add_subdirectory(io)
add_subdirectory(renderer)
add_subdirectory(jobs)

add_subdirectory(apps/drrkit)
if(DRRKIT_TORCH)
  add_subdirectory(renderer/torch)
endif()
add_subdirectory(apps/examples EXCLUDE_FROM_ALL)
if(DRRKIT_BUILD_PYTHON)
  add_subdirectory(python)
endif()
include(Package)

if(DRRKIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
