#include "renderer/projector/calibrate.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "renderer/projector/sharpness.hpp"

namespace drrkit {
namespace {

constexpr int kSlopes = 12;
/// Each slope is probed rising and falling, along u and along v.
constexpr int kBeamsPerAxis = 2 * kSlopes * 2;

/// The error that a stack's most oblique rays may have. The rest of the quality's bound is left for the
/// error of plane stepping itself, and for views of the sharper parts of a volume.
double allowed_error(Quality quality) {
  return quality == Quality::fast ? 3.2e-3 : 5.5e-4;
}

/// What a sheared stack and plane stepping may have together, as a share of the quality's bound. It holds for
/// a parallel beam at the worst place between the stack's slopes, which a cone beam has in few of its rays.
constexpr double kShearedShare = 0.9;

/// From 0.02 to nearly 1, in equal ratios.
double slope_at(double index) {
  return 0.98 * std::pow(0.7, kSlopes - 1 - index);
}

/// Beam number `beam`, of `side` x `side` rays. It covers the hull's middle plane, or all its shadow.
kernels::ProbeBeam probe_beam(int beam, int side, const kernels::StackTable& table, int axis, double du,
                              double dv, bool covers_shadow) {
  const bool swapped = table.is_swapped(axis);
  const int u = kernels::u_axis_of(axis, swapped);
  const int v = kernels::v_axis_of(axis, swapped);
  Eigen::Vector3d low = Eigen::Vector3f(table.hull.low).cast<double>();
  Eigen::Vector3d extent = (Eigen::Vector3f(table.hull.high).cast<double>() - low).array() + 1;
  const double distance = 200 * extent.maxCoeff();
  for (const auto& [across, slope] : {std::pair(u, du), std::pair(v, dv)}) {
    const double more = covers_shadow ? std::abs(slope) * extent[axis] : 0;
    low[across] -= more / 2;
    extent[across] += more;
  }

  // Each beam is shifted by another fraction of its rays' spacing, so that together they see more.
  Eigen::Vector3d first_ray = low.array() - 0.5;
  first_ray[axis] += extent[axis] / 2;
  first_ray[u] += extent[u] / side * std::fmod(0.5 + 0.7549 * beam, 1.0);
  first_ray[v] += extent[v] / side * std::fmod(0.5 + 0.5698 * beam, 1.0);

  // The volume is half way to the detector, where the rays are twice as far apart.
  Eigen::Matrix<double, 3, 4> m = decltype(m)::Zero();
  m(u, 0) = 2 * extent[u] / side;
  m(v, 1) = 2 * extent[v] / side;
  m(axis, 2) = 2 * distance;
  m(u, 2) = 2 * distance * du;
  m(v, 2) = 2 * distance * dv;
  m.col(3) = first_ray - m.col(2) / 2;
  const auto [directions, source] = kernels::Matrices<double>{m.data(), 0, 1, 3}.affine(0).as<float>();
  return {source, directions};
}

/// The slope at which `error(index)` first passes `allowed`.
double slope_limit(const std::function<double(int)>& error, double allowed) {
  constexpr double kSteepestGrowth = 2;  // the error grows with a power of the slope, no higher than this
  double before = 0;
  for (int index = 0; index < kSlopes; ++index) {
    const double now = error(index);
    if (!(now <= allowed)) {
      if (!(before > 0 && std::isfinite(now))) return index == 0 ? 0 : slope_at(index - 1);
      return slope_at(index - 1 + std::log(allowed / before) / std::log(now / before));
    }
    before = now;
  }
  return slope_at(kSlopes - 1) * std::min(2.0, std::pow(allowed / before, 1 / kSteepestGrowth));
}

/// Beams along one axis, whose slopes are `scale` times those of slope_at away from `middle`: along u and
/// then v, each slope, rising and falling.
class Probes {
 public:
  Probes(const Queue& queue, const kernels::StackTable& table, int channels, int axis, int side,
         bool covers_shadow, const Eigen::Array2d& middle = Eigen::Array2d::Zero(), double scale = 1)
      : queue_(queue), side_(side), rays_(Eigen::Index{side} * side), channels_(channels) {
    std::vector<kernels::ProbeBeam> beams;
    for (int beam = 0; beam < kBeamsPerAxis; ++beam) {
      Eigen::Array2d slopes = middle;
      const int slope = beam / 2 % kSlopes;
      slopes[beam < kBeamsPerAxis / 2 ? 0 : 1] += scale * slope_at(slope) * (beam % 2 == 0 ? 1 : -1);
      beams.push_back(
          probe_beam(axis * kBeamsPerAxis + beam, side, table, axis, slopes[0], slopes[1], covers_shadow));
    }
    beams_ = queue.upload<kernels::ProbeBeam>(beams);
    images_ = queue.allocate<float>(rays_ * channels * kBeamsPerAxis);
  }

  /// The first channel of the beams, a column each, through the stacks up to `level`.
  Eigen::MatrixXd through(kernels::StackTable table, int level, const RenderStacks& render) const {
    for (kernels::AxisStacks& each : table.axes) each.count = std::min(each.count, level + 1);
    render(table, {{kBeamsPerAxis, side_, side_}, beams_.get()}, images_.get());
    Eigen::MatrixXf images(rays_ * channels_, kBeamsPerAxis);
    queue_.copy_out(images.data(), images_.get(), images.size() * sizeof(float));
    return images.topRows(rays_).cast<double>();
  }

 private:
  const Queue& queue_;
  int side_;
  Eigen::Index rays_;
  int channels_;
  Buffer<kernels::ProbeBeam> beams_;
  Buffer<float> images_;
};

/// The error of the probes at each slope, along u (0) or along v (1).
std::function<double(int)> probed_error(const Eigen::MatrixXd& thick, const Eigen::MatrixXd& thin,
                                        Eigen::Index side) {
  return [&thick, &thin, side](int slope) {
    const Eigen::Index first = 2 * (side * kSlopes + slope);
    return (thick.middleCols(first, 2) - thin.middleCols(first, 2)).norm() / thin.middleCols(first, 2).norm();
  };
}

}  // namespace

void calibrate(const Queue& queue, kernels::StackTable& table, int channels, Quality quality,
               const RenderStacks& render) {
  const double allowed = allowed_error(quality);
  const kernels::StackTable open = table;
  for (int axis = 0; axis < 3; ++axis) {
    if (open.axes[axis].count <= 1 && !queue.on_gpu()) continue;
    const Probes probes(queue, open, channels, axis, 16, false);
    const Eigen::MatrixXd thin = probes.through(open, 0, render);
    for (int level = 1; level < open.axes[axis].count; ++level) {
      const Eigen::MatrixXd thick = probes.through(open, level, render);
      const auto inverse_limit = [&](int side) {
        return static_cast<float>(1 / std::max(1e-9, slope_limit(probed_error(thick, thin, side), allowed)));
      };
      table.axes[axis].stacks[level].inverse_du_limit = inverse_limit(0);
      table.axes[axis].stacks[level].inverse_dv_limit = inverse_limit(1);
    }
    if (!queue.on_gpu()) continue;
    kernels::StackTable exact = open;
    exact.needs_exact_weights = true;
    table.needs_exact_weights |= (probes.through(exact, 0, render) - thin).norm() > allowed * thin.norm();
  }
}

kernels::AxisRay<double> probe_ray(const kernels::StackTable& table, int axis, const Eigen::Array2d& slopes) {
  const bool swapped = table.is_swapped(axis);
  return {axis,
          kernels::u_axis_of(axis, swapped),
          kernels::v_axis_of(axis, swapped),
          0,
          0,
          slopes[0],
          slopes[1],
          0,
          0,
          0};
}

Eigen::Array2d shear_tolerance(const Queue& queue, kernels::StackTable table, int channels, Quality quality,
                               int axis, const Eigen::Array2d& slopes, double farthest,
                               const RenderStacks& plain, const RenderStacks& sheared) {
  const double stepping = std::min(
      kernels::ShearedWalk::kSteppingShare,
      table.for_steps.squared(probe_ray(table, axis, slopes.abs() + farthest / 3), kernels::kWidestField));
  const double allowed = error_bound(quality) * std::sqrt(kShearedShare * kShearedShare - stepping);
  table.for_steps = {};
  const Probes probes(queue, table, channels, axis, 32, true, slopes, farthest);
  const Eigen::MatrixXd thin = probes.through(table, 0, plain), thick = probes.through(table, 0, sheared);
  const auto along_u = probed_error(thick, thin, 0), along_v = probed_error(thick, thin, 1);
  // A ray that is off both slopes by their tolerance has the error of the tile's own slope, and of both.
  const double own = (along_u(0) + along_u(1) + along_u(2) + along_v(0) + along_v(1) + along_v(2)) / 6;
  if (!(own < allowed)) return Eigen::Array2d::Zero();
  const double each = std::hypot(allowed, own) / std::numbers::sqrt2;
  // The error rises with the slope, so one that is larger than a later one is so by chance.
  const auto limit = [&](const std::function<double(int)>& error) {
    const auto rising = [&](int slope) {
      double least = error(slope);
      while (++slope < kSlopes) least = std::min(least, error(slope));
      return least;
    };
    return std::min(1.0, slope_limit(rising, each));
  };
  return farthest * Eigen::Array2d(limit(along_u), limit(along_v));
}

}  // namespace drrkit
