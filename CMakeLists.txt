cmake_minimum_required(VERSION 3.22)
# ITK's package files probe the C compiler.
project(drrkit VERSION 0.1.0 DESCRIPTION "A differentiable X-ray renderer" LANGUAGES C CXX)

option(DRRKIT_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DRRKIT_WERROR "Treat compiler warnings as errors" OFF)
option(DRRKIT_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(Targets)

add_subdirectory(support)
add_subdirectory(geometry)
add_subdirectory(io)
add_subdirectory(apps/drrkit)

if(DRRKIT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
