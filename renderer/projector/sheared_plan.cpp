#include "renderer/projector/sheared_plan.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "renderer/projector/plan.hpp"

namespace drrkit {
namespace {

using kernels::kWidestField;
using kernels::ShearedStack;
using kernels::Shears;
/// Something for u, and the same for v.
using Pair = Eigen::Array2d;

/// The plain stacks' layers are up to this thick, so a thinner sheared one would gain little.
constexpr int kThinnest = 6;
constexpr int kFewestShearedLayers = 8;
/// The slopes reach a little past 45 degrees, in mm, unless a ray then has another main axis.
constexpr double kSteepest = 1.1;

float as_drift(double texels) {
  return static_cast<float>(std::ceil(texels / Shears::kFinestDrift)) * Shears::kFinestDrift;
}

/// Plans the stack across one axis.
class ShearPlanner {
 public:
  ShearPlanner(const Queue& queue, const kernels::StackTable& plain, int channels, const Grid& grid,
               Quality quality, int axis, const RenderStacks& render)
      : queue_(queue), plain_(plain), channels_(channels), quality_(quality), axis_(axis), render_(render) {
    const bool swapped = plain.is_swapped(axis);
    across_ = {kernels::u_axis_of(axis, swapped), kernels::v_axis_of(axis, swapped)};
    const Eigen::Array3d spacing = grid.spacing().eigen();
    spacing_ = spacing(across_);
    steepest_ = (kSteepest * spacing[axis] / spacing_).min(1);
    // Steeper rays than these need finer steps, which no sheared stack has.
    for (int side = 0; side < 2; ++side) {
      const double per_slope = plain.for_steps.per_slope[kWidestField][axis][across_[side]];
      steepest_[side] =
          std::min(steepest_[side], std::sqrt(kernels::ShearedWalk::kSteppingShare) / per_slope);
    }
  }

  std::optional<ShearedStack> plan(std::size_t budget) const {
    const int thickest = std::min(ShearedStack::kThickest, plain_.size[axis_] / kFewestShearedLayers);
    if (thickest < kThinnest) return std::nullopt;
    // Shifting blurs a plane, and two texels for each voxel are the cure. The coarser axis needs it first.
    std::optional<Design> best;
    for (const Pair& densities :
         {Pair(1, 1), spacing_[0] > spacing_[1] ? Pair(2, 1) : Pair(1, 2), Pair(2, 2)}) {
      const Design next = probed(std::min(thickest, 2 * kThinnest), densities);
      if (best && bytes_of(next) >= bytes_of(*best)) break;
      if (bytes_of(next) < kImpossible) best = next;
    }
    // The tolerance hardly depends on the thickness, so only a stack that seems to fit is probed.
    for (int thickness = thickest; best && thickness >= kThinnest; --thickness) {
      if (bytes_of({thickness, best->densities, best->tolerance}) > budget) continue;
      const Design design = thickness == best->thickness ? *best : probed(thickness, best->densities);
      if (bytes_of(design) <= budget) return stack_of(design);
    }
    return std::nullopt;
  }

 private:
  static constexpr std::size_t kImpossible = std::numeric_limits<std::size_t>::max();

  struct Design {
    int thickness;
    Pair densities;
    Pair tolerance;  ///< the voxels by which a ray may leave its tile's slope, from one layer to the next
  };

  /// Slopes about `middle`, in tiles that hold the hull and all the samples of their rays.
  Shears shears_of(int side, int count, double middle, double step, double density) const {
    Shears shears{count, 0, as_drift(step), static_cast<int>(density), 0, 0};
    shears.first = as_drift(middle) - static_cast<float>(count - 1) / 2 * shears.step;
    const int margin =
        static_cast<int>(density * shears.spread() + 2 * std::abs(shears.first) + shears.step) + 3;
    const auto low = static_cast<int>(plain_.hull.low[across_[side]]),
               high = static_cast<int>(plain_.hull.high[across_[side]]);
    shears.offset = margin - low * shears.density;
    shears.size = (high - low) * shears.density + 1 + 2 * margin;
    return shears;
  }

  /// How far a ray's slopes may be from those of a tile, which is built for this alone.
  Pair tolerance_at(const Pair& slopes, const kernels::Layering& layering, const Pair& densities) const {
    constexpr double kFarthest = 3;  // voxels from layer to layer
    const Pair texels = layering.thickness * densities, step = 2.1 * kFarthest * densities;
    const ShearedStack stack{layering, shears_of(0, 1, slopes[0] * texels[0], step[0], densities[0]),
                             shears_of(1, 1, slopes[1] * texels[1], step[1], densities[1]), 0};
    if (!ShearedStacks::bytes_of(queue_, stack, channels_)) return Pair::Zero();
    ShearedStacks tile = ShearedStacks::for_probes();
    tile.add(queue_, plain_, channels_, axis_, stack);
    return shear_tolerance(
        queue_, plain_, channels_, quality_, axis_, Pair(stack.u.first, stack.v.first) / texels,
        kFarthest / layering.thickness, render_, [&](const auto& table, const auto& rays, float* images) {
          tile.render(queue_, table, channels_, rays, kernels::MarchOutputs<float>{images, nullptr, nullptr});
        });
  }

  Design probed(int thickness, const Pair& densities) const {
    const kernels::Layering layering = kernels::Layering::of(plain_.size[axis_], thickness);
    // Edges that lie along the axes are worst in the square tile and its neighbours, and plane stepping in
    // the steepest tiles.
    Pair tolerance = tolerance_at(Pair::Zero(), layering, densities);
    const Pair step = 2 * tolerance;
    for (const Pair& slopes : {step, Pair(step * Pair(2, 1)), Pair(steepest_ * Pair(0.47, 0.43)),
                               Pair(steepest_ * Pair(0.83, 0.79))}) {
      if ((tolerance > 0).all())
        tolerance = tolerance.min(tolerance_at(slopes.min(steepest_), layering, densities));
    }
    return {thickness, densities, tolerance * thickness};
  }

  ShearedStack stack_of(const Design& design) const {
    const Pair reach = steepest_ * design.thickness;
    // An odd count, so that one slope is square to the layers.
    const Pair counts = 2 * (reach / (2 * design.tolerance) - 0.5).ceil() + 1;
    const Pair steps = 2 * reach / counts * design.densities;
    const auto along = [&](int side) {
      return shears_of(side, static_cast<int>(counts[side]), 0.0, steps[side], design.densities[side]);
    };
    return {kernels::Layering::of(plain_.size[axis_], design.thickness), along(0), along(1), 0};
  }

  std::size_t bytes_of(const Design& design) const {
    if (!(design.tolerance > 1e-3).all() ||
        spot_error(design.tolerance / design.thickness, design.thickness) > 1)
      return kImpossible;
    return ShearedStacks::bytes_of(queue_, stack_of(design), channels_).value_or(kImpossible);
  }

  /// What StackWalk asks of a thick layer, for the small metal that probes miss.
  double spot_error(const Pair& off_slope, int thickness) const {
    return plain_.for_layers.squared(probe_ray(plain_, axis_, off_slope), kWidestField) *
           off_slope.maxCoeff() * std::pow(thickness, 4);
  }

  const Queue& queue_;
  const kernels::StackTable& plain_;
  int channels_;
  Quality quality_;
  int axis_;
  const RenderStacks& render_;
  std::array<int, 2> across_;
  Pair spacing_, steepest_;
};

}  // namespace

ShearedStacks shear(const Queue& queue, const kernels::StackTable& plain, int channels, const Grid& grid,
                    Quality quality, std::size_t budget, const RenderStacks& render) {
  // Few views look along the patient, so that axis has only what the others leave.
  int lengthwise = 0;
  grid.world_from_index().topLeftCorner<3, 3>().colwise().normalized().row(2).cwiseAbs().maxCoeff(
      &lengthwise);
  std::vector<int> axes{(lengthwise + 1) % 3, (lengthwise + 2) % 3, lengthwise};
  std::erase_if(axes, [&](int axis) { return is_coarse(grid, axis); });
  ShearedStacks stacks;
  for (auto sharing = std::ssize(axes) - std::ranges::count(axes, lengthwise); const int axis : axes) {
    const ShearPlanner planner(queue, plain, channels, grid, quality, axis, render);
    if (const auto stack = planner.plan((budget - stacks.bytes()) / std::max<std::ptrdiff_t>(1, sharing--)))
      stacks.add(queue, plain, channels, axis, *stack);
  }
  return stacks;
}

}  // namespace drrkit
