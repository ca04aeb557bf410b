# cmake -DROOT=folder -DHEADERS=a,b -DOUTPUT=file.cpp -P EmbedHeaders.cmake
# Writes the function that hands the kernels' headers to NVRTC, named by their paths from ROOT.
string(REPLACE "," ";" HEADERS ${HEADERS})
set(entries "")
foreach(header IN LISTS HEADERS)
  file(READ ${header} text)
  cmake_path(RELATIVE_PATH header BASE_DIRECTORY ${ROOT})
  string(APPEND entries "      {\"${header}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include <map>
#include <string>

namespace drrkit::cuda {
std::map<std::string, std::string> embedded_headers() {
  return {
${entries}  };
}
}
")
