// A random smooth warp: sine waves, applied one after another. Each is too gentle to fold, and so is the
// whole.
#pragma once

#include "renderer/deformation/parameters.cuh"
#include "renderer/detector/noise.cuh"

namespace drrkit::kernels {

/// For a warp and a scale of 1.
template <typename T>
struct Wave {
  static constexpr int kCount = 24;
  Vec3<T> frequency, amplitude;
  T phase;

  /// Its wavelength is from two scales to four.
  static DRRKIT_SHARED Wave draw(Index seed, int number) {
    constexpr double kPi = 3.141592653589793;
    const Noise first(seed, 0, number, 0), second(seed, 0, number, 1);
    const auto direction = [&](const Noise& noise) {
      const double z = noise.word(0) * 0x1p-31 - 1, angle = noise.word(1) * 0x1p-31 * kPi;
      return Vec3<double>{sqrt(1 - z * z) * cos(angle), sqrt(1 - z * z) * sin(angle), z};
    };
    return {(direction(first) * (kPi / (1 + first.word(2) * 0x1p-32))).template as<T>(),
            (direction(second) * sqrt(2.0 / kCount)).template as<T>(),
            static_cast<T>(second.word(2) * 0x1p-31 * kPi)};
  }
};

template <typename T>
struct Warp {
  const Wave<T>* waves;
  Vec3<T> centre;
  T size, scale;

  DRRKIT_SHARED T angle(int n, const Vec3<T>& x) const { return dot(waves[n].frequency, x - centre) / scale; }
  DRRKIT_SHARED Vec3<T> step(int n, const Vec3<T>& x) const {
    return mad(waves[n].amplitude, size * sin(angle(n, x) + waves[n].phase), x);
  }

  DRRKIT_SHARED Vec3<T> forward(Vec3<T> x) const {
    DRRKIT_UNROLL(1)
    for (int n = 0; n < Wave<T>::kCount && size != 0; ++n) x = step(n, x);
    return x;
  }

  DRRKIT_SHARED Vec3<T> backward(const Vec3<T>& x, Vec3<T> by_x, const ParameterGradient<T>& gradient) const {
    Vec3<T> before[Wave<T>::kCount] = {x};
    DRRKIT_UNROLL(1)
    for (int n = 1; n < Wave<T>::kCount; ++n) before[n] = step(n - 1, before[n - 1]);
    DRRKIT_UNROLL(1)
    for (int n = Wave<T>::kCount - 1; n >= 0; --n) {
      const T at = angle(n, before[n]), by_height = dot(by_x, waves[n].amplitude);
      const T by_angle = by_height * size * cos(at + waves[n].phase);
      gradient.add(kWarp, by_height * sin(at + waves[n].phase));
      gradient.add(kWarpScale, -by_angle * at / scale);
      by_x = mad(waves[n].frequency, by_angle / scale, by_x);
    }
    return by_x;
  }
};

}  // namespace drrkit::kernels
