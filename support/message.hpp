#pragma once

#include <locale>
#include <sstream>
#include <string>

namespace drrkit {

/// The arguments, streamed one after another, whatever the process's locale.
template <typename... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

}  // namespace drrkit
