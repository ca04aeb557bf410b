# Registration runs its own kernels through the renderer's internal queue, so it is compiled into that
# library, as one unit. The renderer includes nothing from here.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
target_sources(drrkit_renderer PRIVATE ${sources})
set_source_files_properties(${sources} TARGET_DIRECTORY drrkit_renderer PROPERTIES
                            UNITY_GROUP registration)
target_include_directories(drrkit_renderer PRIVATE include)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.hpp)
set_property(TARGET drrkit_renderer APPEND PROPERTY KERNEL_HEADERS ${kernels})

add_library(drrkit_registration INTERFACE)
add_library(drrkit::registration ALIAS drrkit_registration)
set_target_properties(drrkit_registration PROPERTIES EXPORT_NAME registration)
target_include_directories(drrkit_registration INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(drrkit_registration INTERFACE drrkit::renderer)
install(TARGETS drrkit_registration EXPORT drrkit)
install(DIRECTORY include/ TYPE INCLUDE COMPONENT development)
