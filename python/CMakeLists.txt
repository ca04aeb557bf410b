option(DRRKIT_CARRY_LIBRARIES "Copy ITK and the other libraries into the wheel; off where auditwheel will" ON)

# From Python 3.12 on, one build against the stable ABI serves every later version.
if(SKBUILD)
  set(stable_abi ${SKBUILD_SABI_COMPONENT})
elseif(CMAKE_VERSION VERSION_GREATER_EQUAL 3.26)
  set(stable_abi Development.SABIModule)
endif()
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${stable_abi})
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS binding/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_DOMAIN drrkit NB_SUPPRESS_WARNINGS ${sources})
get_target_property(nanobind_library _core LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
target_compile_options(${nanobind_library} PRIVATE -w)
set_target_properties(${nanobind_library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_target_properties(_core PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH "$ORIGIN/lib;${DRRKIT_TOOLCHAIN_RPATH}")
target_compile_definitions(_core PRIVATE DRRKIT_VERSION="${PROJECT_VERSION}")
target_link_libraries(_core PRIVATE drrkit::jobs drrkit::registration drrkit_support)
nanobind_add_stub(core_stub MODULE _core OUTPUT _core.pyi PYTHON_PATH $<TARGET_FILE_DIR:_core> DEPENDS _core INCLUDE_PRIVATE)

# The wheel: the module, the program, drrkit's libraries, and every library that those need beyond the C
# and C++ run times.
install(TARGETS _core LIBRARY DESTINATION drrkit COMPONENT wheel EXCLUDE_FROM_ALL)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/_core.pyi DESTINATION drrkit COMPONENT wheel EXCLUDE_FROM_ALL)
install(TARGETS drrkit drrkit_geometry drrkit_io drrkit_device drrkit_renderer drrkit_registration drrkit_jobs
        RUNTIME DESTINATION drrkit/bin COMPONENT wheel EXCLUDE_FROM_ALL
        LIBRARY DESTINATION drrkit/lib COMPONENT wheel EXCLUDE_FROM_ALL)
install(CODE "set(program \"$<TARGET_FILE:drrkit>\")\nset(carries ${DRRKIT_CARRY_LIBRARIES})" COMPONENT wheel EXCLUDE_FROM_ALL)
install(SCRIPT ${PROJECT_SOURCE_DIR}/cmake/CarryLibraries.cmake COMPONENT wheel EXCLUDE_FROM_ALL)
file(GLOB nanobind_notice ${nanobind_ROOT}/../../nanobind-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_notice} DESTINATION drrkit/licenses/nanobind COMPONENT wheel EXCLUDE_FROM_ALL)
