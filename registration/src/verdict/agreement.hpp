#pragma once

#include "registration/src/inputs.hpp"

namespace drrkit::registration {

/// Whether the parts of a view in which a body shows all put it in the same place. Noise, and anatomy that
/// the body lacks, lower a right fit's correlations, but leave each at its highest where the fit has it.
struct Agreement {
  double regions = 0;  ///< how many show the body
  /// From 0 to 1: how well they correlate in place, against how well they would after a shift of their own.
  double share = 0;
  double evidence = 0;  ///< the sum of their squared correlations in place
  double misfit =
      0;  ///< the root mean square of those shifts, in pixels, as far as neighbours have it in common

  Agreement(const LocalMatches& matches, std::size_t body, std::size_t bodies);

  /// The least share of a right fit. A search finds a place where a few weak regions agree by chance.
  double needed(bool is_cut_out) const;
};

}  // namespace drrkit::registration
