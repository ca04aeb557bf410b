#pragma once

#include "registration/src/inputs.hpp"

namespace drrkit::registration {

/// Whether the parts of a view in which a body shows all put it in the same place. Noise, and anatomy that
/// the body lacks, lower a right fit's correlations, but leave each at its highest where the fit has it.
struct Agreement {
  double regions = 0;  ///< how many show the body
  /// From 0 to 1: how well they correlate in place, against how well they would after a shift of their own.
  double share = 0;
  double squared_correlations = 0;  ///< their sum, with the regions in place
  /// The root mean square of those shifts, in pixels, as far as neighbours have it in common.
  double misfit = 0;

  Agreement(const LocalMatches& matches, std::size_t body, std::size_t bodies);

  /// Of a right fit. It is higher for a few weak regions, since a search finds a place where those agree by
  /// chance.
  double least_share(bool is_cut_out) const;
};

}  // namespace drrkit::registration
