// Correlation of square tiles by Fourier's transform. NVRTC can link no FFT library, and tiles of one small
// size need little of one. A tile is complex: a plane of real parts, and then one of imaginary parts.
#pragma once

#include "renderer/device/fixed_point.cuh"

namespace drrkit::kernels {

constexpr int kTileSide = 64;
constexpr int kTilePixels = kTileSide * kTileSide;
constexpr int kTileFloats = 2 * kTilePixels;
constexpr int kCpuLanes = 4;

// One item transforms a line on a GPU, and on the CPU as many as a vector holds.
#ifdef __CUDACC_RTC__
using Lanes = float;
constexpr int kLanes = 1;
DRRKIT_SHARED Lanes load_lanes(const float* first, int) {
  return *first;
}
DRRKIT_SHARED float lane_of(Lanes values, int) {
  return values;
}
#else
using Lanes = float __attribute__((vector_size(kCpuLanes * sizeof(float))));
constexpr int kLanes = kCpuLanes;
inline Lanes load_lanes(const float* first, Index stride) {
  return Lanes{first[0], first[stride], first[2 * stride], first[3 * stride]};
}
inline float lane_of(Lanes values, int lane) {
  return values[lane];
}
#endif

struct ComplexLanes {
  Lanes re, im;

  static DRRKIT_SHARED ComplexLanes load(const float* first, int stride) {
    return {load_lanes(first, stride), load_lanes(first + kTilePixels, stride)};
  }
  DRRKIT_SHARED void store(float* first) const {
    *reinterpret_cast<Lanes*>(first) = re;
    *reinterpret_cast<Lanes*>(first + kTilePixels) = im;
  }
  DRRKIT_SHARED ComplexLanes operator+(const ComplexLanes& z) const { return {re + z.re, im + z.im}; }
  DRRKIT_SHARED ComplexLanes operator-(const ComplexLanes& z) const { return {re - z.re, im - z.im}; }
  DRRKIT_SHARED ComplexLanes times_conjugate_of(const ComplexLanes& z) const {
    return {mad(re, z.re, im * z.im), mad(im, z.re, -re * z.im)};
  }
};

using Line = ComplexLanes[kTileSide];

/// The sum over n of x[n] exp(+2 pi i k n / 64), by radix 4 with decimation in time.
struct LineTransform {
  float cosines[kTileSide];  ///< of 2 pi n / 64

  /// Where x[n] stands in a line before the transform.
  static DRRKIT_SHARED int slot(int n) { return (n & 3) << 4 | (n & 12) | n >> 4; }

  DRRKIT_INLINE ComplexLanes turned(const ComplexLanes& z, int step) const {
    if (step == 0) return z;
    const float cosine = cosines[step], sine = cosines[(step + kTileSide * 3 / 4) % kTileSide];
    return {z.re * cosine - z.im * sine, z.re * sine + z.im * cosine};
  }

  template <int kQuarter>
  DRRKIT_INLINE void combine(Line& x) const {
    DRRKIT_UNROLL(16)
    for (int n = 0; n < kTileSide / 4; ++n) {
      const int at = n / kQuarter * 4 * kQuarter + n % kQuarter,
                step = n % kQuarter * (kTileSide / 4 / kQuarter);
      const ComplexLanes a = x[at], b = turned(x[at + kQuarter], step),
                         c = turned(x[at + 2 * kQuarter], 2 * step),
                         d = turned(x[at + 3 * kQuarter], 3 * step);
      const ComplexLanes even = a + c, odd = b + d, rest = a - c, quarter{d.im - b.im, b.re - d.re};
      x[at] = even + odd;
      x[at + kQuarter] = rest + quarter;
      x[at + 2 * kQuarter] = even - odd;
      x[at + 3 * kQuarter] = rest - quarter;
    }
  }

  DRRKIT_SHARED void operator()(Line& x) const {
    combine<1>(x);
    combine<4>(x);
    combine<16>(x);
  }

  /// Of the rows of a tile that an item takes.
  DRRKIT_SHARED void of_rows(const float* tile, int item, Line& x) const {
    const float* row = tile + static_cast<Index>(item) * kLanes * kTileSide;
    DRRKIT_UNROLL(64)
    for (int n = 0; n < kTileSide; ++n) x[slot(n)] = ComplexLanes::load(row + n, kTileSide);
    (*this)(x);
  }
};

DRRKIT_SHARED void store_columns(const Line& x, int item, float* tile) {
  DRRKIT_UNROLL(64)
  for (Index n = 0; n < kTileSide; ++n) x[n].store(tile + n * kTileSide + static_cast<Index>(item) * kLanes);
}

/// For each (item, tile, 0): transforms rows, and writes them as columns. Twice over, that is the 2D
/// transform.
struct TransformRows {
  DRRKIT_TASK();
  LineTransform transform;
  const float* tiles;
  float* transposed;

  DRRKIT_SHARED void operator()(int item, Index tile, int) const {
    Line x;
    transform.of_rows(tiles + tile * kTileFloats, item, x);
    store_columns(x, item, transposed + tile * kTileFloats);
  }
};

/// For each (item, view, pair): multiplies the spectra of a bank's view and of two templates, adds up their
/// two channels, and transforms the columns. With the rows transformed too, the real part at each shift is
/// the first template's correlation with the view, and the imaginary part the second's.
struct MultiplySpectra {
  DRRKIT_TASK();
  LineTransform transform;
  int views;
  const float* view_spectra;  ///< [view, channel, tile]
  const float* pair_spectra;  ///< [pair, channel, tile]: of the first template plus i times the second
  float* products;            ///< [pair, view, tile]

  DRRKIT_SHARED void operator()(int item, Index view, Index pair) const {
    const Index column = static_cast<Index>(item) * kLanes;
    const float *a = pair_spectra + pair * 2 * kTileFloats + column,
                *b = view_spectra + view * 2 * kTileFloats + column;
    Line x;
    DRRKIT_UNROLL(64)
    for (int n = 0; n < kTileSide; ++n) {
      const int first = n * kTileSide, second = first + kTileFloats;
      x[LineTransform::slot(n)] =
          ComplexLanes::load(a + first, 1).times_conjugate_of(ComplexLanes::load(b + first, 1)) +
          ComplexLanes::load(a + second, 1).times_conjugate_of(ComplexLanes::load(b + second, 1));
    }
    transform(x);
    store_columns(x, item, products + (pair * views + view) * kTileFloats);
  }
};

/// For each (item, view, pair): transforms the products' rows, and keeps the highest correlation of each view
/// with each group of templates.
struct FindPeaks {
  DRRKIT_TASK();
  LineTransform transform;
  int views, first_pair, pairs_in_group, groups;
  const float* products;
  /// [view, group]: the bits of the correlation, and below them 32 of (template, row, column).
  FixedPointSum* peaks;

  DRRKIT_SHARED void operator()(int item, Index view, int pair) const {
    Line x;
    transform.of_rows(products + (static_cast<Index>(pair) * views + view) * kTileFloats, item, x);
    Lanes top{}, place{};
    DRRKIT_UNROLL(64)
    for (int n = 0; n < kTileSide; ++n) {
      place = x[n].re > top ? Lanes{} + static_cast<float>(n) : place;
      top = x[n].re > top ? x[n].re : top;
      place = x[n].im > top ? Lanes{} + static_cast<float>(kTilePixels + n) : place;
      top = x[n].im > top ? x[n].im : top;
    }
    for (int lane = 0; lane < kLanes; ++lane) {
      const unsigned where = 2U * (first_pair + pair) * kTilePixels + (item * kLanes + lane) * kTileSide +
                             static_cast<unsigned>(lane_of(place, lane));
      peaks[view * groups + (first_pair + pair) / pairs_in_group].maximise(
          static_cast<unsigned long long>(bits_of(lane_of(top, lane))) << 32 | where);
    }
  }
};

}  // namespace drrkit::kernels
