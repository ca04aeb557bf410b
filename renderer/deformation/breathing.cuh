// Breathing: the diaphragm descends within the rib cage, and the front of the chest rises.
#pragma once

#include "renderer/deformation/parameters.cuh"

namespace drrkit::kernels {

/// In the world's mm. There are none if `inside` is null.
struct Lungs {
  /// One slice of the grid: 1 under the lungs and the heart, and 0 at the ribs and spine.
  const float* inside;
  float apex, height;  ///< the dome of the diaphragm is that far below the apex
  float back, depth;   ///< their front is that far before their back
};

template <typename T>
struct Breathing {
  /// The front's share of the diaphragm's travel.
  static constexpr float kFront = 0.2F;

  const Lungs& lungs;
  const ModelGrid& grid;
  T travel;

  /// 0 at the apex, and 1 at the dome and for half a height below it. One height further, it is 0 again.
  DRRKIT_SHARED T along_body(T z, T& slope) const {
    const T below = (lungs.apex - z) / lungs.height;
    slope = (below > T(0) && below < T(1)       ? -1
             : below > T(1.5) && below < T(2.5) ? 1
                                                : 0) /
            static_cast<T>(lungs.height);
    return clamp(smaller(below, T(2.5) - below), T(0), T(1));
  }
  /// The share of the travel by which `x` moves, and its gradient: along axis 1 with the chest's front, or
  /// along axis 2 with the diaphragm.
  DRRKIT_SHARED T share(int axis, const Vec3<T>& x, Vec3<T>& gradient) const {
    T slope = 0;
    const T along = along_body(x.z, slope), ahead = (lungs.back - x.y) / lungs.depth;
    gradient = {0, ahead > T(0) && ahead < T(1) ? -kFront / lungs.depth : 0, 0};
    const T across =
        axis == 2 ? grid.sample(lungs.inside, 1, x, gradient) : kFront * clamp(ahead, T(0), T(1));
    gradient = {gradient.x * along, gradient.y * along, across * slope};
    return across * along;
  }

  DRRKIT_SHARED Vec3<T> forward(Vec3<T> x) const {
    if (lungs.inside == nullptr) return x;
    Vec3<T> unused;
    x.y += travel * share(1, x, unused);
    x.z += travel * share(2, x, unused);
    return x;
  }

  DRRKIT_SHARED Vec3<T> backward(Vec3<T> x, Vec3<T> by_x, const ParameterGradient<T>& gradient) const {
    if (lungs.inside == nullptr) return by_x;
    Vec3<T> front_slopes, dome_slopes;
    const T front = share(1, x, front_slopes);
    x.y += travel * front;
    gradient.add(kBreathing, by_x.z * share(2, x, dome_slopes));
    by_x = mad(dome_slopes, travel * by_x.z, by_x);
    gradient.add(kBreathing, by_x.y * front);
    return mad(front_slopes, travel * by_x.y, by_x);
  }
};

}  // namespace drrkit::kernels
