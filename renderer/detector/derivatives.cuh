// The image's derivative in the dose, and the detector in forward mode. Planes are [view, row, column].
#pragma once

#include "renderer/detector/detector.cuh"

namespace drrkit::kernels {

/// What a forward pass kept.
///
/// Noise keeps its pattern as the dose N changes. As a transmission, the quantum noise then goes with N^-0.5,
/// and the electronic noise with 1 / N. The quantum noise is not stored: it is the reading, less the
/// electronic noise and the blurred mean.
template <typename T>
struct DetectorRecord {
  DetectorModel<T> detector;
  const T *line_integrals, *transmissions;
  const T* scatter;  ///< may be null

  /// The slopes in log N: of the mean's part before the blur, and of the rest in the image.
  DRRKIT_SHARED T dose_slope_before_blur(int column, int row, int view) const {
    const Index at = detector.field.rays.offset(column, row, view);
    return transmission(detector.field(column, row, view), line_integrals[at], scatter, at) / 2;
  }
  DRRKIT_SHARED T dose_slope_of_image(int column, int row, int view) const {
    const Index at = detector.field.rays.offset(column, row, view);
    const T passed = transmissions[at], photons = detector.photons(view);
    if (detector.signal == Signal::line_integral && passed <= detector.darkest(view)) return 1;
    const T electronic = detector.electronic_noise(view) *
                         detector.noise(column, row, view, kElectronicNoise).normal() / photons;
    return (detector.signal == Signal::counts ? passed * photons : 0) -
           detector.read_out_slope(transmissions, at, view) * (passed + electronic) / 2;
  }
};

/// A sum over each view's pixels.
template <typename T>
struct DoseBackward {
  DRRKIT_TASK();
  using Real = T;
  static constexpr int kTerms = 1;

  DetectorRecord<T> record;
  ImageGradient<T> by_images;
  const T* by_transmissions;  ///< before the blur
  T* by_photons;

  DRRKIT_SHARED void add(int view, int first, int end, int stride, T (&sums)[kTerms]) const {
    const ImageBatch& size = record.detector.field.rays;
    for (int pixel = first; pixel < end; pixel += stride) {
      const int row = pixel / size.width, column = pixel % size.width;
      sums[0] +=
          by_images.at(view, 0, row, column) * record.dose_slope_of_image(column, row, view) +
          by_transmissions[size.offset(column, row, view)] * record.dose_slope_before_blur(column, row, view);
    }
  }
  DRRKIT_SHARED void finish(int view, const double (&sums)[kTerms]) const {
    by_photons[view] = static_cast<T>(sums[0] / record.detector.photons(view));
  }
};

/// For each (column, row, view), twice: from the tangent of the line integral to that before the blur, and
/// from that after the blur to the image's.
template <typename T>
struct DetectorTangent {
  DRRKIT_TASK();
  DetectorRecord<T> record;
  const T* photon_tangents;  ///< [view]; may be null
  bool is_read_out;
  const T* given;
  T* result;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const DetectorModel<T>& detector = record.detector;
    const Index at = detector.field.rays.offset(column, row, view);
    T tangent =
        given[at] * (is_read_out ? detector.read_out_slope(record.transmissions, at, view)
                                 : -detector.field(column, row, view) * exp(-record.line_integrals[at]));
    if (photon_tangents != nullptr) {
      tangent += photon_tangents[view] / detector.photons(view) *
                 (is_read_out ? record.dose_slope_of_image(column, row, view)
                              : record.dose_slope_before_blur(column, row, view));
    }
    result[at] = tangent;
  }
};

}  // namespace drrkit::kernels
