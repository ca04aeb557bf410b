# drrkit_embed_tables(OUTPUT NAME...) writes a source file in which drrkit::tables::NAME() returns the text
# of data/physics/NAME.txt.
function(drrkit_embed_tables output)
  set(functions "")
  foreach(name IN LISTS ARGN)
    set(table ${PROJECT_SOURCE_DIR}/data/physics/${name}.txt)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
    file(READ ${table} text)
    string(APPEND functions "const char* ${name}() { return R\"table(${text})table\"; }\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "namespace drrkit::tables {\n@functions@}\n" @ONLY)
endfunction()
