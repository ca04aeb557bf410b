// A smooth estimate from a tally. Each part is split into bands by the "a trous" wavelet transform, and a
// band is kept as far as it stands out from the tally's own noise. So few photons give a smooth image, and
// many give the tally itself, with a pencil beam's sharp peak. All tasks but the last are for each (x, y,
// view * parts + part).
#pragma once

#include "renderer/scatter/tally.cuh"

namespace drrkit::kernels {

constexpr int kBands = 5;

/// One part of one view. Level n is smoothed by the first n steps.
struct Wavelets {
  float values[kBands + 1][TallyGrid::kCells];
  float variances[kBands + 1][TallyGrid::kCells];  ///< of a cell of the tally, averaged likewise
  float estimate[TallyGrid::kCells];
};

/// The mean of `value(cell)` over 5x5 cells that are `step` apart, with the weights of a cubic B-spline.
template <typename Value>
DRRKIT_SHARED float spline_mean(int x, int y, int step, const Value& value) {
  constexpr int kSide = TallyGrid::kSide;
  const auto mirrored = [](int n) { return n < 0 ? -1 - n : n >= kSide ? 2 * kSide - 1 - n : n; };
  const auto weight = [](int n) { return n == 0 ? 0.375F : n * n == 1 ? 0.25F : 0.0625F; };
  float sum = 0;
  for (int down = -2; down <= 2; ++down) {
    for (int across = -2; across <= 2; ++across)
      sum = mad(weight(down) * weight(across),
                value(mirrored(y + down * step) * kSide + mirrored(x + across * step)), sum);
  }
  return sum;
}

/// Fills level 0, relative to the open beam.
template <typename T>
struct NormaliseTally {
  DRRKIT_TASK();
  const MediumView* media;
  const Tally* tallies;
  ImageBatch size;
  int first_view;
  Varying<T> grid_factor;
  float per_history;
  Wavelets* wavelets;

  DRRKIT_SHARED void operator()(int x, int y, int image) const {
    const MediumView& medium = media[image / kScatterParts];
    const Tally& tally = tallies[image / kScatterParts];
    const Tally::Box box = tally.box(size);
    const float cell_mm = TallyGrid(medium, size).cell_mm,
                pixel_area = abs(cross(medium.camera_from_pixel.x, medium.camera_from_pixel.y).z);
    const float factor = static_cast<float>(grid_factor(first_view + image / kScatterParts)) * per_history;
    const float scale = factor * box.width * box.height * pixel_area / (cell_mm * cell_mm);
    const int part = image % kScatterParts, cell = y * TallyGrid::kSide + x;
    wavelets[image].values[0][cell] = scale * Tally::kUnit * tally.weights[part][cell].get<float>();
    wavelets[image].variances[0][cell] =
        scale * scale * Tally::kUnit * tally.squares[part][cell].get<float>();
  }
};

struct SmoothLevel {
  DRRKIT_TASK();
  Wavelets* wavelets;
  int level;  ///< the one that it reads

  DRRKIT_SHARED void operator()(int x, int y, int image) const {
    Wavelets& own = wavelets[image];
    const int cell = y * TallyGrid::kSide + x;
    own.values[level + 1][cell] =
        spline_mean(x, y, 1 << level, [&](int other) { return own.values[level][other]; });
    own.variances[level + 1][cell] =
        spline_mean(x, y, 1 << level, [&](int other) { return own.variances[level][other]; });
  }
};

struct ShrinkBands {
  DRRKIT_TASK();
  Wavelets* wavelets;

  DRRKIT_SHARED void operator()(int x, int y, int image) const {
    // Each band's variance, for white noise of variance 1.
    constexpr float kNoise[kBands] = {0.793F, 0.0403F, 0.00731F, 0.0017F, 0.000417F};
    // Noise alone seldom has this many times its mean power in a neighbourhood.
    constexpr float kSignificance = 2.5F;
    Wavelets& own = wavelets[image];
    const int cell = y * TallyGrid::kSide + x;
    float sum = own.values[kBands][cell];
    DRRKIT_UNROLL(5)
    for (int level = 0; level < kBands; ++level) {
      const auto band = [&](int at) { return own.values[level][at] - own.values[level + 1][at]; };
      const float power = spline_mean(x, y, 1 << level, [&](int other) { return band(other) * band(other); });
      const float noise = kSignificance * kNoise[level] * own.variances[level + 1][cell];
      if (power > noise) sum += (1 - noise / power) * band(cell);
    }
    own.estimate[cell] = larger(0.0F, sum);
  }
};

/// For each (column, row, view from the first).
template <typename T>
struct ResampleScatter {
  DRRKIT_TASK();
  const MediumView* media;
  const Wavelets* wavelets;
  ImageBatch size;
  int first_view;
  T* scatter;  ///< [view, row, column]
  T* parts;    ///< [view, part, row, column], or null

  DRRKIT_SHARED void operator()(int column, int row, int local) const {
    const MediumView& medium = media[local];
    const Vec3<float> pixel{static_cast<float>(2 * column + 1 - size.width) / 2,
                            static_cast<float>(2 * row + 1 - size.height) / 2, 1};
    const Vec3<float> place = TallyGrid(medium, size).place_of(medium.camera_from_pixel * pixel);
    const float x = clamp(place.x - 0.5F, 0.0F, TallyGrid::kSide - 1.001F),
                y = clamp(place.y - 0.5F, 0.0F, TallyGrid::kSide - 1.001F);
    const int i = static_cast<int>(x), j = static_cast<int>(y), view = first_view + local;
    float sum = 0;
    for (int part = 0; part < kScatterParts; ++part) {
      const float* near = wavelets[local * kScatterParts + part].estimate + (j * TallyGrid::kSide + i);
      const float* far = near + TallyGrid::kSide;
      const float value =
          interpolate(near[0], near[1], far[0], far[1], x - static_cast<float>(i), y - static_cast<float>(j))
              .value;
      if (parts != nullptr) parts[size.offset(column, row, Index{view} * kScatterParts + part)] = value;
      sum += value;
    }
    scatter[size.offset(column, row, view)] = sum;
  }
};

}  // namespace drrkit::kernels
