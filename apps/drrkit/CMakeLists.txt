drrkit_require(CLI11 libcli11-dev CONFIG)
drrkit_require(nlohmann_json nlohmann-json3-dev CONFIG)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(drrkit ${sources})
# One unit at -O1: CLI11 is slow to compile, and no time is spent in these files.
set_target_properties(drrkit PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(drrkit PRIVATE -O1)
target_compile_definitions(drrkit PRIVATE DRRKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(drrkit PRIVATE drrkit::jobs drrkit::registration drrkit_support CLI11::CLI11
                                     nlohmann_json::nlohmann_json)
install(TARGETS drrkit RUNTIME COMPONENT runtime)
