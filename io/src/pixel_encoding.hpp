// What an X-ray's readers find out about its values.
#pragma once

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "drrkit/io/image_file.hpp"

namespace drrkit::io {

using Bone = XrayOptions::Bone;
using Response = XrayOptions::Response;

/// An entry for each value from `start` on. The first and the last serve all values beyond them.
struct LookupTable {
  std::vector<double> entries;
  double start = 0;

  double operator()(double value) const {
    return entries[static_cast<std::size_t>(
        std::clamp(value - start, 0.0, static_cast<double>(entries.size() - 1)))];
  }
};

/// How stored values relate to the beam.
struct PixelEncoding {
  Bone bone = Bone::dark;
  Response response = Response::linear;
  bool is_float = false;
  double low = 0, high = 0;  ///< the range that integers can take
  double slope = 1, intercept = 0;
  std::optional<double> air, step;  ///< of logarithmic values, where the file gives them
  std::optional<LookupTable> to_intensity;
  std::vector<bool> padding;  ///< which pixels lie outside the field of view; empty if none does

  /// For a file of drrkit's own, in which a stored n stands for `zero + n * each`.
  void set_scale(double zero, double each) {
    if (response == Response::linear) {
      slope = each;
      intercept = zero;
    } else {
      step = each;
      air = -zero / each;
    }
  }
};

inline std::string_view describe_bone(Bone bone) {
  return bone == Bone::bright ? "bone has high values (--bone bright)" : "bone has low values (--bone dark)";
}

/// Puts a frame's stored values in `xray`.
PixelEncoding read_dicom_xray(const std::filesystem::path& path, const XrayOptions& options,
                              LoadedXray& xray);

}  // namespace drrkit::io
