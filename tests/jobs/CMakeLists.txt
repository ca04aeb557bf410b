find_package(yaml-cpp CONFIG REQUIRED)
list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/io/cmake)
find_package(Deflate REQUIRED)
find_package(ZLIB REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
# The library's objects in place of the library, which hides its parts.
drrkit_test(jobs SOURCES ${sources} $<TARGET_OBJECTS:drrkit_jobs>
            LIBRARIES drrkit::io drrkit::renderer drrkit_io_common ${YAML_CPP_LIBRARIES} Deflate::Deflate ZLIB::ZLIB)
target_include_directories(test_jobs PRIVATE ${PROJECT_SOURCE_DIR}/jobs/include)
target_compile_options(test_jobs PRIVATE -O0) # the time goes into the library, and not into these files
