#pragma once
#include <cstdlib>
#include <string>
namespace drrkit::registration {
inline double tune(const char* name, double usual) {
  const char* text = std::getenv((std::string("T_") + name).c_str());
  return text ? std::atof(text) : usual;
}
}
