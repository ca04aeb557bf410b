// From the paths of a pixel's rays through each material to the line integral that a detector sees.
#pragma once

#include "renderer/device/arrays.cuh"

namespace drrkit::kernels {

/// Where one channel is among all that a scene renders. Each part of the scene has a dense block
/// [view, channel, row, column], and these blocks follow one another.
struct Channel {
  int block;     ///< the channels in earlier blocks
  int channels;  ///< in its own block
  int index;     ///< within its block
};

/// Those blocks: what tracing a scene gives, and all that the later stages know of it.
template <typename T>
struct Paths : ImageBatch {
  T* data;

  DRRKIT_SHARED T& at(const Channel& channel, int view, int column, int row) const {
    const Index image = static_cast<Index>(channel.block) * count +
                        static_cast<Index>(view) * channel.channels + channel.index;
    return data[offset(column, row, image)];
  }
  /// Calls `visit(path)` for each of a pixel's rays, of which there are `supersampling` along each side.
  template <typename Visit>
  DRRKIT_SHARED void for_pixel(const Channel& channel, int view, int column, int row, int supersampling,
                               const Visit& visit) const {
    for (int y = row * supersampling; y < (row + 1) * supersampling; ++y) {
      for (int x = column * supersampling; x < (column + 1) * supersampling; ++x)
        visit(at(channel, view, x, y));
    }
  }
  /// Over those rays.
  DRRKIT_SHARED auto mean(const Channel& channel, int view, int column, int row, int supersampling) const {
    decltype(+*data) sum = 0;
    if (supersampling == 1) return sum + at(channel, view, column, row);
    for_pixel(channel, view, column, row, supersampling, [&](T& path) { sum += path; });
    return sum / static_cast<T>(supersampling * supersampling);
  }
  /// Adds the transpose of that mean.
  DRRKIT_SHARED void spread(T value, const Channel& channel, int view, int column, int row,
                            int supersampling) const {
    const T each = value / static_cast<T>(supersampling * supersampling);
    for_pixel(channel, view, column, row, supersampling, [&](T& path) { path += each; });
  }
};

/// A spectrum's energies, a row each. For Primary that is its weight, its variance, and each channel's
/// attenuation; GivenPaths has columns of its own.
struct Energies {
  const float* rows;
  int count;
};

template <typename T>
struct Attenuation {
  T line_integral;
  T fano_factor;  ///< the variance of the pixel's count, over its mean
};

/// The attenuation by a tool that covers only `coverage` of a pixel. `mean_exponent` is its attenuation times
/// its mean path over the whole pixel.
template <typename T>
struct PartialCover {
  T exponent, by_exponent = 1, by_coverage = 0;  ///< of the whole pixel, and its slopes

  DRRKIT_SHARED PartialCover(T mean_exponent, T coverage) : exponent(mean_exponent) {
    if (!(coverage > 0 && coverage < T(0.99999))) return;
    const T within = mean_exponent / coverage, absorbed = -expm1(-within), passed = 1 - coverage * absorbed;
    exponent = -log1p(-coverage * absorbed);
    by_exponent = (1 - absorbed) / passed;
    by_coverage = (absorbed - within * (1 - absorbed)) / passed;
  }
};

/// The primary beam, as a function of (column, row, view). Later stages evaluate it within their own kernels.
template <typename T>
struct Primary {
  Paths<const T> paths;
  const Channel* channels;
  int channel_count;
  int supersampling;  ///< rays along each side of a pixel
  const Energies* spectra;
  int spectrum_count;
  PerView<Index> spectrum;
  /// The channels from here on, up to the end, are tools that cover pixels by area: each has its mean path,
  /// and then its coverage.
  int first_covering, end_covering;
  /// If not null, each view has rows of its own in place of its spectrum's, with room for `most_energies`.
  const float* scaled_rows;
  int most_energies;
  /// [view, row, column]. If it is not null, an earlier stage has done the work, and the rest is not read.
  const Attenuation<T>* known = nullptr;

  DRRKIT_SHARED ImageBatch pixels() const {
    return {paths.count, paths.width / supersampling, paths.height / supersampling};
  }
  DRRKIT_SHARED Energies energies(int view) const {
    const Index chosen = spectrum.at(view, 0);
    if (chosen < 0 || chosen >= spectrum_count) return {nullptr, 0};
    const Energies all = spectra[chosen];
    if (scaled_rows == nullptr) return all;
    return {scaled_rows + Index{view} * most_energies * (2 + channel_count), all.count};
  }

  /// Calls `visit(row, exponent)` for each energy of one ray.
  template <typename Visit>
  DRRKIT_SHARED void for_energies(const Energies& all, int view, int x, int y, const Visit& visit) const {
    // Most scenes have just these two channels, which then stay in registers.
    const int second_channel = smaller(1, channel_count - 1);
    const T first = paths.at(channels[0], view, x, y);
    const T second = second_channel > 0 ? paths.at(channels[1], view, x, y) : 0;
    const float* row = all.rows;
    for (int energy = 0; energy < all.count; ++energy, row += 2 + channel_count) {
      T exponent = mad<T>(row[2 + second_channel], second, row[2] * first);
      for (int c = 2; c < channel_count; ++c)
        exponent = mad<T>(row[2 + c], paths.at(channels[c], view, x, y), exponent);
      for (int c = first_covering; c < end_covering; c += 2) {
        const T mean = row[2 + c] * paths.at(channels[c], view, x, y);
        if (mean > 0)
          exponent += PartialCover<T>(mean, paths.at(channels[c + 1], view, x, y)).exponent - mean;
      }
      visit(row, exponent);
    }
  }

  /// The slope of that exponent in one channel.
  DRRKIT_SHARED T slope(const float* row, int c, int view, int x, int y) const {
    if (c < first_covering || c >= end_covering) return row[2 + c];
    const int tool = c - (c - first_covering) % 2;
    const PartialCover<T> cover(row[2 + tool] * paths.at(channels[tool], view, x, y),
                                paths.at(channels[tool + 1], view, x, y));
    return c == tool ? cover.by_exponent * row[2 + c] : cover.by_coverage;
  }

  /// As for_energies, for all of a pixel's rays.
  template <typename Visit>
  DRRKIT_SHARED void for_rays(const Energies& all, int view, int column, int row, const Visit& visit) const {
    for (int y = row * supersampling; y < (row + 1) * supersampling; ++y) {
      for (int x = column * supersampling; x < (column + 1) * supersampling; ++x)
        for_energies(all, view, x, y, visit);
    }
  }

  DRRKIT_SHARED Attenuation<T> operator()(int column, int row, int view) const {
    if (known != nullptr) return known[pixels().offset(column, row, view)];
    const Energies all = energies(view);
    T min_exponent = static_cast<T>(1e30);
    if (all.count == 1 && supersampling == 1) {
      for_energies(all, view, column * supersampling, row * supersampling,
                   [&](const float*, T exponent) { min_exponent = exponent; });
      return {min_exponent, all.rows[1]};
    }
    constexpr int kNearUnderflow = 40;  // exp(-40) is 4e-18
    // Behind thick metal every term underflows. Then they are summed again, relative to the largest.
    for (T shift = 0;; shift = min_exponent) {
      T open = 0, passed = 0, variance = 0;
      for_rays(all, view, column, row, [&](const float* energy, T exponent) {
        const T survival = exp(shift - exponent);
        min_exponent = smaller(min_exponent, exponent);
        open += energy[0];
        passed = mad<T>(energy[0], survival, passed);
        variance = mad<T>(energy[1], survival, variance);
      });
      if (shift != 0 || !(min_exponent > kNearUnderflow))
        return {shift - log(passed / open), variance / passed};
    }
  }

  /// Calls `visit(channel, x, y, slope)` with the slope of a pixel's line integral in each path, times the
  /// number of its rays.
  template <typename Visit>
  DRRKIT_SHARED void for_slopes(int column, int row, int view, T line_integral, const Visit& visit) const {
    const Energies all = energies(view);
    for (int y = row * supersampling; y < (row + 1) * supersampling; ++y) {
      for (int x = column * supersampling; x < (column + 1) * supersampling; ++x) {
        for (int c = 0; c < channel_count; ++c) {
          T sum = all.count > 0 ? 0 : not_a_number();
          for_energies(all, view, x, y, [&](const float* energy, T exponent) {
            sum = mad<T>(energy[0] * exp(line_integral - exponent), slope(energy, c, view, x, y), sum);
          });
          visit(channels[c], x, y, sum);
        }
      }
    }
  }
};

/// For each (column, row, view): a loss's gradient by the line integral becomes that by each path.
template <typename T>
struct PrimaryBackward {
  DRRKIT_TASK();
  Primary<T> primary;
  const T* line_integrals;  ///< these two are [view, row, column]
  const T* by_line_integrals;
  Paths<T> by_paths;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index at = primary.pixels().offset(column, row, view);
    const T each_ray = by_line_integrals[at] / static_cast<T>(primary.supersampling * primary.supersampling);
    primary.for_slopes(column, row, view, line_integrals[at],
                       [&](const Channel& channel, int x, int y, T slope) {
                         by_paths.at(channel, view, x, y) = each_ray * slope;
                       });
  }
};

/// For each (column, row, view): the paths' tangents become that of the line integral.
template <typename T>
struct PrimaryTangent {
  DRRKIT_TASK();
  Primary<T> primary;
  const T* line_integrals;
  Paths<const T> path_tangents;
  T* tangents;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index at = primary.pixels().offset(column, row, view);
    T sum = 0;
    primary.for_slopes(column, row, view, line_integrals[at],
                       [&](const Channel& channel, int x, int y, T slope) {
                         sum = mad(path_tangents.at(channel, view, x, y), slope, sum);
                       });
    tangents[at] = sum / static_cast<T>(primary.supersampling * primary.supersampling);
  }
};

}  // namespace drrkit::kernels
