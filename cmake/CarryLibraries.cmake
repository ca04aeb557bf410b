# Puts the libraries that ${program} needs into the wheel, if ${carries}, and their licence notices in any case.
cmake_policy(VERSION 3.25)
include(${CMAKE_CURRENT_LIST_DIR}/LicenceNotices.cmake)
set(package $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/drrkit)

file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${program} RESOLVED_DEPENDENCIES_VAR libraries
     PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z))\\.so")
list(FILTER libraries EXCLUDE REGEX "/libdrrkit_[a-z]+\\.so$")
foreach(library IN LISTS libraries)
  file(REAL_PATH ${library} real)
  if(carries)
    # Under the name that the program asks for.
    cmake_path(GET library FILENAME name)
    file(COPY_FILE ${real} ${package}/lib/${name})
  endif()
  list(APPEND files ${real})
endforeach()
drrkit_copy_notices(${package}/licenses ${files})
