#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "support/require.hpp"
#include "support/text.hpp"

namespace drrkit {

/// An amount of memory as users write it: 4000000000, 4e9, 4 GB or 250MiB. Throws InvalidArgument.
inline std::size_t parse_bytes(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, double>, 10> kUnits{{{"", 1},
                                                                        {"b", 1},
                                                                        {"kb", 1e3},
                                                                        {"mb", 1e6},
                                                                        {"gb", 1e9},
                                                                        {"tb", 1e12},
                                                                        {"kib", 0x1p10},
                                                                        {"mib", 0x1p20},
                                                                        {"gib", 0x1p30},
                                                                        {"tib", 0x1p40}}};
  double number = 0;
  std::string unit =
      lower(std::string_view(std::from_chars(text.begin(), text.end(), number).ptr, text.end()));
  std::erase(unit, ' ');
  const auto* known = std::ranges::find(kUnits, unit, &std::pair<std::string_view, double>::first);
  const double bytes = known == kUnits.end() ? 0 : number * known->second;
  require_that(bytes >= 1 && bytes < 0x1p62,
               "memory must be a positive number of bytes, or an amount such as 250 MB or 4 GB");
  return static_cast<std::size_t>(std::round(bytes));
}

}  // namespace drrkit
