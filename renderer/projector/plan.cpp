#include "renderer/projector/plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include "renderer/device/texture.hpp"
#include "renderer/projector/cpu_stacks.hpp"
#include "support/parallel.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

using kernels::Hull;

constexpr std::size_t kBytesPerVoxel = 12;
/// Textures come in whole tiles, so a small volume may have this much whatever its size.
constexpr std::size_t kSmallBudget = std::size_t{8} << 20;
/// A stack with fewer layers would save little, and serve few rays.
constexpr int kFewestLayers = 32;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// The layers' thicknesses, as far as the budget goes.
std::vector<int> thicknesses(Quality quality) {
  return quality == Quality::fast ? std::vector{2, 4, 6, 10} : std::vector{2, 3, 4, 6};
}

/// Nothing if the device cannot hold such a stack.
std::optional<std::size_t> stack_cost(const Queue& queue, const cuda::TextureShape& shape) {
  if (!queue.on_gpu()) return cpu::stack_bytes(shape.width, shape.height, shape.layers, shape.channels);
  return shape.fits(queue.device().index()) ? std::optional(shape.bytes()) : std::nullopt;
}

std::size_t copy_bytes(const Volume& volume, const kernels::Transfer& transfer) {
  return sizeof(float) * transfer.channels * volume.grid().voxel_count();
}

void include(Hull& hull, const kernels::Vec3<int>& voxel) {
  for (int d = 0; d < Hull::kDirections; ++d) {
    const float along = Hull::along(d, voxel.as<float>());
    hull.low[d] = std::min(hull.low[d], along);
    hull.high[d] = std::max(hull.high[d], along);
  }
}

}  // namespace

/// Only the two outermost voxels of a row can bound it, so each row is read from its ends inwards.
Hull find_hull(const Volume& volume, const kernels::Transfer& transfer) {
  const std::array<int, 3> size = volume.grid().size();
  Hull empty{};
  std::fill_n(empty.low, Hull::kDirections, kInfinity);
  std::fill_n(empty.high, Hull::kDirections, -kInfinity);
  const kernels::Ramp ramp = transfer.ramps[0];
  const auto is_zero = [ramp](float value) { return ramp(value) == 0; };
  // Counted rather than searched, which vectorises.
  constexpr int kRun = 32;
  const float* end = std::to_address(volume.voxels().end());
  const auto are_zeros = [&](const float* run) {
    // The next rows are likely to be read as far as this one, which the processor cannot foresee.
    for (const int i : {0, kRun / 2})
      __builtin_prefetch(run + std::min<std::ptrdiff_t>(2 * size[0] + i, end - run));
    int zeros = 0;
    for (int i = 0; i < kRun; ++i) zeros += is_zero(run[i]) ? 1 : 0;
    return zeros == kRun;
  };

  Hull whole = empty;
  std::mutex mutex;
  parallel_for(size[2], [&](std::size_t slice) {
    const int k = static_cast<int>(slice);
    Hull hull = empty;
    for (int j = 0; j < size[1]; ++j) {
      const float* row = &volume.voxels()[volume.grid().offset(0, j, k)];
      int first = 0;
      int last = size[0] - 1;
      while (first + kRun <= last && are_zeros(row + first)) first += kRun;
      while (last - kRun >= first && are_zeros(row + last + 1 - kRun)) last -= kRun;
      while (first <= last && is_zero(row[first])) ++first;
      while (last > first && is_zero(row[last])) --last;
      if (first > last) continue;
      include(hull, {first, j, k});
      include(hull, {last, j, k});
    }
    const std::lock_guard lock(mutex);
    for (int d = 0; d < Hull::kDirections; ++d) {
      whole.low[d] = std::min(whole.low[d], hull.low[d]);
      whole.high[d] = std::max(whole.high[d], hull.high[d]);
    }
  });
  return whole.low[0] <= whole.high[0] ? whole : Hull{};
}

kernels::StackTable for_derivatives(kernels::StackTable table, Quality quality) {
  if (quality == Quality::fast) return table;
  for (kernels::AxisStacks& axis : table.axes) {
    while (axis.count > 1 && axis.stacks[axis.count - 1].layering.thickness > 2) --axis.count;
  }
  return table;
}

bool is_coarse(const Grid& grid, int axis) {
  const Eigen::Vector3d spacing = grid.spacing().eigen();
  return spacing[axis] >= 2 * spacing.minCoeff();
}

std::size_t default_budget(const Grid& grid, int channels) {
  return channels * std::max(kSmallBudget, kBytesPerVoxel * grid.voxel_count());
}

Plan plan_stacks(const Queue& queue, const Volume& volume, const kernels::Transfer& transfer, Quality quality,
                 std::optional<std::size_t> memory, std::size_t available) {
  if (quality == Quality::exact) return {};
  const std::array<int, 3> size = volume.grid().size();
  const std::size_t budget = memory.value_or(default_budget(volume.grid(), transfer.channels));
  kernels::StackTable empty{};
  empty.size = {size[0], size[1], size[2]};
  std::copy_n(transfer.units, transfer.channels, empty.scales);
  empty.min_value = transfer(volume.min(), 0) >= 0 ? 0 : kernels::not_a_number();
  Plan plan;
  kernels::StackTable& table = plan.table.emplace(empty);

  const auto cost_of = [&](int axis, bool swapped, int layers) {
    return stack_cost(queue, {size[kernels::u_axis_of(axis, swapped)],
                              size[kernels::v_axis_of(axis, swapped)], layers, transfer.channels});
  };
  const auto without_three_stacks = [&]() -> Plan {
    const std::optional<std::size_t> bytes = cost_of(2, false, size[2]);
    // A copy is slower, but it is the only form here that bent rays can read.
    if (copy_bytes(volume, transfer) <= budget || !bytes || *bytes >= copy_bytes(volume, transfer))
      return {.lacks_memory = plan.lacks_memory};
    empty.axes[2] = {1, {{kernels::Layering::of(size[2], 1), 0, 0, 1, 0}}};
    return {empty, *bytes};
  };
  const auto add = [&](int axis, int thickness) {
    const kernels::Layering layering = kernels::Layering::of(size[axis], thickness);
    const std::optional<std::size_t> bytes = cost_of(axis, table.is_swapped(axis), layering.layers);
    if (!bytes || plan.bytes + *bytes > budget) return false;
    if (plan.bytes + *bytes > available) {
      plan.lacks_memory = true;
      return false;
    }
    plan.bytes += *bytes;
    table.axes[axis].stacks[table.axes[axis].count++] = {layering, 0, 0,
                                                         static_cast<float>(std::pow(thickness, -4)), 0};
    return true;
  };

  for (int axis = 0; axis < 3; ++axis) {
    if (cost_of(axis, true, size[axis]) < cost_of(axis, false, size[axis])) table.swaps |= 1 << axis;
    if (!add(axis, 1)) return without_three_stacks();
  }
  for (const int thickness : thicknesses(quality)) {
    for (int axis = 0; axis < 3; ++axis) {
      if (!is_coarse(volume.grid(), axis) && size[axis] >= kFewestLayers * thickness) add(axis, thickness);
    }
  }
  return plan;
}

Needs needs_of(const Queue& queue, const Volume& volume, const kernels::Transfer& transfer, Quality quality) {
  constexpr std::size_t kAny = std::numeric_limits<std::size_t>::max();
  const auto bytes_within = [&](std::optional<std::size_t> memory) {
    const Plan plan = plan_stacks(queue, volume, transfer, quality, memory, kAny);
    return plan.table ? plan.bytes : copy_bytes(volume, transfer);
  };
  return {bytes_within(0), bytes_within(std::nullopt)};
}

void require_within_budget(std::string_view what, std::size_t bytes, std::optional<std::size_t> memory) {
  require_that(bytes <= memory.value_or(bytes), "memory is ", memory.value_or(0), " bytes, but ", what,
               " needs at least ", bytes, " at this quality");
}

}  // namespace drrkit
