drrkit_require(hwy libhwy-dev CONFIG)

include(EmbedTables)
drrkit_embed_tables(embedded_tables.cpp air_kerma elements materials scattering tube)

# A target of its own, so that the tests can link what the library hides.
file(GLOB physics CONFIGURE_DEPENDS physics/*.cpp)
add_library(drrkit_physics OBJECT ${physics} ${CMAKE_CURRENT_BINARY_DIR}/embedded_tables.cpp)
set_target_properties(drrkit_physics PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(drrkit_physics PRIVATE include)
target_compile_options(drrkit_physics PRIVATE ${DRRKIT_ARITHMETIC})
target_link_libraries(drrkit_physics PRIVATE drrkit::device drrkit::geometry drrkit_support)

# One for the process, with its driver and its kernels. It exports its private headers too, to drrkit's libraries.
file(GLOB device CONFIGURE_DEPENDS device/*.cpp)
drrkit_library(device ${device})
set_target_properties(drrkit_device PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_VISIBILITY_PRESET default)
target_link_libraries(drrkit_device PRIVATE $<BUILD_INTERFACE:drrkit_cuda_headers> ${CMAKE_DL_LIBS})

file(GLOB projector CONFIGURE_DEPENDS rays/*.cpp displacement/*.cpp projector/*.cpp)
file(GLOB scene CONFIGURE_DEPENDS meshes/*.cpp primary/*.cpp detector/*.cpp scatter/*.cpp display/*.cpp scene/*.cpp)
file(GLOB deformation CONFIGURE_DEPENDS deformation/*.cpp)
drrkit_library(renderer ${projector} ${scene} ${deformation})
drrkit_embed_kernels(drrkit_renderer)
# A few units, each of which parses Eigen and the standard library once. The CPU's inner loops stay apart.
list(FILTER projector EXCLUDE REGEX /cpu_[a-z_]+\\.cpp$)
set_target_properties(drrkit_renderer PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
foreach(unit projector scene deformation)
  set_source_files_properties(${${unit}} PROPERTIES UNITY_GROUP ${unit})
endforeach()
target_compile_options(drrkit_renderer PRIVATE ${DRRKIT_ARITHMETIC})
target_link_libraries(drrkit_renderer PUBLIC drrkit::device drrkit::geometry
                                      PRIVATE $<BUILD_INTERFACE:drrkit_physics> $<BUILD_INTERFACE:drrkit_cuda_headers>
                                              hwy::hwy)
