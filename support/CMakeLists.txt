# Helpers that the libraries share. Only the headers under include/ are installed.
find_package(Iconv REQUIRED)
find_package(Threads REQUIRED)
add_library(drrkit_support STATIC atomic_file.cpp concurrent_load.cpp parallel.cpp text.cpp unicode.cpp)
set_target_properties(drrkit_support PROPERTIES UNITY_BUILD ON)
target_include_directories(drrkit_support PUBLIC ${PROJECT_SOURCE_DIR} include)
target_link_libraries(drrkit_support PUBLIC Threads::Threads PRIVATE Iconv::Iconv)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
