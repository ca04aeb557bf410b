#include "renderer/core/calibrate.hpp"

#include <algorithm>
#include <cmath>

namespace drrkit {
namespace {

constexpr int kSide = 16;  ///< of a probe beam, in rays
constexpr int kRays = kSide * kSide;
constexpr int kSlopes = 12;
/// Each slope is probed rising and falling, along u and along v.
constexpr int kBeamsPerAxis = 2 * kSlopes * 2;

/// The error that a stack's most oblique rays may have. The rest of the quality's bound is left for the
/// error of plane stepping itself, and for views of the sharper parts of a volume.
double allowed_error(Quality quality) {
  return quality == Quality::fast ? 3.2e-3 : 5.5e-4;
}

/// From 0.02 to nearly 1, in equal ratios.
double slope_at(double index) {
  return 0.98 * std::pow(0.7, kSlopes - 1 - index);
}

/// Appends the matrix of a nearly parallel beam that covers the hull, as a camera in index space with K = I.
void add_beam(std::vector<float>& poses, const kernels::StackTable& table, int axis, double du, double dv) {
  const bool swapped = ((table.swaps >> axis) & 1) != 0;
  const int u = kernels::u_axis_of(axis, swapped);
  const int v = kernels::v_axis_of(axis, swapped);
  const Eigen::Vector3d low = Eigen::Vector3f(table.hull.low).cast<double>();
  const Eigen::Vector3d extent = (Eigen::Vector3f(table.hull.high).cast<double>() - low).array() + 1;
  const double distance = 200 * extent.maxCoeff();

  // Each beam is shifted by another fraction of its rays' spacing, so that together they see more.
  const auto beam = static_cast<double>(poses.size()) / 16;
  Eigen::Vector3d first_ray = low.array() - 0.5;
  first_ray[axis] += extent[axis] / 2;
  first_ray[u] += extent[u] / kSide * std::fmod(0.5 + 0.7549 * beam, 1.0);
  first_ray[v] += extent[v] / kSide * std::fmod(0.5 + 0.5698 * beam, 1.0);

  // The volume is half way to the detector, where the rays are twice as far apart.
  Eigen::Matrix<double, 4, 4, Eigen::RowMajor> pose = decltype(pose)::Zero();
  pose(u, 0) = 2 * extent[u] / kSide;
  pose(v, 1) = 2 * extent[v] / kSide;
  pose(axis, 2) = 2 * distance;
  pose(u, 2) = 2 * distance * du;
  pose(v, 2) = 2 * distance * dv;
  pose.col(3) << first_ray - pose.col(2).head<3>() / 2, 1;
  poses.insert(poses.end(), pose.data(), pose.data() + 16);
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

}  // namespace

void calibrate(const Queue& queue, kernels::StackTable& table, int channels, Quality quality,
               const RenderStacks& render) {
  std::vector<int> axes;
  std::vector<float> matrices;
  int levels = 1;
  for (int axis = 0; axis < 3; ++axis) {
    if (table.axes[axis].count == 1) continue;
    axes.push_back(axis);
    levels = std::max(levels, table.axes[axis].count);
    for (int beam = 0; beam < kBeamsPerAxis; ++beam) {
      const double slope =
          slope_at(beam / 2 % kSlopes) * (beam % 2 == 0 ? 1 : -1);  // NOLINT(*-integer-division)
      const bool along_u = beam < kBeamsPerAxis / 2;
      add_beam(matrices, table, axis, along_u ? slope : 0, along_u ? 0 : slope);
    }
  }
  if (axes.empty()) return;
  const int beams = static_cast<int>(axes.size()) * kBeamsPerAxis;
  const std::size_t poses_end = matrices.size();
  matrices.insert(matrices.end(), {1, 0, 0, 0, 1, 0, 0, 0, 1});

  const std::size_t beam_values = static_cast<std::size_t>(channels) * kRays;
  const std::size_t level_values = beams * beam_values;
  std::vector<float> images(levels * level_values);
  const Buffer<float> memory = queue.allocate<float>(matrices.size() + images.size());
  queue.copy_in(memory.get(), matrices.data(), matrices.size() * sizeof(float));
  kernels::ViewBatch<float> batch{};
  batch.world_from_camera = {memory.get(), 16, 4, 1};
  batch.intrinsics = {memory.get() + poses_end, 0, 3, 1};
  batch.fixed_world_from_index.linear = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  batch.sdd = 1;
  batch.count = beams;
  batch.width = batch.height = kSide;
  for (int level = 0; level < levels; ++level) {
    kernels::StackTable up_to_level = table;
    for (kernels::AxisStacks& axis : up_to_level.axes) axis.count = std::min(axis.count, level + 1);
    render(up_to_level, batch, memory.get() + matrices.size() + level * level_values);
  }
  queue.copy_out(images.data(), memory.get() + matrices.size(), images.size() * sizeof(float));

  for (std::size_t probed = 0; probed < axes.size(); ++probed) {
    kernels::AxisStacks& axis = table.axes[axes[probed]];
    for (int level = 1; level < axis.count; ++level) {
      const auto strictness = [&](std::size_t direction) {
        const auto error = [&](int slope) {
          const float* thin = &images[((probed * 2 + direction) * kSlopes + slope) * 2 * beam_values];
          using Pair = Eigen::Map<const Eigen::Matrix<float, kRays, 2>, 0, Eigen::OuterStride<>>;
          const Eigen::OuterStride<> stride(static_cast<Eigen::Index>(beam_values));
          const Eigen::MatrixXd reference = Pair(thin, stride).cast<double>();
          return (Pair(thin + level * level_values, stride).cast<double>() - reference).norm() /
                 reference.norm();
        };
        return static_cast<float>(1 / std::max(1e-9, slope_limit(error, allowed_error(quality))));
      };
      axis.stacks[level].u_strictness = strictness(0);
      axis.stacks[level].v_strictness = strictness(1);
    }
  }
}

}  // namespace drrkit
