// From line integrals to the image: the open beam, added scatter, quantum noise, blur and the read-out, and
// back. All planes here are [view, row, column], and all tasks are for each (column, row, view).
#pragma once

#include "renderer/detector/field.cuh"
#include "renderer/detector/noise.cuh"
#include "renderer/primary/primary.cuh"

namespace drrkit::kernels {

enum class Signal { line_integral, transmission, counts };

/// What may differ between the views of a call.
template <typename T>
struct Dose {
  PerView<T> photons;
  PerView<Index> samples;  ///< with the seed, they decide the noise
  unsigned long long seed;
};

template <typename T>
struct DetectorModel {
  OpenBeam<T> field;
  Signal signal;
  bool is_noisy;
  /// Nothing is added to the primary beam or spreads it, so the image needs no exponential that could
  /// underflow.
  bool is_direct;
  T default_photons;
  Varying<T> electronic_noise;
  Dose<T> dose;
  Varying<T> blur;

  DRRKIT_SHARED T photons(int view) const {
    const T count = dose.photons.at(view, default_photons);
    return count > 0 && is_finite(count) ? count : not_a_number();
  }
  DRRKIT_SHARED Noise noise(int column, int row, int view, unsigned purpose) const {
    return {dose.seed, static_cast<unsigned long long>(dose.samples.at(view, view)),
            static_cast<unsigned>(row * field.rays.width + column), purpose};
  }
  /// The least transmission that has a logarithm: half a count, if there are counts.
  DRRKIT_SHARED T darkest(int view) const { return is_noisy ? T(0.5) / photons(view) : T(1e-30); }

  /// The slope of a pixel of the image in its transmission; for a direct detector, in its line integral.
  DRRKIT_SHARED T read_out_slope(const T* transmissions, Index at, int view) const {
    if (signal != Signal::line_integral || is_direct) return signal == Signal::counts ? photons(view) : 1;
    return transmissions[at] <= darkest(view) ? 0 : -1 / transmissions[at];
  }
};

/// What reaches the pixel `at`, relative to the open beam. `scatter` may be null.
template <typename T>
DRRKIT_SHARED T transmission(T open, T line_integral, const T* scatter, Index at) {
  const T primary = open * exp(-line_integral);
  return scatter != nullptr ? primary + scatter[at] : primary;
}

/// For each view.
template <typename T>
struct ReportDose {
  DRRKIT_TASK();
  DetectorModel<T> detector;
  T* photons;

  DRRKIT_SHARED void operator()(Index view) const {
    photons[view] = detector.is_noisy ? detector.photons(static_cast<int>(view)) : not_a_number();
  }
};

/// The last step.
template <typename T>
struct ReadOut {
  T* images;
  T* transmissions;  ///< for the backward pass; may be null

  /// `reading` is in counts if the detector is noisy, and else a transmission.
  DRRKIT_SHARED void operator()(const DetectorModel<T>& detector, int column, int row, int view,
                                T reading) const {
    const Index at = detector.field.rays.offset(column, row, view);
    if (detector.electronic_noise(view) > 0)
      reading +=
          detector.electronic_noise(view) * detector.noise(column, row, view, kElectronicNoise).normal();
    const T passed = detector.is_noisy ? reading / detector.photons(view) : reading;
    if (transmissions != nullptr) transmissions[at] = passed;
    images[at] = detector.signal == Signal::line_integral ? 0 - log(larger(passed, detector.darkest(view)))
                 : detector.signal == Signal::counts      ? reading
                                                          : passed;
  }
};

template <typename T>
struct Detect {
  DRRKIT_TASK();
  Primary<T> primary;
  DetectorModel<T> detector;
  const T* scatter;   ///< these three may be null
  T* line_integrals;  ///< of the primary beam
  T* to_blur;         ///< if null, the read-out follows at once
  ReadOut<T> read_out;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index at = detector.field.rays.offset(column, row, view);
    const auto [line_integral, fano_factor] = primary(column, row, view);
    if (line_integrals != nullptr) line_integrals[at] = line_integral;
    const T open = detector.field(column, row, view);
    if (detector.is_direct) {
      read_out.images[at] = line_integral - log(open);
      return;
    }
    T reading = transmission(open, line_integral, scatter, at);
    // Fewer and larger quanta have the variance of a spectrum whose photons count unequally.
    if (detector.is_noisy)
      reading = fano_factor * detector.noise(column, row, view, kQuantumNoise)
                                  .poisson(reading * detector.photons(view) / fano_factor);
    if (to_blur != nullptr) {
      to_blur[at] = reading;
    } else {
      read_out(detector, column, row, view, reading);
    }
  }
};

/// A blur is cut off one pixel beyond this many standard deviations.
constexpr int kBlurSigmas = 4;

/// For each view: the discrete Gaussian of its own blur, from the ratios of Bessel functions. NaN if it is
/// too wide.
template <typename T>
struct WeighBlur {
  DRRKIT_TASK();
  Varying<T> blur;
  int radius;
  float* weights;  ///< [view, radius + 1]

  DRRKIT_SHARED void operator()(Index view) const {
    // Miller's recurrence runs downwards, and this many steps forget its arbitrary start.
    constexpr int kExtraSteps = 20;
    const double sigma = blur(static_cast<int>(view));
    const bool fits = sigma >= 0 && kBlurSigmas * sigma <= radius;
    const int own = fits ? smaller(radius, static_cast<int>(ceil(kBlurSigmas * sigma)) + 1) : 0;
    float* row = weights + view * (radius + 1);
    double ratio = 0, tail = 0;
    for (int n = own + kExtraSteps; n > 0; --n) {
      ratio = sigma * sigma / (2 * n + sigma * sigma * ratio);
      if (n > own) continue;
      row[n] = static_cast<float>(ratio);
      tail = ratio * (1 + tail);
    }
    row[0] = fits ? static_cast<float>(1 / (1 + 2 * tail)) : not_a_number();
    for (int n = 1; n <= radius; ++n) row[n] = n > own ? 0 : row[n] * row[n - 1];
  }
};

/// A Gaussian along the rows or the columns. The image is mirrored at its edges, which keeps a flat one flat
/// and makes the blur its own transpose.
template <typename T>
struct Blur {
  DRRKIT_TASK();
  DetectorModel<T> detector;
  const float* weights;  ///< from the middle outwards
  Index weight_stride;   ///< between views
  int radius;
  bool is_vertical;
  const T* values;
  T* blurred;  ///< if null, the read-out follows at once
  ReadOut<T> read_out;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index at = detector.field.rays.offset(column, row, view);
    const int place = is_vertical ? row : column;
    const int size = is_vertical ? detector.field.rays.height : detector.field.rays.width;
    const Index stride = is_vertical ? detector.field.rays.width : 1;
    T sum = 0;
    for (int step = -radius; step <= radius; ++step) {
      const int other = mirrored(place + step, size);
      sum = mad<T>(weights[view * weight_stride + (step < 0 ? -step : step)],
                   values[at + (other - place) * stride], sum);
    }
    if (blurred != nullptr) {
      blurred[at] = sum;
    } else {
      read_out(detector, column, row, view, sum);
    }
  }
};

/// From a loss's gradient by the image to that by the transmission, with the noise that was drawn held
/// fixed; for a direct detector, to that by the line integral.
template <typename T>
struct ReadOutBackward {
  DRRKIT_TASK();
  DetectorModel<T> detector;
  ImageGradient<T> gradient;
  const T* transmissions;
  T* result;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index at = detector.field.rays.offset(column, row, view);
    result[at] = detector.read_out_slope(transmissions, at, view) * gradient.at(view, 0, row, column);
  }
};

/// From the gradient by the transmission to that by the primary line integral.
template <typename T>
struct DetectBackward {
  DRRKIT_TASK();
  OpenBeam<T> field;
  const T* line_integrals;
  const T* by_transmissions;
  T* by_line_integrals;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index at = field.rays.offset(column, row, view);
    by_line_integrals[at] = field(column, row, view) * (-exp(-line_integrals[at]) * by_transmissions[at]);
  }
};

}  // namespace drrkit::kernels
