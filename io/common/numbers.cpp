#include "io/common/numbers.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "support/text.hpp"

namespace drrkit::io {

std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return std::nullopt;
  return value;
}

std::optional<std::vector<double>> parse_numbers(std::string_view text, char separator) {
  std::vector<double> values;
  for (text = trim(text); !text.empty();) {
    const std::size_t end =
        std::min(separator == ' ' ? text.find_first_of(" \t") : text.find(separator), text.size());
    const std::optional<double> value = parse_number(text.substr(0, end));
    if (!value) return std::nullopt;
    values.push_back(*value);
    text = trim(text.substr(std::min(end + 1, text.size())));
  }
  return values;
}

std::string format_number(double value) {
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value + 0.0).ptr};
}

std::optional<double> millimetres_in(std::string_view unit) {
  const std::string name = lower(unit);
  if (name == "mm" || name.starts_with("millimet")) return 1;
  if (name == "cm" || name.starts_with("centimet")) return 10;
  if (name == "m" || name.starts_with("meter") || name.starts_with("metre")) return 1000;
  if (name == "inch" || name == "inches") return 25.4;
  if (name == "um" || name == "\u00B5m" || name == "\u03BCm" || name.starts_with("micro")) return 0.001;
  return std::nullopt;
}

}  // namespace drrkit::io
