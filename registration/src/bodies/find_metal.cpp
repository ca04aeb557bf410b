#include "registration/src/bodies/find_metal.hpp"

#include <algorithm>
#include <numeric>

namespace drrkit::registration {
namespace {

/// Cobalt-chrome has about 40 times water's attenuation. A volume that has more throughout is on a scale of
/// its own, such as a scanner's raw numbers.
constexpr double kMostMetalAttenuation = 60 * kWaterAttenuation;
/// Less tissue than this share of the metal is only the metal's own thin parts.
constexpr double kLeastTissueShare = 0.02;

/// Calls `visit` with the offsets of the voxel at `offset` and of those about it.
template <typename Visit>
void for_voxels_about(const Grid& grid, std::size_t offset, const Visit& visit) {
  const int ni = grid.size()[0], nj = grid.size()[1], nk = grid.size()[2];
  const auto i = static_cast<int>(offset % ni), j = static_cast<int>(offset / ni % nj),
             k = static_cast<int>(offset / ni / nj);
  for (int z = std::max(k - 1, 0); z < std::min(k + 2, nk); ++z) {
    for (int y = std::max(j - 1, 0); y < std::min(j + 2, nj); ++y) {
      for (int x = std::max(i - 1, 0); x < std::min(i + 2, ni); ++x) visit(grid.offset(x, y, z));
    }
  }
}

}  // namespace

double typical_attenuation(std::span<const float> mu) {
  double mass = 0, squares = 0;
  for (const double value : mu) {
    mass += value;
    squares += value * value;
  }
  return squares / mass;
}

std::vector<float> take_metal(const Volume& volume, std::vector<float>& mu) {
  const auto is_metal = [](float value) { return value >= static_cast<float>(kLeastMetalAttenuation); };
  if (std::ranges::none_of(mu, is_metal)) return {};
  if (volume.unit() != Unit::hounsfield && typical_attenuation(mu) > kMostMetalAttenuation) return {};

  // A voxel beside the metal is partly filled by it, and the ring beyond shows what it lies in.
  std::vector<bool> is_taken(mu.size());
  std::vector<std::size_t> taken, rim;
  for (std::size_t at = 0; at < mu.size(); ++at) {
    if (!is_metal(mu[at])) continue;
    for_voxels_about(volume.grid(), at, [&](std::size_t near) {
      if (is_taken[near]) return;
      is_taken[near] = true;
      taken.push_back(near);
      if (!is_metal(mu[near])) rim.push_back(near);
    });
  }
  double around = 0, count = 1e-9;
  for (const std::size_t at : rim) {
    for_voxels_about(volume.grid(), at, [&](std::size_t near) {
      around += is_taken[near] ? 0 : mu[near];
      count += is_taken[near] ? 0 : 1;
    });
  }
  const auto filling = static_cast<float>(std::min(around / count, kWaterAttenuation));
  std::vector<float> metal(mu.size());
  double mass = 0;
  for (const std::size_t at : taken) {
    mass += metal[at] = std::max(mu[at] - filling, 0.0F);
    mu[at] -= metal[at];
  }
  if (std::accumulate(mu.begin(), mu.end(), 0.0) > kLeastTissueShare * mass) return metal;
  std::ranges::transform(metal, mu, metal.begin(), std::plus{});
  mu.clear();
  return metal;
}

}  // namespace drrkit::registration
