#include "jobs/src/output/contact_sheet.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/common/encoders.hpp"
#include "io/common/window.hpp"

namespace drrkit::jobs {
namespace {

using Colour = std::array<std::uint8_t, 3>;
constexpr int kTileSide = 256;
constexpr Colour kOutlines[] = {{255, 90, 80},   {80, 200, 255}, {120, 230, 90},  {255, 160, 40},
                                {220, 120, 255}, {60, 230, 200}, {255, 130, 190}, {130, 140, 255}};
constexpr Colour kLandmark = {255, 240, 0};

}  // namespace

ContactSheet::ContactSheet(int width, int height)
    : scale_(static_cast<double>(kTileSide) / std::max(width, height)),
      width_(std::max(1, static_cast<int>(width * scale_))),
      height_(std::max(1, static_cast<int>(height * scale_))) {}

void ContactSheet::add(const Radiographs& rendered) {
  const std::size_t left = static_cast<std::size_t>(tiles_ % kColumns) * width_,
                    top = static_cast<std::size_t>(tiles_ / kColumns) * height_;
  ++tiles_;
  rgb_.resize((top + height_) * kColumns * width_ * 3);
  const auto paint = [&](int x, int y, const Colour& colour) {
    if (x >= 0 && x < width_ && y >= 0 && y < height_)
      std::ranges::copy(colour, &rgb_[((top + y) * kColumns * width_ + left + x) * 3]);
  };
  const auto source = [&](int x, int y) {
    const auto nearest = [&](int at, int size) {
      return static_cast<std::size_t>(std::min(size - 1.0, (at + 0.5) / scale_));
    };
    return nearest(y, rendered.height) * rendered.width + nearest(x, rendered.width);
  };
  const std::size_t pixels = rendered.images.size() / rendered.count;
  const std::vector<std::uint8_t> grey = io::windowed(
      {rendered.width, rendered.height, {rendered.images.data(), rendered.images.data() + pixels}});
  const std::size_t targets = rendered.masks.size() / rendered.images.size();
  for (int y = 0; y < height_; ++y) {
    for (int x = 0; x < width_; ++x) {
      const std::size_t at = source(x, y);
      paint(x, y, {grey[at], grey[at], grey[at]});
      for (std::size_t t = 0; t < targets; ++t) {
        const std::uint8_t* mask = &rendered.masks[t * pixels];
        if (mask[at] != mask[source(x + 1, y)] || mask[at] != mask[source(x, y + 1)])
          paint(x, y, kOutlines[t % std::size(kOutlines)]);
      }
    }
  }
  for (std::size_t n = 0; n < rendered.in_view.size() / rendered.count; ++n) {
    if (rendered.in_view[n] == 0) continue;
    const auto place = [&](std::size_t axis) {
      return static_cast<int>((rendered.landmarks[2 * n + axis] + 0.5) * scale_);
    };
    for (int arm = -3; arm <= 3; ++arm) {
      paint(place(0) + arm, place(1), kLandmark);
      paint(place(0), place(1) + arm, kLandmark);
    }
  }
}

std::string ContactSheet::png() const {
  return io::encode_png(kColumns * width_, (tiles_ + kColumns - 1) / kColumns * height_, rgb_, {.rgb = true});
}

}  // namespace drrkit::jobs
