# Settings and helpers that all of the project's targets share.
include(GNUInstallDirs)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH "$ORIGIN;$ORIGIN/../lib;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
# conda's compiler names its environment in LDFLAGS. That folder goes last, or a library there would take the
# place of one that was just built, or that a wheel carries.
set(DRRKIT_TOOLCHAIN_RPATH)
foreach(kind EXE MODULE SHARED)
  if(CMAKE_${kind}_LINKER_FLAGS MATCHES "-Wl,-rpath,([^ ]+)" AND CMAKE_MATCH_1 STREQUAL "$ENV{CONDA_PREFIX}/lib")
    set(DRRKIT_TOOLCHAIN_RPATH ${CMAKE_MATCH_1})
    string(REPLACE "${CMAKE_MATCH_0}" "" CMAKE_${kind}_LINKER_FLAGS "${CMAKE_${kind}_LINKER_FLAGS}")
  endif()
endforeach()
if(DRRKIT_TOOLCHAIN_RPATH)
  list(APPEND CMAKE_BUILD_RPATH ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${DRRKIT_TOOLCHAIN_RPATH})
  list(APPEND CMAKE_INSTALL_RPATH ${DRRKIT_TOOLCHAIN_RPATH})
endif()

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${DRRKIT_WERROR}>:-Werror>)
add_link_options(LINKER:--as-needed)
if(DRRKIT_BUILD_PYTHON)
  # RPATH, unlike RUNPATH, also serves the libraries that a wheel carries when they look for each other.
  add_link_options(LINKER:--disable-new-dtags)
endif()
if(DRRKIT_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=address,undefined)
endif()

function(drrkit_missing package debian_package)
  message(FATAL_ERROR "drrkit needs ${package}, which was not found. On Debian or Ubuntu: "
                      "sudo apt-get install ${debian_package}. Without root, make a conda environment from "
                      "environment.yml. Or install it anywhere, and add its prefix to CMAKE_PREFIX_PATH.")
endfunction()

# find_package, with an error that says what to install.
macro(drrkit_require package debian_package)
  find_package(${package} QUIET ${ARGN})
  if(NOT ${package}_FOUND)
    drrkit_missing(${package} ${debian_package})
  endif()
endmacro()

# For code that the GPU runs too. See mad() in renderer/device/math.cuh for the first; the others let loops with
# sqrt and comparisons vectorise.
set(DRRKIT_ARITHMETIC -ffp-contract=off -fno-math-errno -fno-trapping-math)

# Hands the .cuh files below this folder to NVRTC when the library is loaded.
function(drrkit_embed_kernels target)
  file(GLOB_RECURSE headers CONFIGURE_DEPENDS *.cuh)
  list(JOIN headers "," joined)
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake)
  add_custom_command(OUTPUT embedded_headers.cpp DEPENDS ${headers} ${script} VERBATIM
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DHEADERS=${joined} -DOUTPUT=embedded_headers.cpp -P ${script})
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)
endfunction()

# An installed library, drrkit::NAME, with its public headers under include/. It is shared, so that
# its own dependencies (ITK, Highway) stay out of its users' builds.
function(drrkit_library name)
  add_library(drrkit_${name} SHARED ${ARGN})
  add_library(drrkit::${name} ALIAS drrkit_${name})
  set_target_properties(drrkit_${name} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(drrkit_${name} PUBLIC cxx_std_20)
  target_include_directories(drrkit_${name} PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
                                                   $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/support/include>
                                                   $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(drrkit_${name} PRIVATE $<BUILD_INTERFACE:drrkit_support>)
  set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
  target_link_options(drrkit_${name} PRIVATE LINKER:--version-script=${exports})
  set_target_properties(drrkit_${name} PROPERTIES LINK_DEPENDS ${exports})
  install(TARGETS drrkit_${name} EXPORT drrkit LIBRARY COMPONENT runtime)
  install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
endfunction()
