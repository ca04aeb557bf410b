drrkit_require(hwy libhwy-dev CONFIG)

file(GLOB kernel_headers RELATIVE ${PROJECT_SOURCE_DIR} CONFIGURE_DEPENDS kernels/*.hpp
     ../registration/kernels/*.hpp)
list(JOIN kernel_headers , joined)
list(TRANSFORM kernel_headers PREPEND ${PROJECT_SOURCE_DIR}/)
add_custom_command(
  OUTPUT embedded_headers.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DHEADERS=${joined} -DOUTPUT=embedded_headers.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake
  DEPENDS ${kernel_headers} ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake
  VERBATIM)

include(EmbedTables)
drrkit_embed_tables(embedded_tables.cpp air_kerma elements materials tube)

file(GLOB core CONFIGURE_DEPENDS core/*.cpp)
file(GLOB cpu CONFIGURE_DEPENDS cpu/*.cpp)
file(GLOB cuda CONFIGURE_DEPENDS cuda/*.cpp)
file(GLOB physics CONFIGURE_DEPENDS physics/*.cpp)
file(GLOB scene CONFIGURE_DEPENDS scene/*.cpp)
drrkit_library(renderer ${core} ${cpu} ${cuda} ${physics} ${scene} ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp
               ${CMAKE_CURRENT_BINARY_DIR}/embedded_tables.cpp)
# A folder compiles as one unit, which parses Eigen and the standard library once.
set_target_properties(drrkit_renderer PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${core} PROPERTIES UNITY_GROUP core)
set_source_files_properties(${cuda} PROPERTIES UNITY_GROUP cuda)
set_source_files_properties(${physics} PROPERTIES UNITY_GROUP physics)
set_source_files_properties(${scene} PROPERTIES UNITY_GROUP scene)
# See mad() in kernels/base.hpp for the first. The others let loops with sqrt and comparisons vectorise.
target_compile_options(drrkit_renderer PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_link_libraries(drrkit_renderer PUBLIC drrkit::geometry PRIVATE hwy::hwy ${CMAKE_DL_LIBS}
                                                                      $<BUILD_INTERFACE:drrkit_cuda_headers>)
