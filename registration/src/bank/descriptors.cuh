// What the bank compares: a tile's gradients, less their local mean and over their local size. The sum of two
// such tiles' products is about the sum of their local correlations.
#pragma once

#include "registration/src/bank/fourier.cuh"
#include "registration/src/features.cuh"

namespace drrkit::kernels {

/// For each (column, row, template): the X-ray as a camera at its source sees it.
struct ResampleXray {
  DRRKIT_TASK();
  int width, height;
  const float *xray, *xray_weights;
  const Mat3<float>* xray_from_tile;  ///< [template]: homographies
  float *values, *weights;            ///< [template, row, column]

  DRRKIT_SHARED void operator()(int column, int row, int tile) const {
    const Vec3<float> seen =
        xray_from_tile[tile] * Vec3<float>{static_cast<float>(column), static_cast<float>(row), 1};
    const float x = seen.x / seen.z, y = seen.y / seen.z;
    const Index at = static_cast<Index>(tile) * kTilePixels + static_cast<Index>(row) * kTileSide + column;
    values[at] = weights[at] = 0;
    if (!(seen.z > 0 && x >= 0 && y >= 0 && x < static_cast<float>(width - 1) &&
          y < static_cast<float>(height - 1)))
      return;
    const float right = x - floor(x), down = y - floor(y);
    const int corner = static_cast<int>(y) * width + static_cast<int>(x);
    const auto sample = [&](const float* plane) {
      const float* p = plane + corner;
      return (1 - down) * mad(right, p[1] - p[0], p[0]) +
             down * mad(right, p[width + 1] - p[width], p[width]);
    };
    values[at] = sample(xray);
    weights[at] = sample(xray_weights);
  }
};

/// For each (column, row, tile): the gradient of the sum of some images, as (x, y, weight).
struct FindGradients {
  DRRKIT_TASK();
  /// A pixel that is less unmasked than this would have the mask's edge for a gradient.
  static constexpr float kLeastWeight = 0.5F;

  int tiles, summands;
  const float* images;   ///< [summand, tile, row, column]
  const float* weights;  ///< [tile, row, column], or null
  Vec3<float>* gradients;

  DRRKIT_SHARED void operator()(int column, int row, int tile) const {
    const Neighbours around(column, row, kTileSide, kTileSide);
    const Index first = static_cast<Index>(tile) * kTilePixels;
    Vec3<float> sum{0, 0, 1};
    for (int n = 0; n < summands; ++n) {
      float own[2];
      around.filter(images + static_cast<Index>(n) * tiles * kTilePixels + first, 2, own);
      sum = sum + Vec3<float>{own[0], own[1], 0};
    }
    for (int n = 0; n < 9 && weights != nullptr; ++n) {
      if (weights[first + around.rows[n / 3] + around.columns[n % 3]] < kLeastWeight) sum = {0, 0, 0};
    }
    gradients[first + around.rows[1] + column] = sum;
  }
};

/// For each (column, row, tile).
struct NormaliseGradients {
  DRRKIT_TASK();
  static constexpr int kRadius = 2;

  const Vec3<float>* gradients;
  float floor;         ///< a variance below which a place counts as flat
  bool is_paired;      ///< two tiles make one complex one, and else the imaginary parts are zero
  float* descriptors;  ///< [tile or pair, channel, complex tile]

  DRRKIT_SHARED void operator()(int column, int row, int tile) const {
    const Vec3<float>* own = gradients + static_cast<Index>(tile) * kTilePixels;
    Vec3<float> sum{0, 0, 1e-6F};
    float squares = 0;
    for (int y = larger(row - kRadius, 0); y <= smaller(row + kRadius, kTileSide - 1); ++y) {
      for (int x = larger(column - kRadius, 0); x <= smaller(column + kRadius, kTileSide - 1); ++x) {
        const Vec3<float> each = own[y * kTileSide + x];
        sum = sum + each;
        squares += each.x * each.x + each.y * each.y;
      }
    }
    const int pixel = row * kTileSide + column;
    const Vec3<float> mean = sum * (1 / sum.z), centred = own[pixel] - mean;
    const float scale =
        own[pixel].z / sqrt(larger(squares / sum.z - mean.x * mean.x - mean.y * mean.y, 0.0F) + floor);
    const Index part = is_paired ? tile % 2 : 0, complex = is_paired ? tile / 2 : tile;
    for (int c = 0; c < 2; ++c) {
      float* out = descriptors + (2 * complex + c) * kTileFloats + part * kTilePixels + pixel;
      out[0] = centred[c] * scale;
      if (!is_paired) out[kTilePixels] = 0;
    }
  }
};

/// For each row of each view: adds up the squares of its descriptors.
struct SumEnergies {
  DRRKIT_TASK();
  const float* descriptors;
  FixedPointSum* energies;  ///< [view]

  DRRKIT_SHARED void operator()(Index item) const {
    const float* row = descriptors + item / kTileSide * 2 * kTileFloats + item % kTileSide * kTileSide;
    float sum = 0;
    for (int n = 0; n < kTileSide; ++n) sum += row[n] * row[n] + row[kTileFloats + n] * row[kTileFloats + n];
    energies[item / kTileSide].add(FixedPointSum::of(sum));
  }
};

}  // namespace drrkit::kernels
