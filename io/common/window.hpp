#pragma once

#include <cstdint>
#include <vector>

#include "drrkit/geometry/image.hpp"

namespace drrkit::io {

/// Grey levels for viewing. The window is set by the pixels that show anything, so that a blank background
/// does not count, and ends at a fence above their bulk, so that metal does not either.
std::vector<std::uint8_t> windowed(const Image& image);

}  // namespace drrkit::io
