// Numbers in text, whatever the process's locale.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace drrkit::io {

/// The finite number that is all of `text`, but for blanks around it.
std::optional<double> parse_number(std::string_view text);

/// The numbers between separators, or nothing if one piece is no number. A space stands for any blanks.
std::optional<std::vector<double>> parse_numbers(std::string_view text, char separator);

/// The shortest text that reads back as `value`.
std::string format_number(double value);

/// The length of "mm", "cm", "m", "um", "inch" and their long names.
std::optional<double> millimetres_in(std::string_view unit);

}  // namespace drrkit::io
