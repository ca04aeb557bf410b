#pragma once

#include "renderer/projector/march.cuh"

namespace drrkit::kernels {

/// A convex bound (an 18-DOP) on the voxels that are not zero: their range along the axes and the faces'
/// diagonals.
struct Hull {
  static constexpr int kDirections = 9;
  float low[kDirections], high[kDirections];

  /// A vector's product with direction `d`: an axis, or the sum or difference of two.
  template <typename T>
  static DRRKIT_SHARED T along(int d, const Vec3<T>& v) {
    if (d < 3) return v[d];
    const T first = d < 7 ? v.x : v.y, second = d < 5 ? v.y : v.z;
    return d % 2 == 1 ? first + second : first - second;
  }

  /// Where a ray's samples may be other than zero, in layers that take in planes up to `reach` away.
  template <typename T>
  DRRKIT_SHARED Interval<T> span(const AxisRay<T>& ray, int reach) const {
    // The hundredth keeps the outermost plane in, whichever way the division rounds.
    return span_within(ray, ray.to_index_order(static_cast<float>(reach) + 0.01F, 1, 1));
  }

  /// Where a ray is within a margin of it, in voxels along each axis.
  template <typename T>
  DRRKIT_SHARED Interval<T> span_within(const AxisRay<T>& ray, const Vec3<T>& margin) const {
    const Vec3<T> start = ray.to_index_order(0, ray.u, ray.v);
    const Vec3<T> slope = ray.to_index_order(1, ray.du, ray.dv);
    Interval<T> span{-1e9F, 1e9F};
    DRRKIT_UNROLL(9)
    for (int d = 0; d < kDirections; ++d) {
      const T m = along(d < 3 || d % 2 == 1 ? d : d - 1, margin);
      span.clip(along(d, start), along(d, slope), low[d] - m, high[d] + m);
    }
    return span;
  }
};

}  // namespace drrkit::kernels
