# cmake -DROOT=folder -DHEADERS=a,b -DOUTPUT=file.cpp -P EmbedHeaders.cmake
# Writes the function that hands the kernels' headers to NVRTC.
string(REPLACE "," ";" HEADERS ${HEADERS})
set(entries "")
foreach(header IN LISTS HEADERS)
  file(READ ${ROOT}/${header} text)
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
