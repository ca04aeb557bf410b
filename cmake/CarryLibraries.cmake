# Copies the libraries that ${program} needs into the wheel, once each and under the names that it asks for.
file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z))\\.so")
list(FILTER libraries EXCLUDE REGEX "/libdrrkit_[a-z]+\\.so$")
foreach(library IN LISTS libraries)
  cmake_path(GET library FILENAME name)
  file(REAL_PATH ${library} real)
  file(COPY_FILE ${real} $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/drrkit/lib/${name})
endforeach()
