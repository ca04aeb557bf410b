// What a registration leaves for people to look at.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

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
/// With a few words of `verdict` on the last panel.
DRRKIT_API void write_comparison(const std::filesystem::path& path, std::span<const Comparison> views,
                                 std::string_view verdict);

/// A GIF of a sequence. Each frame shows its X-rays side by side, with the edges of the DRRs `after`.
class DRRKIT_API Animation {
 public:
  Animation();
  ~Animation();

  /// The edges are green if it is `matched`, and else red.
  void add_frame(std::span<const Comparison> views, std::string_view caption, bool matched);
  /// Writes the frames so far. Throws FileError.
  void write(const std::filesystem::path& path) const;

 private:
  struct Encoder;
  std::unique_ptr<Encoder> encoder_;
};

}  // namespace drrkit
