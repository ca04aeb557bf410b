# A target of its own, so that the tests can link what the library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(drrkit_registration_objects OBJECT ${sources})
set_target_properties(drrkit_registration_objects PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(drrkit_registration_objects PUBLIC include)
target_compile_options(drrkit_registration_objects PRIVATE ${DRRKIT_ARITHMETIC})
target_link_libraries(drrkit_registration_objects PUBLIC drrkit::renderer drrkit_support drrkit_cuda_headers)
drrkit_embed_kernels(drrkit_registration_objects)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/embedded_headers.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

drrkit_library(registration)
target_link_libraries(drrkit_registration PUBLIC drrkit::renderer PRIVATE $<BUILD_INTERFACE:drrkit_registration_objects>)
