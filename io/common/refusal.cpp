#include "io/common/refusal.hpp"

#include <algorithm>

#include "io/common/encoding.hpp"

namespace drrkit::io {

std::string printable(std::string_view text, std::size_t longest) {
  std::string clean;
  while (!text.empty() && clean.size() < longest) {
    const std::size_t length = utf8_length(text);
    const bool control = static_cast<unsigned char>(text[0]) < ' ' || text[0] == '\x7f';
    clean += length == 0 || control ? "?" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return text.empty() ? clean : clean + "...";
}

void throw_unreadable(const std::filesystem::path& path, std::string_view cause) {
  throw FileError(printable(message("cannot read ", path.string(), ": ", cause), 8000));
}

std::string list_names(const std::vector<std::string>& names, std::size_t most) {
  std::string list;
  for (std::size_t i = 0; i < std::min(most, names.size()); ++i) {
    list += (i > 0 ? ", " : "") + printable(names[i], 200);
  }
  return names.size() > most ? message(list, " and ", names.size() - most, " more") : list;
}

}  // namespace drrkit::io
