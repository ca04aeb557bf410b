drrkit_test(registration SOURCES registrar_test.cpp LIBRARIES drrkit::registration drrkit_cuda_headers ${CMAKE_DL_LIBS})
