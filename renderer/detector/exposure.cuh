// Automatic exposure control: the dose at which the middle of the image has the wanted median count.
#pragma once

#include "renderer/detector/detector.cuh"
#include "renderer/detector/sample_grid.cuh"
#include "renderer/device/sort.cuh"

namespace drrkit::kernels {

template <typename T>
struct ExposureControl {
  SampleGrid grid;
  SortedRows<T> transmissions;  ///< at the grid's pixels
  T* photons;
  T fewest_photons, most_photons;

  /// The middle hundredth of the ranks. Their mean stands for the median, which spreads its gradient over
  /// several pixels.
  DRRKIT_SHARED Ranks middle() const {
    const int margin = (grid.count() - 1) * 99 / 200;
    return {margin, grid.count() - margin};
  }
};

/// For each sample of each view.
template <typename T>
struct SampleTransmission {
  DRRKIT_TASK();
  ExposureControl<T> control;
  Primary<T> primary;
  OpenBeam<T> field;
  const T* scatter;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto view = static_cast<int>(item / control.grid.count()),
               sample = static_cast<int>(item % control.grid.count());
    const int column = control.grid.column(sample), row = control.grid.row(sample);
    const T value = transmission(field(column, row, view), primary(column, row, view).line_integral, scatter,
                                 field.rays.offset(column, row, view));
    control.transmissions.unsorted[item] = is_finite(value) ? value : kLeftOut;
  }
};

/// For each view.
template <typename T>
struct SetDose {
  DRRKIT_TASK();
  ExposureControl<T> control;
  Varying<T> exposure;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto view = static_cast<int>(item);
    const T median = control.middle().mean(control.transmissions, view);
    control.photons[view] = exposure(view) > 0 && median < kLeftOut
                                ? clamp(exposure(view) / median, control.fewest_photons, control.most_photons)
                                : not_a_number();
  }
};

/// A sum over each view's pixels, for an image of counts: more transmission in the middle lowers them all.
template <typename T>
struct SetDoseBackward {
  DRRKIT_TASK();
  using Real = T;
  static constexpr int kTerms = 1;

  ExposureControl<T> control;
  ImageBatch size;
  ImageGradient<T> by_counts;
  const T* transmissions;
  T* by_transmissions;  ///< it adds to these

  DRRKIT_SHARED void add(int view, int first, int end, int stride, T (&sums)[kTerms]) const {
    for (int at = first; at < end; at += stride)
      sums[0] +=
          by_counts.at(view, 0, at / size.width, at % size.width) * transmissions[view * size.pixels() + at];
  }

  DRRKIT_SHARED void finish(int view, const double (&by_photons)[kTerms]) const {
    const T photons = control.photons[view];
    if (photons == control.fewest_photons || photons == control.most_photons) return;
    const Ranks middle = control.middle();
    const T each = -static_cast<T>(by_photons[0]) * photons / middle.mean(control.transmissions, view) /
                   static_cast<T>(middle.size());
    for (int rank = middle.first; rank < middle.end; ++rank) {
      const int sample = control.transmissions.source(view, rank);
      by_transmissions[size.offset(control.grid.column(sample), control.grid.row(sample), view)] += each;
    }
  }
};

}  // namespace drrkit::kernels
