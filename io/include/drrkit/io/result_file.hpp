// What a registration leaves for people to look at.
#pragma once

#include <filesystem>
#include <span>

#include "drrkit/api.hpp"
#include "drrkit/geometry/image.hpp"
#include "drrkit/geometry/pose.hpp"

namespace drrkit {

/// Writes an ITK transform (.tfm or .txt) under which 3D Slicer shows a volume moved by `motion`. ITK's
/// transforms resample, so its numbers are the inverse's. Throws FileError.
DRRKIT_API void write_transform(const std::filesystem::path& path, const Pose& motion);

/// Three images of one size.
struct Comparison {
  Image xray, before, after;
};

/// Writes a PNG with a row for each view: the X-ray, the DRR before and its edges on the X-ray, and the same
/// after.
DRRKIT_API void write_comparison(const std::filesystem::path& path, std::span<const Comparison> views);

}  // namespace drrkit
