// One posture's parameters, and the gradient by them.
//
// Each part of the model is a map from the deformed patient towards the CT. It has `forward(x)`, and
// `backward(x, by_result, gradient)`, which adds to the gradient and returns that by `x`.
#pragma once

#include "renderer/displacement/displacement.cuh"

namespace drrkit::kernels {

/// Where each begins. A bone has a rotation in degrees, and then a translation.
enum PostureParameter { kWarp, kWarpScale, kStretch, kBreathing = kStretch + 3, kFirstBone };
constexpr int kBoneParameters = 6;

template <typename T>
DRRKIT_SHARED Vec3<T> three_at(const T* values) {
  return {values[0], values[1], values[2]};
}

/// The sums of some consecutive parameters. It drops the others' terms.
template <typename T>
struct ParameterGradient {
  static constexpr int kCount = 48;
  T* sums;
  int first;

  DRRKIT_SHARED void add(int parameter, T term) const {
    if (parameter >= first && parameter < first + kCount) sums[parameter - first] += term;
  }
  DRRKIT_SHARED void add(int parameter, const Vec3<T>& terms) const {
    for (int a = 0; a < 3; ++a) add(parameter + a, terms[a]);
  }
};

/// From 0 to 1 as `x` goes from 0 to 1, and level at both ends.
template <typename T>
DRRKIT_SHARED T smoothstep(T x, T& slope) {
  x = clamp(x, T(0), T(1));
  slope = 6 * x * (1 - x);
  return x * x * (3 - 2 * x);
}

/// The model's grid, whose axes are the world's.
struct ModelGrid {
  Vec3<int> size;
  Vec3<double> origin;
  double spacing;

  DRRKIT_SHARED int node_count() const { return size.x * size.y * size.z; }
  template <typename T>
  DRRKIT_SHARED Vec3<T> node(int number) const {
    return mad(Vec3<int>{number % size.x, number / size.x % size.y, number / size.x / size.y}.as<T>(),
               static_cast<T>(spacing), origin.as<T>());
  }
  /// A map's value at a point of the world, and its gradient there. It may have fewer slices than the grid.
  template <typename T>
  DRRKIT_INLINE T sample(const float* map, int slices, const Vec3<T>& point, Vec3<T>& gradient) const {
    const T per_mm = 1 / static_cast<T>(spacing);
    const T value =
        NodeCell<T>({size.x, size.y, slices}, (point - origin.as<T>()) * per_mm).sample(map, gradient);
    gradient = gradient * per_mm;
    return value;
  }
};

}  // namespace drrkit::kernels
