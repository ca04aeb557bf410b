#include "renderer/display/style.hpp"

#include <algorithm>
#include <cmath>

namespace drrkit {
namespace {

/// From 0 at one number of pixels to 1 at another, evenly by octaves.
double ramp(double pixels, double from, double to) {
  return std::clamp(std::log(pixels / from) / std::log(to / from), 0.0, 1.0);
}

}  // namespace

// Tuned to look like real chest films and fluoroscopy frames.
Style Style::of(DisplayStyle style) {
  if (style == DisplayStyle::fluoroscopy)
    return {.detail = 2.4,
            .coarse_detail = 0.5,
            .edges = 0.7,
            .knee = 0.05,
            .middle = 0.06,
            .slope = -0.56,
            .toe = 0.03};
  return {.detail = 3.4,
          .coarse_detail = 0.1,
          .edges = 1.5,
          .knee = 0.04,
          .middle = -0.12,
          .slope = 0.62,
          .toe = 0.1};
}

// Ribs and vessels lie in the bands of 32 to 256 pixels. Much finer ones hold mostly noise.
double Style::detail_gain(double pixels) const {
  return std::lerp(coarse_detail, detail, ramp(pixels, 22, 56)) * ramp(pixels, 1024, 256);
}

double Style::edge_gain(double pixels) const {
  return edges * ramp(pixels, 128, 256) * ramp(pixels, 2048, 512);
}

std::array<double, 3> band_shares(double pixels) {
  const double fine = ramp(pixels, 64, 128), coarse = ramp(pixels, 32, 16);
  return {fine, 1 - fine - coarse, coarse};
}

}  // namespace drrkit
