#include "io/common/encoding.hpp"

#include <iconv.h>

#include <cstdint>
#include <utility>

#include "io/common/input.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

bool is_utf8(std::string_view text) {
  while (!text.empty() && utf8_length(text) > 0) text.remove_prefix(utf8_length(text));
  return text.empty();
}

std::string to_utf8(std::string bytes, const char* encoding) {
  std::string text(3 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) != -1) {
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv_close(converter);
  }
  if (in_left > 0) refuse("it is not text in a known encoding; save it as UTF-8");
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return i < text.size() ? static_cast<unsigned char>(text[i]) : 0; };
  const int lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and what lies past U+10FFFF.
  if (byte(1) < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
  if (byte(1) > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return length;
}

std::string decode_text(std::string_view bytes) {
  std::string text(bytes);
  const bool wide = bytes.size() >= 4 && bytes.size() % 2 == 0;
  if (bytes.starts_with("\xFF\xFE") || (wide && bytes[1] == 0 && bytes[3] == 0)) {
    text = to_utf8(text, "UTF-16LE");
  } else if (bytes.starts_with("\xFE\xFF") || (wide && bytes[0] == 0 && bytes[2] == 0)) {
    text = to_utf8(text, "UTF-16BE");
  } else if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xD0\xCF\x11\xE0")) {
    refuse("it is a spreadsheet or an archive, not text; save it as CSV");
  } else if (!is_utf8(bytes)) {
    text = to_utf8(text, "CP1252");
  }
  if (text.find('\0') != std::string::npos) refuse("it is not a text file");

  constexpr std::pair<std::string_view, std::string_view> kPlain[] = {
      {"\r\r\n", "\n"}, {"\r\n", "\n"},  {"\r", "\n"},    {"\x1A", ""},   {"\uFEFF", ""},
      {"\u200B", ""},   {"\u00A0", " "}, {"\u202F", " "}, {"\u2212", "-"}};
  std::string clean;
  for (std::string_view rest = text; !rest.empty();) {
    std::pair<std::string_view, std::string_view> change = {rest.substr(0, 1), rest.substr(0, 1)};
    for (const auto& known : kPlain) {
      if (rest[0] == known.first[0] && rest.starts_with(known.first)) {
        change = known;
        break;
      }
    }
    clean += change.second;
    rest.remove_prefix(change.first.size());
  }
  return clean;
}

std::string read_text(const fs::path& path) {
  const InputFile file(path);
  if (file.size() > kMaxTextBytes) {
    refuse("it has ", file.size() >> 20, " MiB, and the limit for a text file is ", kMaxTextBytes >> 20);
  }
  std::string text = decode_text(file.head(kMaxTextBytes));
  if (trim(text).empty()) refuse("it is empty");
  return text;
}

}  // namespace drrkit::io
