set(CMAKE_MESSAGE_LOG_LEVEL WARNING) # as in io/
drrkit_require(ITK libinsighttoolkit5-dev COMPONENTS ITKGDCM)
drrkit_require(TIFF libtiff-dev)
drrkit_require(ZLIB zlib1g-dev)

# Writers of test files, which share no code with the readers.
add_library(io_samples STATIC samples/arrays.cpp samples/compress.cpp samples/corpus.cpp samples/dicom.cpp
                              samples/meshes.cpp samples/pictures.cpp)
set_target_properties(io_samples PROPERTIES UNITY_BUILD ON)
target_compile_options(io_samples PRIVATE -O1)
# ITK has an old openjpeg.h of its own.
target_include_directories(io_samples SYSTEM PRIVATE ${OpenJP2_INCLUDE_DIR} ${ITK_INCLUDE_DIRS})
target_link_libraries(io_samples PRIVATE drrkit_support ${ITK_LIBRARIES} OpenJP2::OpenJP2 TIFF::TIFF ZLIB::ZLIB
                                         external::turbojpeg external::webp)

drrkit_test(io SOURCES camera_test.cpp damage_test.cpp dicom_pixels_test.cpp dicom_series_test.cpp image_test.cpp job_test.cpp
                       label_test.cpp landmark_test.cpp real_data_test.cpp volume_test.cpp xray_test.cpp
                       dicom_camera_test.cpp dicom_label_test.cpp mesh_test.cpp
            LIBRARIES drrkit::jobs io_samples)
target_compile_options(test_io PRIVATE -O0) # the time goes into the library, and not into these files

# scripts/fuzz builds this, with Clang.
add_executable(fuzz_io EXCLUDE_FROM_ALL fuzz.cpp)
target_link_libraries(fuzz_io PRIVATE drrkit::jobs drrkit_support io_samples)
target_link_options(fuzz_io PRIVATE -fsanitize=fuzzer)
