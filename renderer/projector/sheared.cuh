// Sheared stacks. A layer may be thick only for rays that cross it squarely, so here each of many slopes has
// layers of its own, summed along that slope, and a ray takes those of the nearest.
#pragma once

#include "renderer/projector/stacks.cuh"

namespace drrkit::kernels {

constexpr int kWidestField = kFieldClasses - 1;

/// The slopes along u or along v. Each is given as its drift: the texels that it moves from layer to layer.
struct Shears {
  /// Drifts are multiples of this, so that their products with a layer's number are exact.
  static constexpr float kFinestDrift = 1.0F / 256;

  int count;
  float first, step;
  int density;  ///< texels for each voxel
  int offset;   ///< the texel of voxel 0
  int size;     ///< of one slope's tile, in texels

  DRRKIT_SHARED float drift(int slope) const { return mad(static_cast<float>(slope), step, first); }
  /// -1 or `count` if none is near.
  DRRKIT_SHARED int nearest(float wanted) const {
    const float place = mad(wanted - first, quick_inverse(step), 1.5F);
    return static_cast<int>(at_most(static_cast<float>(count + 1), at_least(0.0F, place))) - 1;
  }
  /// How far a ray may pass a voxel, in voxels, and still find some of it: by the interpolation of the
  /// plane, of its shift and of the layer, and by the part of its slope that the nearest one lacks.
  DRRKIT_SHARED float spread() const {
    return mad(3 + step, quick_inverse(static_cast<float>(density)), 1.0F);
  }
};

/// The texels of all layers lie on the same sheared lines, so that a plane is shifted once for the four
/// layers that share it. This is how many whole texels a line has moved in a layer's tile.
DRRKIT_SHARED float whole_drift(float layer, float drift) {
  return mad(layer, drift, kRoundToWhole) - kRoundToWhole;
}

/// A tile for each pair of slopes across one axis. A GPU has them side by side in one layered texture.
struct ShearedStack {
  static constexpr int kThickest = 32;

  Layering layering;
  Shears u, v;                ///< with a count of 0 where the axis has no such stack
  unsigned long long handle;  ///< as a Stack's
};

struct ShearedTable {
  ShearedStack axes[3];
  bool serves_any_view;  ///< as for its own probes
};

/// The four texels from `first` on, and their weights, that give a plane's value on the sheared line 0.
struct CubicTaps {
  static constexpr int kCount = 4;
  int first;
  float weights[kCount];

  DRRKIT_SHARED CubicTaps(const Layering& layering, int plane, float drift) {
    const float shift =
        drift * (static_cast<float>(plane) - layering.origin) / static_cast<float>(layering.thickness);
    first = static_cast<int>(floor(shift)) - 1;
    for (int n = 0; n < kCount; ++n) weights[n] = catmull_rom(abs(shift - static_cast<float>(first + n)));
  }
};

/// The sheared lines that meet a slope's tile in any layer, numbered by their texel in layer 0.
struct ShearedLines {
  int first, count;

  DRRKIT_SHARED ShearedLines(const Shears& shears, int slope, int layers) {
    const auto moved = static_cast<int>(whole_drift(static_cast<float>(layers - 1), shears.drift(slope)));
    first = -larger(0, moved);
    count = shears.size + larger(moved, -moved);
  }
};

/// The planes from one layer up to the next. They are part of the layers from `layer - 1` to `layer + 2`.
DRRKIT_SHARED Interval<int> planes_after(const Layering& layering, int layer, int planes) {
  const auto first = static_cast<int>(ceil(layering.place(layer)));
  return {larger(0, first), smaller(planes, first + layering.thickness) - 1};
}

/// Whether a view may take the sheared stacks. Their probes cover the whole volume, and so speak only for the
/// widest fields. And a nearly parallel beam could have all its rays at the worst place between two slopes.
template <typename View>
DRRKIT_SHARED bool suits_shear(const ShearedTable& sheared, const View& view, const ImageBatch& images,
                               int field) {
  constexpr float kLeastAngle = 0.08F;  // in radians, from corner to corner
  const Vec3<float> first = view.ray(0, 0).direction,
                    last = view.ray(images.width - 1, images.height - 1).direction;
  const float cosine = dot(first, last);
  const bool diverges =
      cosine * abs(cosine) < (1 - kLeastAngle * kLeastAngle) * dot(first, first) * dot(last, last);
  return view.is_valid() && (sheared.serves_any_view || (field == kWidestField && diverges));
}

/// A ray's samples in the tile of its nearest slopes, without their whole_drift. Like a StackWalk, it depends
/// on nothing but the ray and its view.
struct ShearedWalk {
  /// The share of the squared bound that one sample for each plane may take. The stack has the rest.
  static constexpr float kSteppingShare = 0.45F;
  static constexpr float kGrazing = 1.2F;  ///< voxels from layer to layer

  bool is_served = false;
  int u_slope = 0, v_slope = 0;
  Walk<float> walk{0, -1, 0, 0, 0, 0, 0, 1, false};

  DRRKIT_SHARED ShearedWalk(const StackTable& table, const ShearedStack& stack, const AxisRay<float>& ray,
                            int field, bool suits) {
    const auto& [layering, u, v, handle] = stack;
    if (!suits || u.count == 0) return;
    const auto thickness = static_cast<float>(layering.thickness);
    const auto u_density = static_cast<float>(u.density), v_density = static_cast<float>(v.density);
    u_slope = u.nearest(ray.du * thickness * u_density);
    v_slope = v.nearest(ray.dv * thickness * v_density);
    const Interval<float> span =
        table.hull.span_within(ray, ray.to_index_order(0.01F, u.spread(), v.spread()));
    const bool hits = span.low <= span.high;
    const bool is_cut = hits && (ray.low() > span.low - 1 || ray.high() < span.high + 1);
    // A scan ends in flat faces, which are its sharpest edges. A ray that grazes one sees it in many layers.
    const auto grazes = [&](int axis, float start, float slope) {
      const float first = mad(span.low, slope, start), last = mad(span.high, slope, start);
      return abs(slope) * thickness < kGrazing && (at_most(first, last) < table.hull.low[axis] + 1 ||
                                                   at_least(first, last) > table.hull.high[axis] - 1);
    };
    if (hits && (grazes(ray.u_axis, ray.u, ray.du) || grazes(ray.v_axis, ray.v, ray.dv))) return;
    is_served = u_slope >= 0 && u_slope < u.count && v_slope >= 0 && v_slope < v.count && !is_cut &&
                table.for_steps.squared(ray, field) <= kSteppingShare;
    if (!is_served || !hits) return;
    const auto reach = static_cast<float>(layering.reach());
    walk =
        walk_layers(ray, {span.low - reach, span.high + reach}, layering.layers, layering.origin, thickness);
    walk.u = mad(walk.u, u_density, static_cast<float>(u.offset));
    walk.v = mad(walk.v, v_density, static_cast<float>(v.offset));
    walk.du = mad(walk.du, u_density, -u.drift(u_slope));
    walk.dv = mad(walk.dv, v_density, -v.drift(v_slope));
  }
};

}  // namespace drrkit::kernels
