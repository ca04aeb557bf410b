// A prepared volume: stacks of layers across each axis, and how a ray chooses among them.
#pragma once

#include "renderer/projector/finer_steps.cuh"
#include "renderer/projector/hull.cuh"
#include "renderer/projector/output.cuh"
#include "renderer/projector/texel.cuh"

namespace drrkit::kernels {

struct Stack {
  Layering layering;
  /// A ray may use this stack if (du * inverse_du_limit)^2 + (dv * inverse_dv_limit)^2 <= 1.
  float inverse_du_limit, inverse_dv_limit;
  float max_squared_error;    ///< and if StackTable::for_layers gives no more than this
  unsigned long long handle;  ///< a texture on the GPU, an address on the CPU
};

constexpr int kMaxStacks = 5;

/// The stacks across one axis, from thin to thick. The first has every plane, and serves any ray, with finer
/// steps if need be.
struct AxisStacks {
  int count;
  Stack stacks[kMaxStacks];
};

struct StackTable {
  AxisStacks axes[3];
  Vec3<int> size;
  int swaps;                 ///< as for along_main_axis
  bool needs_exact_weights;  ///< the volume is too sharp for a texture unit's eight bits
  Hull hull;
  SteppingError for_steps;   ///< it decides the steps through the first stack
  SteppingError for_layers;  ///< the part of it that the stacks' own limits do not allow for
  /// A ray that ends within the volume may hold little but one sharp edge. In this many of the narrowest
  /// field classes it takes the finest steps.
  int sharp_field_classes;
  float scales[kMaxChannels];  ///< from texels to the output's unit
  float min_value;  ///< 0 if no voxel is negative, which undoes the ringing of thick layers; else NaN

  DRRKIT_SHARED bool is_swapped(int axis) const { return ((swaps >> axis) & 1) != 0; }
  /// Only the last axis has a stack, and all rays read that.
  DRRKIT_SHARED bool has_only_slices() const { return axes[0].count == 0; }
};

/// A ray, the thickest stack that serves it, and its samples there. It depends on nothing but the ray and
/// its view's field class, so a pixel has the same bits in any batch.
struct StackWalk {
  AxisRay<float> ray;
  int level = 0;  ///< which of its axis's stacks
  int steps;      ///< for each plane; more than 1 only in the first stack
  Walk<float> walk;

  DRRKIT_SHARED StackWalk(const StackTable& table, const Ray<float>& given, int field, bool is_valid)
      : ray(along_main_axis(given, table.swaps)), steps(steps_for(table.for_steps.squared(ray, field))) {
    walk = walk_planes(ray, table.hull.span(ray, 0), table.size[ray.axis]);
    if (walk.is_cut && field < table.sharp_field_classes) steps = kMaxSteps;
    if (steps > 1) {
      // A step between two planes samples both.
      const Interval<float> places = table.hull.span(ray, 1);
      const float reach = places.low <= places.high ? 1 : 0;
      walk = walk_planes(ray, {places.low - reach, places.high + reach}, table.size[ray.axis]);
    }
    if (!is_valid) walk.last = -1;
    if (walk.is_cut || walk.last < walk.first || steps > 1) return;
    const AxisStacks& axis = table.axes[ray.axis];
    // That error is taken as linear in the slope, for rays along a thin part. Its true power is 1.5.
    const float squared_error = table.for_layers.squared(ray, field) * at_least(abs(ray.du), abs(ray.dv));
    DRRKIT_UNROLL(1)
    for (int s = 1; s < axis.count; ++s) {
      const Stack& stack = axis.stacks[s];
      const float u = ray.du * stack.inverse_du_limit, v = ray.dv * stack.inverse_dv_limit;
      if (mad(u, u, v * v) <= 1 && squared_error <= stack.max_squared_error) level = s;
    }
    if (level == 0) return;
    const Layering& layering = axis.stacks[level].layering;
    walk = walk_layers(ray, table.hull.span(ray, layering.reach()), layering.layers, layering.origin,
                       static_cast<float>(layering.thickness));
  }
};

}  // namespace drrkit::kernels
