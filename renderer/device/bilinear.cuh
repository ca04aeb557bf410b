// Linear and bilinear interpolation.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

/// The weight of linear interpolation at distance `x`, and its integral up to there.
template <typename T>
DRRKIT_SHARED T tent(T x) {
  return positive_part(1 - abs(x));
}
template <typename T>
DRRKIT_SHARED T tent_integral(T x) {
  const T half_square = tent(x) * tent(x) / 2;
  return x < 0 ? half_square : 1 - half_square;
}

/// The lower of the two texels about `x`, from -1 to size - 1, and how far `x` is beyond it.
template <typename T>
struct Cell {
  int index;
  T fraction;

  DRRKIT_SHARED Cell(T x, int size) {
    x = clamp(x, T(-1), static_cast<T>(size));
    index = smaller(static_cast<int>(x + 1), size) - 1;
    fraction = x - static_cast<T>(index);
  }
};

/// The same cell, for an `x` that is known to be within the texels.
template <typename T>
struct InnerCell {
  int index;
  T fraction;

  DRRKIT_SHARED explicit InnerCell(T x) {
#ifdef __CUDACC_RTC__
    if constexpr (sizeof(T) == 4) {
      // Adding 2^23 leaves the whole number in the low bits, at four times the rate of a conversion.
      const float shifted = __fadd_rd(x + 1, 0x1p23F);
      index = static_cast<int>(bits_of(shifted) - bits_of(0x1p23F + 1));
      fraction = x - (shifted - (0x1p23F + 1));
      return;
    }
#endif
    index = static_cast<int>(x + 1) - 1;
    fraction = x - static_cast<T>(index);
  }
};

/// A bilinear sample, and its slopes along u and v.
template <typename T>
struct Sample {
  T value, by_u, by_v;

  DRRKIT_SHARED Sample operator*(T s) const { return {s * value, s * by_u, s * by_v}; }
};

/// `f01` is the texel one step along u from `f00`, and `f10` one step along v.
template <typename T>
DRRKIT_SHARED Sample<T> interpolate(T f00, T f01, T f10, T f11, T u, T v) {
  const T near_slope = f01 - f00;
  const T far_slope = f11 - f10;
  const T near = mad(u, near_slope, f00);
  const T by_v = mad(u, far_slope, f10) - near;
  return {mad(v, by_v, near), mad(v, far_slope - near_slope, near_slope), by_v};
}

}  // namespace drrkit::kernels
