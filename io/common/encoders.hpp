// Images are encoded in memory, so that one checked write is all that touches the disk.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "drrkit/geometry/image.hpp"

namespace drrkit::io {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
/// The PNG text key by which a picture says that its bone is bright.
constexpr const char* kBoneKey = "drrkit:bone";
/// The key by which a 16-bit one gives the values of its black and its white.
constexpr const char* kRangeKey = "drrkit:range";

std::string encode_npy(std::span<const float> values, std::initializer_list<int> shape);
std::string encode_tiff(const Image& image);

struct PngStyle {
  int bits = 8;  ///< or 16, with the high byte first
  bool rgb = false;
  bool bone_is_bright = true;  ///< whether the file says so
  bool fast = false;           ///< several times faster, and nearly as small for noise and masks
  std::optional<std::array<double, 2>> range = std::nullopt;  ///< for kRangeKey
};
std::string encode_png(int width, int height, std::span<const std::uint8_t> rows, const PngStyle& style = {});

}  // namespace drrkit::io
