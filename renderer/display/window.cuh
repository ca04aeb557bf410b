// The range of line integrals that the anatomy has, from a grid of samples. Air, metal and what lies outside
// the field are left out.
#pragma once

#include "renderer/detector/sample_grid.cuh"
#include "renderer/device/sort.cuh"
#include "renderer/display/pyramid.cuh"

namespace drrkit::kernels {

template <typename T>
struct Window {
  Ranks thinnest, densest;  ///< the samples whose means are its two ends; empty if there are none
  T low, high;

  /// A nearly flat image is not stretched until its noise fills the greys: the window is no narrower than
  /// this share of its top, nor than this line integral.
  static constexpr double kLeastShare = 0.25, kLeastWidth = 0.05;

  DRRKIT_SHARED T centre() const { return (low + high) / 2; }
  DRRKIT_SHARED T width() const {
    return sqrt((high - low) * (high - low) + T(kLeastShare * kLeastShare) * high * high +
                T(kLeastWidth * kLeastWidth));
  }
  /// About -0.5 and 0.5 at the two ends.
  DRRKIT_SHARED T normalised(T value) const { return (value - centre()) / width(); }
};

template <typename T>
struct WindowSearch {
  SampleGrid grid;
  SortedRows<T> samples;
  Window<T>* windows;
};

/// A field that a caller gives as flags [view, row, column], or null for the whole image.
struct FieldMask {
  static constexpr const char* kHeader = __FILE__;
  ImageBatch size;
  const unsigned char* flags;

  DRRKIT_SHARED bool contains(int column, int row, int view) const {
    return flags == nullptr || flags[size.offset(column, row, view)] != 0;
  }
};

/// For each sample of each view.
template <typename T, typename Field>
struct SampleWindow {
  DRRKIT_TASK(Field::kHeader);
  WindowSearch<T> search;
  Level<const T> images;
  Field field;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto view = static_cast<int>(item / search.grid.count()),
               sample = static_cast<int>(item % search.grid.count());
    const int column = search.grid.column(sample), row = search.grid.row(sample);
    const T value = images.at(column, row, view);
    search.samples.unsorted[item] = is_finite(value) && field.contains(column, row, view) ? value : kLeftOut;
  }
};

/// For each view.
template <typename T>
struct FindWindow {
  DRRKIT_TASK();
  WindowSearch<T> search;

  /// Air ends this share of the way from the least value to the anatomy's median.
  static constexpr float kAirShare = 0.2F;
  /// Metal begins this many times as far above the least value as most of the anatomy is.
  static constexpr float kMetalRatio = 2.2F, kMostOfIt = 0.6F;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto view = static_cast<int>(item);
    const SortedRows<T>& samples = search.samples;
    Ranks anatomy{0, samples.count_below(view, kLeftOut)};
    if (anatomy.size() == 0) {
      search.windows[view] = {{0, 0}, {0, 0}, 0, 1};
      return;
    }
    const auto quantile = [&](float share) { return samples.at(view, anatomy.at(share)); };
    const T least = quantile(0.005F);  // not the very least, which may be an outlier
    const auto leave_out_air = [&](T typical) {
      anatomy.first =
          smaller(anatomy.end - 1, samples.count_below(view, least + kAirShare * (typical - least)));
    };
    // The median may be air's, so the first guess goes by the mean.
    constexpr int kSteps = 64;
    T mean = 0;
    for (int step = 0; step < kSteps; ++step)
      mean += quantile((static_cast<float>(step) + 0.5F) / kSteps) / kSteps;
    leave_out_air(mean);
    leave_out_air(quantile(0.5F));
    anatomy.end = larger(
        anatomy.at(kMostOfIt) + 1,
        smaller(anatomy.end, samples.count_below(view, least + kMetalRatio * (quantile(kMostOfIt) - least))));
    leave_out_air(quantile(0.5F));

    const Ranks thinnest = anatomy.between(0.02F, 0.08F), densest = anatomy.between(0.92F, 0.98F);
    search.windows[view] = {thinnest, densest, thinnest.mean(samples, view), densest.mean(samples, view)};
  }
};

/// A sum over each view's pixels. To their gradient at a fixed window, it adds what moving the window gives.
template <typename T>
struct WindowBackward {
  DRRKIT_TASK();
  using Real = T;
  static constexpr int kTerms = 2;

  WindowSearch<T> search;
  const T* images;
  Level<T> by_images;

  DRRKIT_SHARED void add(int view, int first, int end, int stride, T (&sums)[kTerms]) const {
    const Window<T> window = search.windows[view];
    for (int pixel = first; pixel < end; pixel += stride) {
      const Index at = view * by_images.pixels() + pixel;
      sums[0] -= by_images.data[at];
      sums[1] -= by_images.data[at] * window.normalised(images[at]);
    }
  }

  DRRKIT_SHARED void finish(int view, const double (&sums)[kTerms]) const {
    const Window<T> window = search.windows[view];
    const double by_centre = sums[0], by_squared_width = sums[1] / window.width(),
                 span = window.high - window.low;
    const auto spread = [&](const Ranks& ranks, double by_mean) {
      for (int rank = ranks.first; rank < ranks.end; ++rank) {
        const int sample = search.samples.source(view, rank);
        by_images.at(search.grid.column(sample), search.grid.row(sample), view) +=
            static_cast<T>(by_mean / ranks.size());
      }
    };
    constexpr double kShare = Window<T>::kLeastShare;
    spread(window.thinnest, by_centre / 2 - by_squared_width * span);
    spread(window.densest, by_centre / 2 + by_squared_width * (span + kShare * kShare * window.high));
  }
};

}  // namespace drrkit::kernels
