list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/io/cmake)
drrkit_require(Deflate libdeflate-dev)
drrkit_require(nlohmann_json nlohmann-json3-dev CONFIG)
drrkit_require(yaml-cpp libyaml-cpp-dev CONFIG)
drrkit_require(ZLIB zlib1g-dev)

# Two units at -O1: the time goes into the renderer and the encoders, and JSON is slow to compile.
file(GLOB text CONFIGURE_DEPENDS src/description/*.cpp)
file(GLOB work CONFIGURE_DEPENDS src/sampling/*.cpp src/output/*.cpp)
drrkit_library(jobs ${text} ${work})
set_target_properties(drrkit_jobs PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
set_source_files_properties(${text} PROPERTIES UNITY_GROUP text)
set_source_files_properties(${work} PROPERTIES UNITY_GROUP work)
# This one reads every voxel.
set_source_files_properties(src/sampling/occupancy.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O3)
# Without contraction, a sample's numbers are the same on processors with and without fused multiply-add.
target_compile_options(drrkit_jobs PRIVATE -O1 -ffp-contract=off)
target_compile_definitions(drrkit_jobs PRIVATE DRRKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(drrkit_jobs PUBLIC drrkit::io drrkit::renderer
                                  PRIVATE $<BUILD_INTERFACE:drrkit_io_common> $<BUILD_INTERFACE:drrkit_cuda_headers>
                                          Deflate::Deflate nlohmann_json::nlohmann_json
                                          ${YAML_CPP_LIBRARIES} ZLIB::ZLIB)
