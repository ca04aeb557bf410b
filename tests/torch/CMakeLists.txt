# One process for all, because loading libtorch takes longer than they do.
add_executable(test_torch projector_test.cpp)
target_compile_options(test_torch PRIVATE -O0)
target_link_libraries(test_torch PRIVATE drrkit::torch drrkit_support drrkit_cuda_headers GTest::gmock_main ${CMAKE_DL_LIBS})
add_test(NAME libtorch COMMAND test_torch)
