// A flexible tool: each view lays its mesh along a path of its own.
#pragma once

#include "renderer/device/arrays.cuh"

namespace drrkit::kernels {

/// A view's numbers are a thickness, and then for each knot a point and a normal.
template <typename T>
struct ToolShape {
  static constexpr int kKnots = 32, kNumbers = 1 + 6 * kKnots;

  Matrices<T> numbers;  ///< [view, number, 0]; with null data, the mesh stays as it is
  float low, length;    ///< the mesh's own extent along z

  DRRKIT_SHARED Vec3<float> three(int view, int first) const {
    return Vec3<T>{numbers.at(view, first, 0), numbers.at(view, first + 1, 0), numbers.at(view, first + 2, 0)}
        .template as<float>();
  }

  /// The path is Catmull and Rom's spline. A vertex goes to the same place in all of its triangles.
  DRRKIT_SHARED Vec3<float> operator()(int view, const Vec3<float>& vertex) const {
    const float place = (vertex.z - low) / length * (kKnots - 1);
    const int knot = clamp(saturated(place), 0, kKnots - 2);
    const float t = place - static_cast<float>(knot);
    const auto point = [&](int n) { return three(view, 1 + 6 * n); };
    const auto slope = [&](int n) {
      const int before = larger(n - 1, 0), after = smaller(n + 1, kKnots - 1);
      return (point(after) - point(before)) * (1 / static_cast<float>(after - before));
    };
    const auto unit = [](const Vec3<float>& v) { return v * (1 / sqrt(dot(v, v))); };
    const Vec3<float> start = point(knot), chord = point(knot + 1) - start, first = slope(knot),
                      last = slope(knot + 1);
    const Vec3<float> square = chord * 3 - first * 2 - last, cube = first + last - chord * 2;
    const Vec3<float> ahead = unit(mad(mad(cube, 1.5F * t, square), 2 * t, first));
    const Vec3<float> across =
        unit(cross(ahead, three(view, 4 + 6 * knot) * (1 - t) + three(view, 10 + 6 * knot) * t));
    return mad(cross(across, ahead) * vertex.x + across * vertex.y,
               static_cast<float>(numbers.at(view, 0, 0)),
               mad(mad(mad(cube, t, square), t, first), t, start));
  }
};

}  // namespace drrkit::kernels
