// Names and numbers as people type them, whatever the process's locale.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace drrkit {

/// Only A to Z change.
std::string lower(std::string_view text);

/// Without the blanks at its ends, and the zero bytes that pad a header's fields.
std::string_view trim(std::string_view text);

/// The insertions, deletions and changes that turn one into the other.
std::size_t edit_distance(std::string_view a, std::string_view b);

}  // namespace drrkit
