// What the beam did not reach starts at the image's border, is dense or blank, ends at a sharp edge, and
// leaves a convex field. Anatomy mostly ends softly, because a ray that grazes it crosses little of it.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <numbers>

#include "registration/src/weighted_image.hpp"

namespace drrkit::registration {
namespace {

/// The search runs on this many pixels along the longer side, where noise has averaged out.
constexpr int kFieldSide = 128;
/// An edge is sharp if the image changes by kJump of its range within kEdgeRadius of those pixels.
constexpr int kEdgeRadius = 2;
constexpr float kJump = 0.15F;
/// The share of a shutter's edge that is sharp. It is not all, since dense anatomy may lie against the blade.
constexpr double kMinSharpShare = 0.75;
/// The shares of the image that a shutter may cover. A blank one covers less, lest the air about a limb pass
/// for one.
constexpr double kMinCover = 0.005, kMaxDenseCover = 0.95, kMaxBlankCover = 0.7;
/// Thresholds between a dense shutter and the field, as shares of the range. The lowest that gives a shutter
/// is taken.
constexpr float kThresholds[] = {0.5F, 0.65F, 0.8F, 0.9F, 0.99F};

using Region = std::vector<std::uint8_t>;

template <typename Visit>
void for_pixels_near(const WeightedImage& image, int pixel, int radius, const Visit& visit) {
  const int row = pixel / image.width(), column = pixel % image.width();
  for (int r = std::max(row - radius, 0); r <= std::min(row + radius, image.height() - 1); ++r) {
    for (int c = std::max(column - radius, 0); c <= std::min(column + radius, image.width() - 1); ++c)
      visit(r * image.width() + c);
  }
}

/// Whether what the region leaves fills over 8/9 of the polygon of 24 sides about it.
bool leaves_convex_field(const Region& region, int width) {
  using Offsets = Eigen::Array<float, 12, 1>;
  const Offsets angles = Offsets::LinSpaced(0, 11) * std::numbers::pi_v<float> / 12, across = angles.cos(),
                down = angles.sin();
  const auto offsets_of = [&](int pixel) -> Offsets {
    const std::div_t place = std::div(pixel, width);
    return across * static_cast<float>(place.rem) + down * static_cast<float>(place.quot);
  };
  Offsets low = Offsets::Constant(HUGE_VALF), high = -low;
  for (int pixel = 0; pixel < std::ssize(region); ++pixel) {
    if (region[pixel] != 0) continue;
    low = low.min(offsets_of(pixel));
    high = high.max(offsets_of(pixel));
  }
  int intruders = 0;
  for (int pixel = 0; pixel < std::ssize(region); ++pixel) {
    intruders += region[pixel] != 0 && (offsets_of(pixel) >= low && offsets_of(pixel) <= high).all() ? 1 : 0;
  }
  return 8L * intruders < std::ranges::count(region, 0);
}

/// The pixels from `low` to `high` that are joined to the border, if they end sharply and leave a field.
Region shutter(const WeightedImage& image, float low, float high, float jump) {
  const int width = image.width(), count = width * image.height();
  Region region(count, 0);
  std::vector<int> members;
  const auto admit = [&](int pixel) {
    if (region[pixel] != 0 || image.values[pixel] < low || image.values[pixel] > high) return;
    region[pixel] = 1;
    members.push_back(pixel);
  };
  for (int pixel = 0; pixel < count; ++pixel) {
    if (pixel < width || pixel >= count - width || pixel % width == 0 || pixel % width == width - 1)
      admit(pixel);
  }
  // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
  for (std::size_t i = 0; i < members.size(); ++i) for_pixels_near(image, members[i], 1, admit);

  int edge = 0, sharp = 0;
  for (const int pixel : members) {
    bool is_edge = false;
    for_pixels_near(image, pixel, 1, [&](int other) { is_edge |= region[other] == 0; });
    if (!is_edge) continue;
    float least = 1, most = 0;
    for_pixels_near(image, pixel, kEdgeRadius, [&](int other) {
      least = std::min(least, image.values[other]);
      most = std::max(most, image.values[other]);
    });
    ++edge;
    sharp += most - least > jump ? 1 : 0;
  }
  const double share = static_cast<double>(members.size()) / count;
  const bool is_shutter = share > kMinCover && share < (low > 0 ? kMaxDenseCover : kMaxBlankCover) &&
                          sharp > kMinSharpShare * edge;
  return is_shutter && leaves_convex_field(region, width) ? region : Region();
}

}  // namespace

void mask_collimation(WeightedImage& image) {
  const int width = image.width(), height = image.height();
  const double ratio = std::max(1.0, static_cast<double>(std::max(width, height)) / kFieldSide);
  const auto reduced = [&](int side) { return std::max(1, static_cast<int>(side / ratio)); };
  const WeightedImage small = image.resampled({0, 0, width, height}, reduced(width), reduced(height), 0);
  const auto [low, high] = std::ranges::minmax(small.values);
  const float range = high - low;

  Region region;
  for (const float level : kThresholds) {
    if (region.empty()) region = shutter(small, low + level * range, HUGE_VALF, kJump * range);
  }
  // A shutter that software has filled with the lowest value.
  if (region.empty() && low == 0) region = shutter(small, 0, 0, kJump * range);
  if (region.empty()) return;

  Region grown = region;
  for (int pixel = 0; pixel < std::ssize(region); ++pixel) {
    if (region[pixel] != 0) for_pixels_near(small, pixel, kEdgeRadius, [&](int other) { grown[other] = 1; });
  }
  for (int row = 0; row < height; ++row) {
    const std::uint8_t* line =
        &grown[static_cast<std::size_t>(row * small.height() / height) * small.width()];
    for (int column = 0; column < width; ++column) {
      if (line[column * small.width() / width] != 0)
        image.weights[static_cast<std::size_t>(row) * width + column] = 0;
    }
  }
}

}  // namespace drrkit::registration
