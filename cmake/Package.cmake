# What find_package(drrkit) reads.
include(CMakePackageConfigHelpers)
set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/drrkit)
configure_file(cmake/drrkitConfig.cmake.in drrkitConfig.cmake @ONLY)
write_basic_package_version_file(drrkitConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT drrkit NAMESPACE drrkit:: FILE drrkitTargets.cmake DESTINATION ${destination} COMPONENT development)
install(FILES ${PROJECT_BINARY_DIR}/drrkitConfig.cmake ${PROJECT_BINARY_DIR}/drrkitConfigVersion.cmake DESTINATION ${destination}
        COMPONENT development)
