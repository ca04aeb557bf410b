// The primary beam behind paths that the caller gives, through a spectrum whose weights the caller may give
// too.
#pragma once

#include "renderer/primary/primary.cuh"

namespace drrkit::kernels {

/// The columns of a row of GivenPaths' energies. The first three are for a weight of 1, and each material's
/// attenuation follows them.
enum EnergyColumn { kSignalColumn, kSquaredSignalColumn, kAbsorbedColumn, kFirstMaterialColumn };

template <typename T>
struct GivenPaths : ImageBatch {
  const T* paths;  ///< [view, material, row, column]
  int materials;
  const Energies* spectra;
  int spectrum_count;
  PerView<Index> spectrum;
  const T* weights;  ///< [view, energy]; if null, they are 1

  struct Term {
    const float* row;
    int energy;
    T weight, exponent;
  };

  DRRKIT_SHARED Energies energies(int view) const {
    const Index chosen = spectrum.at(view, 0);
    return chosen >= 0 && chosen < spectrum_count ? spectra[chosen] : Energies{nullptr, 0};
  }
  DRRKIT_SHARED Index path_offset(int view, int material, Index pixel) const {
    return (static_cast<Index>(view) * materials + material) * pixels() + pixel;
  }
  DRRKIT_SHARED Term term(const Energies& all, int energy, int view, Index pixel) const {
    Term result{all.rows + static_cast<Index>(energy) * (kFirstMaterialColumn + materials), energy,
                weights != nullptr ? weights[static_cast<Index>(view) * all.count + energy] : 1, 0};
    for (int m = 0; m < materials; ++m)
      result.exponent =
          mad<T>(result.row[kFirstMaterialColumn + m], paths[path_offset(view, m, pixel)], result.exponent);
    return result;
  }
  template <typename Visit>
  DRRKIT_SHARED void for_terms(int view, Index pixel, const Visit& visit) const {
    const Energies all = energies(view);
    for (int energy = 0; energy < all.count; ++energy) visit(term(all, energy, view, pixel));
  }
  DRRKIT_SHARED T open_signal(int view) const {
    T sum = 0;
    for_terms(view, 0, [&](const Term& each) { sum = mad<T>(each.weight, each.row[kSignalColumn], sum); });
    return sum;
  }

  /// The slope of a line integral in one material's path, and in one energy's weight; both times open_signal.
  DRRKIT_SHARED T path_slope(int material, int view, Index pixel, T line_integral) const {
    T sum = 0;
    for_terms(view, pixel, [&](const Term& each) {
      if (each.weight * each.row[kSignalColumn] != 0)
        sum += each.weight * each.row[kSignalColumn] * exp(line_integral - each.exponent) *
               each.row[kFirstMaterialColumn + material];
    });
    return sum;
  }
  static DRRKIT_SHARED T weight_slope(const Term& each, T line_integral) {
    return each.row[kSignalColumn] * -expm1(line_integral - each.exponent);
  }
};

/// For each (column, row, view).
template <typename T>
struct AttenuateGiven {
  DRRKIT_TASK();
  GivenPaths<T> given;
  Attenuation<T>* attenuations;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index pixel = given.offset(column, row, 0);
    // Behind thick metal every term would underflow, so they are summed relative to the largest.
    auto shift = static_cast<T>(1e30);
    given.for_terms(view, pixel, [&](const typename GivenPaths<T>::Term& each) {
      if (each.weight * each.row[kSignalColumn] != 0) shift = smaller(shift, each.exponent);
    });
    T open = 0, absorbed = 0, passed = 0, variance = 0;
    given.for_terms(view, pixel, [&](const typename GivenPaths<T>::Term& each) {
      if (each.weight * each.row[kSignalColumn] == 0) return;
      const T survivors = each.weight * exp(shift - each.exponent);
      open = mad<T>(each.weight, each.row[kSignalColumn], open);
      absorbed = mad<T>(each.weight, each.row[kAbsorbedColumn], absorbed);
      passed = mad<T>(survivors, each.row[kSignalColumn], passed);
      variance = mad<T>(survivors, each.row[kSquaredSignalColumn], variance);
    });
    attenuations[given.offset(column, row, view)] = {shift - log(passed / open),
                                                     variance / passed * absorbed / open};
  }
};

/// For each (column, row, view).
template <typename T>
struct GivenPathsBackward {
  DRRKIT_TASK();
  GivenPaths<T> given;
  const T *line_integrals, *by_line_integrals;
  T* by_paths;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index pixel = given.offset(column, row, 0), at = given.offset(column, row, view);
    const T factor = by_line_integrals[at] / given.open_signal(view);
    for (int m = 0; m < given.materials; ++m)
      by_paths[given.path_offset(view, m, pixel)] =
          factor * given.path_slope(m, view, pixel, line_integrals[at]);
  }
};

/// A sum over the pixels, for each energy of each view.
template <typename T>
struct WeightsBackward {
  DRRKIT_TASK();
  using Real = T;
  static constexpr int kTerms = 1;

  GivenPaths<T> given;
  const T *line_integrals, *by_line_integrals;
  T* by_weights;

  DRRKIT_SHARED void add(int group, int first, int end, int stride, T (&sums)[kTerms]) const {
    const Energies all = given.energies(0);
    const int view = group / all.count;
    for (int pixel = first; pixel < end; pixel += stride) {
      const Index at = view * given.pixels() + pixel;
      sums[0] += by_line_integrals[at] *
                 given.weight_slope(given.term(all, group % all.count, view, pixel), line_integrals[at]);
    }
  }
  DRRKIT_SHARED void finish(int group, const double (&sums)[kTerms]) const {
    by_weights[group] = static_cast<T>(sums[0] / given.open_signal(group / given.energies(0).count));
  }
};

/// For each (column, row, view).
template <typename T>
struct GivenPathsTangent {
  DRRKIT_TASK();
  GivenPaths<T> given;
  const T* line_integrals;
  const T *path_tangents, *weight_tangents;  ///< each may be null
  T* tangents;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index pixel = given.offset(column, row, 0), at = given.offset(column, row, view);
    T sum = 0;
    for (int m = 0; m < given.materials && path_tangents != nullptr; ++m)
      sum += path_tangents[given.path_offset(view, m, pixel)] *
             given.path_slope(m, view, pixel, line_integrals[at]);
    if (weight_tangents != nullptr) {
      const T* own = weight_tangents + static_cast<Index>(view) * given.energies(view).count;
      given.for_terms(view, pixel, [&](const typename GivenPaths<T>::Term& each) {
        if (own[each.energy] != 0) sum += own[each.energy] * given.weight_slope(each, line_integrals[at]);
      });
    }
    tangents[at] = sum / given.open_signal(view);
  }
};

}  // namespace drrkit::kernels
