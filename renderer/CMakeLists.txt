drrkit_require(hwy libhwy-dev CONFIG)

# NVRTC gets the headers in the library's property KERNEL_HEADERS, to which other folders may append.
set(kernel_headers $<TARGET_PROPERTY:drrkit_renderer,KERNEL_HEADERS>)
set(joined $<JOIN:${kernel_headers},$<COMMA>>)
add_custom_command(
  OUTPUT embedded_headers.cpp
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DHEADERS=${joined} -DOUTPUT=embedded_headers.cpp -P
          ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake
  DEPENDS ${kernel_headers} ${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake
  VERBATIM)

include(EmbedTables)
drrkit_embed_tables(embedded_tables.cpp air_kerma elements materials tube)

# See mad() in kernels/base.hpp for the first. The others let loops with sqrt and comparisons vectorise.
set(arithmetic -ffp-contract=off -fno-math-errno -fno-trapping-math)

# A target of its own, so that the tests can link what the library hides.
file(GLOB physics CONFIGURE_DEPENDS physics/*.cpp)
add_library(drrkit_physics OBJECT ${physics} ${CMAKE_CURRENT_BINARY_DIR}/embedded_tables.cpp)
set_target_properties(drrkit_physics PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(drrkit_physics PRIVATE include)
target_compile_options(drrkit_physics PRIVATE ${arithmetic})
target_link_libraries(drrkit_physics PRIVATE drrkit::geometry drrkit_support)

file(GLOB core CONFIGURE_DEPENDS core/*.cpp)
file(GLOB cpu CONFIGURE_DEPENDS cpu/*.cpp)
file(GLOB cuda CONFIGURE_DEPENDS cuda/*.cpp)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.hpp)
file(GLOB scene CONFIGURE_DEPENDS scene/*.cpp)
drrkit_library(renderer ${core} ${cpu} ${cuda} ${scene} ${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp)
set_property(TARGET drrkit_renderer PROPERTY KERNEL_HEADERS ${kernels})
# A folder compiles as one unit, which parses Eigen and the standard library once.
set_target_properties(drrkit_renderer PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${core} PROPERTIES UNITY_GROUP core)
set_source_files_properties(${cuda} PROPERTIES UNITY_GROUP cuda)
set_source_files_properties(${scene} PROPERTIES UNITY_GROUP scene)
target_compile_options(drrkit_renderer PRIVATE ${arithmetic})
target_link_libraries(drrkit_renderer PUBLIC drrkit::geometry
                                      PRIVATE $<BUILD_INTERFACE:drrkit_physics> $<BUILD_INTERFACE:drrkit_cuda_headers>
                                              hwy::hwy ${CMAKE_DL_LIBS})
