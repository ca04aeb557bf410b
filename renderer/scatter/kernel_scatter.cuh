// Scatter by kernel superposition: each pixel's beam sends out an amount that depends on its line integral,
// and Gaussians whose widths follow the air gap spread that over the detector. Scatter is smooth, so a coarse
// lattice carries it.
#pragma once

#include "renderer/detector/field.cuh"
#include "renderer/primary/primary.cuh"
#include "renderer/rays/pinhole_backward.cuh"
#include "renderer/scatter/lattice.cuh"

namespace drrkit::kernels {

/// Fitted by scripts/fit_scatter.py. A beam's softness is the logarithm of its attenuation in water over that
/// at 70 keV.
struct KernelModel {
  static constexpr double kAmount = 0.33, kAmountBySoftness = -1.31;
  static constexpr double kDecay = 0.813, kDecayBySoftness = 0.17;
  static constexpr double kPower = 1.04;
  /// Scatter starts this many mm beyond the body's centre of mass.
  static constexpr double kOrigin = 31.6;
  /// Standard deviations on the detector, over the distance from there.
  static constexpr double kNarrow = 0.104, kWide = 0.619;
  static constexpr double kNarrowShare = 0.0404, kNarrowShareBySoftness = 3.83;
};

/// What a view's beam and its largest body give the model.
template <typename T>
struct KernelView {
  static constexpr double kLeastGap = 20;  ///< mm

  const float* softnesses;  ///< of each spectrum
  int spectrum_count;
  PerView<Index> spectrum;
  PinholeRays<T> rays;  ///< in that body's object
  Vec3<T> centre;       ///< of its mass, there

  DRRKIT_SHARED T softness(int view) const {
    return softnesses[clamp<Index>(spectrum.at(view, 0), 0, spectrum_count - 1)];
  }
  DRRKIT_SHARED T decay(int view) const {
    return T(KernelModel::kDecay) + T(KernelModel::kDecayBySoftness) * softness(view);
  }

  /// The scatter that reaches the detector's plane, relative to the beam before the patient.
  DRRKIT_SHARED T amount(T line_integral, int view) const {
    if (line_integral <= 0) return 0;
    return T(KernelModel::kAmount) *
           exp(T(KernelModel::kAmountBySoftness) * softness(view) +
               T(KernelModel::kPower) * log(line_integral) - decay(view) * line_integral);
  }
  DRRKIT_SHARED T slope(T line_integral, int view) const {
    return line_integral <= 0
               ? 0
               : amount(line_integral, view) * (T(KernelModel::kPower) / line_integral - decay(view));
  }

  /// The mm from where scatter starts to the detector.
  DRRKIT_SHARED T gap(int view) const {
    const T mm = rays.sdd_of(view) - rays.depth_of(view, centre) - T(KernelModel::kOrigin);
    return clamp(mm, T(kLeastGap), rays.sdd_of(view) + T(kLeastGap));
  }
};

/// For each (column, row, view): what the pixel's beam sends out.
template <typename T>
struct EmitScatter {
  DRRKIT_TASK();
  KernelView<T> model;
  Primary<T> primary;
  OpenBeam<T> field;
  T* amounts;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    amounts[field.rays.offset(column, row, view)] =
        field(column, row, view) * model.amount(primary(column, row, view).line_integral, view);
  }
};

/// For each (column, row, view): adds to the gradient by the line integral.
template <typename T>
struct EmitScatterBackward {
  DRRKIT_TASK();
  KernelView<T> model;
  OpenBeam<T> field;
  const T* line_integrals;
  const T* by_amounts;  ///< a lattice
  T* by_line_integrals;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index at = field.rays.offset(column, row, view);
    by_line_integrals[at] += field(column, row, view) * model.slope(line_integrals[at], view) *
                             at_pixel(by_amounts, field.rays, column, row, view);
  }
};

/// The spread of a lattice of sources. It is its own transpose.
template <typename T>
struct Spread {
  KernelView<T> model;
  const T* sources;
  Varying<T> grid_factor;

  /// At one node; or with kByGap its slope in the gap.
  template <bool kByGap>
  DRRKIT_SHARED T at(int i, int j, int view) const {
    const PinholeRays<T>& rays = model.rays;
    const T pixel_width = rays.sdd_of(view) / abs(rays.intrinsics.at(view, 0, 0)),
            pixel_height = rays.sdd_of(view) / abs(rays.intrinsics.at(view, 1, 1));
    const T across = pixel_width * pixels_per_node<T>(rays.width),
            down = pixel_height * pixels_per_node<T>(rays.height);
    const T gap = model.gap(view);
    const T* own = sources + static_cast<Index>(view) * kLatticeNodes * kLatticeNodes;
    const auto spread_by = [&](T share, double ratio) {
      // No Gaussian may be so narrow that it falls between the nodes.
      const T variance = T(ratio * ratio) * gap * gap + larger(across, down) * larger(across, down) / 4;
      const auto exponent = [&](T mm) { return mm * mm / (2 * variance); };
      T weights[kLatticeNodes];
      DRRKIT_UNROLL(32)
      for (int x = 0; x < kLatticeNodes; ++x) weights[x] = exp(-exponent(across * static_cast<T>(x - i)));
      T sum = 0;
      for (int y = 0; y < kLatticeNodes; ++y) {
        const T vertical = exponent(down * static_cast<T>(y - j));
        T row = 0;
        DRRKIT_UNROLL(32)
        for (int x = 0; x < kLatticeNodes; ++x) {
          const T weight =
              kByGap ? weights[x] * (exponent(across * static_cast<T>(x - i)) + vertical - 1) : weights[x];
          row = mad(weight, own[y * kLatticeNodes + x], row);
        }
        sum = mad(exp(-vertical), row, sum);
      }
      return sum * share / (T(6.283185307179586) * variance) *
             (kByGap ? T(2 * ratio * ratio) * gap / variance : 1);
    };
    const T narrow =
        T(KernelModel::kNarrowShare) * exp(T(KernelModel::kNarrowShareBySoftness) * model.softness(view));
    return grid_factor(view) * pixel_width * pixel_height *
           (spread_by(narrow, KernelModel::kNarrow) + spread_by(1 - narrow, KernelModel::kWide));
  }
};

/// For each (node column, node row, view).
template <typename T>
struct SpreadScatter {
  DRRKIT_TASK();
  Spread<T> spread;
  T* lattice;

  DRRKIT_SHARED void operator()(int i, int j, int view) const {
    lattice[(static_cast<Index>(view) * kLatticeNodes + j) * kLatticeNodes + i] =
        spread.template at<false>(i, j, view);
  }
};

/// A sum over each view's nodes, for the gap, which follows the body's pose.
template <typename T>
struct GapBackward {
  DRRKIT_TASK();
  using Real = T;
  static constexpr int kTerms = 1;
  Spread<T> spread;
  const T* by_lattice;
  PinholeBackward<T> matrices;

  DRRKIT_SHARED void add(int view, int first, int end, int stride, T (&by_gap)[kTerms]) const {
    for (int node = first; node < end; node += stride) {
      by_gap[0] += by_lattice[static_cast<Index>(view) * kLatticeNodes * kLatticeNodes + node] *
                   spread.template at<true>(node % kLatticeNodes, node / kLatticeNodes, view);
    }
  }

  DRRKIT_SHARED void finish(int view, const double (&by_gap)[kTerms]) const {
    const KernelView<T>& model = spread.model;
    const T gap = model.gap(view);
    constexpr auto kLeast = T(KernelView<T>::kLeastGap);
    if (gap == kLeast || gap == model.rays.sdd_of(view) + kLeast) return;  // it was clamped
    matrices.write_depth_gradient(model.rays, view, model.centre, -by_gap[0]);
  }
};

}  // namespace drrkit::kernels
