#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "drrkit/geometry/image.hpp"
#include "drrkit/geometry/volume.hpp"
#include "io/src/input.hpp"

namespace drrkit::io {

// Images are encoded in memory, so that one checked write is all that touches the disk.
DRRKIT_API std::string encode_npy(std::span<const float> values, std::initializer_list<int> shape);
DRRKIT_API std::string encode_tiff(const Image& image);

struct PngStyle {
  int bits = 8;  ///< or 16, with the high byte first
  bool rgb = false;
  bool bone_is_bright = true;  ///< whether the file says so
  bool fast = false;           ///< several times faster, and nearly as small for noise and masks
};
DRRKIT_API std::string encode_png(int width, int height, std::span<const std::uint8_t> rows,
                                  const PngStyle& style = {});

/// Grey levels for viewing. The window is set by the pixels that show anything, so that a blank background
/// does not count, and ends at a fence above their bulk, so that metal does not either.
DRRKIT_API std::vector<std::uint8_t> windowed(const Image& image);

/// The PNG text key by which a picture says that its bone is bright.
constexpr const char* kBoneKey = "drrkit:bone";

/// Fills the file `temporary`, and names `path` in an error.
void write_nifti(const fs::path& temporary, const fs::path& path, const Volume& volume);

}  // namespace drrkit::io
