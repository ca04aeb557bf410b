#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "drrkit/geometry/image.hpp"
#include "drrkit/geometry/volume.hpp"
#include "io/src/input.hpp"

namespace drrkit::io {

// Images are encoded in memory, so that one checked write is all that touches the disk.
std::string encode_npy(const Image& image);
std::string encode_tiff(const Image& image);
std::string encode_png(int width, int height, std::span<const std::uint8_t> grey);

/// The PNG text key by which a picture says that its bone is bright.
constexpr const char* kBoneKey = "drrkit:bone";

/// Fills the file `temporary`, and names `path` in an error.
void write_nifti(const fs::path& temporary, const fs::path& path, const Volume& volume);

}  // namespace drrkit::io
