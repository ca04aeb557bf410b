#include "renderer/detector/detector_stage.hpp"

#include <cmath>

namespace drrkit {
namespace {

static_assert(static_cast<int>(Signal::counts) == static_cast<int>(kernels::Signal::counts) &&
              static_cast<int>(Signal::transmission) == static_cast<int>(kernels::Signal::transmission));

/// The discrete Gaussian, whose variance is right also where it is narrower than a pixel. From the middle
/// out.
std::vector<float> gaussian_weights(double sigma) {
  const int radius = static_cast<int>(std::ceil(kernels::kBlurSigmas * sigma)) + 1;
  const double variance = sigma * sigma;
  // A wide one is as good as a sampled Gaussian, and its Bessel function would soon overflow.
  constexpr double kWide = 10;
  std::vector<double> weights;
  double total = 0;
  for (int n = 0; n <= radius; ++n) {
    weights.push_back(sigma > kWide ? std::exp(-n * n / (2 * variance)) : std::cyl_bessel_i(n, variance));
    total += (n == 0 ? 1 : 2) * weights.back();
  }
  std::vector<float> scaled(weights.size());
  std::ranges::transform(weights, scaled.begin(),
                         [&](double weight) { return static_cast<float>(weight / total); });
  return scaled;
}

}  // namespace

DetectorStage::DetectorStage(const Queue& queue, const Physics& physics)
    : settings_(physics.detector),
      signal_(physics.signal),
      photons_(physics.photons.value_or(0)),
      has_scatter_(physics.scatter),
      has_focal_spot_(physics.focal_spot.has_value()) {
  if (settings_.blur == 0) return;
  const std::vector<float> weights = gaussian_weights(settings_.blur);
  blur_weights_ = queue.upload<float>(weights);
  blur_radius_ = static_cast<int>(weights.size()) - 1;
}

}  // namespace drrkit
