#include "registration/src/bodies/volume_pyramid.hpp"

#include <algorithm>
#include <cmath>

#include "drrkit/error.hpp"
#include "support/parallel.hpp"

namespace drrkit::registration {
namespace {

/// The moments come from the first level with at most this many voxels, which is quick to sum.
constexpr std::size_t kMomentVoxels = 1 << 19;
/// The coarsest level has at most this many voxels along a side, as the coarsest image has pixels.
constexpr int kCoarsestVoxels = 24;
/// An axis is halved if that brings it nearer to the level's spacing: below about 1 / sqrt(2) of it.
constexpr double kHalvingThreshold = 0.7;
/// A level's blur over its spacing. The halvings add a quarter of the squared spacing to the variance, and
/// interpolation a sixth.
constexpr double kBlurPerSpacing = 0.6;
/// Voxels may be this much larger than a pixel, so that a level that just misses still serves.
constexpr double kMaxVoxelPerPixel = 1.1;

constexpr const char* kAllAir = "a volume is all air, so there is nothing to register";

/// Half as many voxels along one axis, each from four by the weights 1, 3, 3, 1.
Volume halved(const Volume& mu, int axis) {
  std::array<int, 3> size = mu.grid().size();
  const int old_count = size[axis];
  size[axis] = (old_count + 1) / 2 + 1;
  Eigen::Matrix4d placement = mu.grid().world_from_index();
  placement.col(3) -= placement.col(axis) / 2;
  placement.col(axis) *= 2;
  const Grid grid(size, placement);

  const std::size_t run = axis == 0 ? 1 : axis == 1 ? size[0] : static_cast<std::size_t>(size[0]) * size[1];
  const std::size_t lines = grid.voxel_count() / run / size[axis];
  std::vector<float> values(grid.voxel_count());
  const float* voxels = mu.voxels().data();
  parallel_for(lines, [&](std::size_t line) {
    for (int to = 0; to < size[axis]; ++to) {
      float* out = &values[(line * size[axis] + to) * run];
      for (int from = std::max(2 * to - 2, 0); from < std::min(2 * to + 2, old_count); ++from) {
        const float weight = from == 2 * to - 1 || from == 2 * to ? 0.375F : 0.125F;
        const float* in = voxels + (line * old_count + from) * run;
        for (std::size_t i = 0; i < run; ++i) out[i] += weight * in[i];
      }
    }
  });
  return {grid, std::move(values), Unit::attenuation};
}

}  // namespace

Volume trimmed(const Grid& grid, std::vector<float> mu) {
  std::array<int, 3> low = grid.size(), high{-1, -1, -1};
  for (int k = 0; k < grid.size()[2]; ++k) {
    for (int j = 0; j < grid.size()[1]; ++j) {
      const float* row = &mu[grid.offset(0, j, k)];
      int first = 0, last = grid.size()[0] - 1;
      while (first <= last && row[first] <= 0) ++first;
      while (last > first && row[last] <= 0) --last;
      if (first > last) continue;
      low = {std::min(low[0], first), std::min(low[1], j), std::min(low[2], k)};
      high = {std::max(high[0], last), std::max(high[1], j), std::max(high[2], k)};
    }
  }
  if (high[0] < 0) throw InvalidArgument(kAllAir);

  Eigen::Matrix4d placement = grid.world_from_index();
  placement.col(3) = placement * Eigen::Vector4d(low[0], low[1], low[2], 1);
  const Grid box({high[0] - low[0] + 1, high[1] - low[1] + 1, high[2] - low[2] + 1}, placement);
  if (box.size() == grid.size()) return {grid, std::move(mu), Unit::attenuation};
  std::vector<float> kept;
  kept.reserve(box.voxel_count());
  for (int k = low[2]; k <= high[2]; ++k) {
    for (int j = low[1]; j <= high[1]; ++j) {
      const float* row = &mu[grid.offset(low[0], j, k)];
      kept.insert(kept.end(), row, row + box.size()[0]);
    }
  }
  return {box, std::move(kept), Unit::attenuation};
}

VolumePyramid::VolumePyramid(Volume mu, Device device) {
  double spacing = mu.grid().spacing().eigen().minCoeff();
  // A real X-ray differs from any DRR by more than finer steps would mend.
  levels_.push_back({Projector(mu, device, Quality::standard, nullptr, Stepping::planes), spacing, 0});
  for (;;) {
    if (attenuation_ == 0 && mu.grid().voxel_count() <= kMomentVoxels) compute_moments(mu);
    if (std::ranges::max(mu.grid().size()) <= kCoarsestVoxels) break;
    spacing *= 2;
    for (int axis = 2; axis >= 0; --axis) {
      if (mu.grid().spacing().eigen()[axis] < kHalvingThreshold * spacing) mu = halved(mu, axis);
    }
    levels_.push_back({Projector(mu, device, Quality::fast, nullptr, Stepping::planes), spacing,
                       kBlurPerSpacing * spacing});
  }
}

void VolumePyramid::compute_moments(const Volume& mu) {
  const auto [ni, nj, nk] = mu.grid().size();
  double mass = 0, squares = 0;
  Eigen::Vector3d first = Eigen::Vector3d::Zero();
  Eigen::Matrix3d second = Eigen::Matrix3d::Zero();
  for (int k = 0; k < nk; ++k) {
    for (int j = 0; j < nj; ++j) {
      for (int i = 0; i < ni; ++i) {
        const double value = std::max(mu.at(i, j, k), 0.0F);
        const Eigen::Vector3d index(i, j, k);
        mass += value;
        squares += value * value;
        first += value * index;
        second += value * index * index.transpose();
      }
    }
  }
  if (!(mass > 0)) throw InvalidArgument(kAllAir);
  first /= mass;
  const Eigen::Matrix3d axes = mu.grid().world_from_index().topLeftCorner<3, 3>();
  centre_ = mu.grid().to_world(Point3D::from(first));
  mass_covariance_ = axes * (second / mass - first * first.transpose() + Eigen::Matrix3d::Identity() / 12) *
                     axes.transpose();
  attenuation_ = squares / mass;
}

const VolumePyramid::Level& VolumePyramid::level_for(double footprint) const {
  const Level* chosen = &levels_.front();
  for (const Level& level : levels_) {
    if (level.spacing <= kMaxVoxelPerPixel * footprint) chosen = &level;
  }
  return *chosen;
}

}  // namespace drrkit::registration
