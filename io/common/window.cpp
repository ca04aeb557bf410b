#include "io/common/window.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace drrkit::io {

std::vector<std::uint8_t> windowed(const Image& image) {
  std::vector<float> foreground;
  std::ranges::copy_if(image.pixels, std::back_inserter(foreground),
                       [](float v) { return std::isfinite(v); });
  std::vector<std::uint8_t> grey(image.pixels.size(), 0);
  if (foreground.empty()) return grey;
  const auto quantile = [&](double share) -> double {
    const auto at =
        foreground.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(foreground.size() - 1));
    std::nth_element(foreground.begin(), at, foreground.end());
    return *at;
  };
  const double black = quantile(0.002);
  // Air in a CT is not quite blank. Its level is judged against the mean, which a little metal hardly moves.
  double mean = 0;
  for (const float value : foreground) mean += (value - black) / static_cast<double>(foreground.size());
  std::erase_if(foreground, [&](float value) { return value <= black + std::max(0.1 * mean, 0.0); });
  if (foreground.empty()) return grey;
  // Nor does a plateau at the top count: the dark surround of a round field, say.
  if (const auto [least, most] = std::ranges::minmax(foreground); least < most)
    std::erase(foreground, float{most});
  const double median = quantile(0.5), upper_quartile = quantile(0.75);
  const double white = std::min(quantile(0.998), upper_quartile + 0.9 * (upper_quartile - black));
  // With scatter, a body's values lie close together, far above the air's. The curve then gets a knee below
  // the median, and the values under the knee get fewer greys.
  constexpr double kToeGreys = 0.35;                         // the share of their linear greys that they keep
  constexpr double kFarthestKnee = 4.2, kNearestKnee = 1.5;  // from the median, in units of `spread`
  const double spread = std::max({upper_quartile - median, (white - median) / 2, (median - black) / 40});
  const double crowding = 1 - kFarthestKnee * spread / (median - black);
  if (!(crowding > 0)) return windowed(image, black, white);
  const double knee = median - std::lerp(kFarthestKnee, kNearestKnee, std::min(1.0, 2 * crowding)) * spread;
  const double toe = kToeGreys * (knee - black) / (white - black);
  Image levels = image;
  for (float& value : levels.pixels) {
    value = static_cast<float>(value < knee ? toe * (value - black) / (knee - black)
                                            : toe + (1 - toe) * (value - knee) / (white - knee));
  }
  return windowed(levels, 0, 1);
}

std::vector<std::uint8_t> windowed(const Image& image, double black, double white) {
  std::vector<std::uint8_t> grey(image.pixels.size());
  std::ranges::transform(image.pixels, grey.begin(), [&](float value) {
    const double level = (value - black) / (white - black);
    return static_cast<std::uint8_t>(level > 0 ? 255 * std::min(level, 1.0) + 0.5 : 0);
  });
  return grey;
}

}  // namespace drrkit::io
