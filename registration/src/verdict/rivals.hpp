// Other poses that may fit as well: those that a body's symmetries, and its repeats, lead to.
#pragma once

#include "registration/src/schedule.hpp"

namespace drrkit::registration {

/// Another optimum of one body.
struct Contender {
  Pose motion;
  double score;
  /// By how many standard deviations the fit is better than it, over the patches.
  double lead;
};

/// The optima that come near the fit of one body, the closest first. `known` are other candidates of the
/// search. They are sought beyond the range too, since that does not make an image less ambiguous.
/// `looks_nearby` makes up for a search of few starts.
std::vector<Contender> find_contenders(Optimiser& optimiser, const FitInputs& inputs, const Candidate& fit,
                                       std::size_t body, std::span<const Candidate> known, int resolution,
                                       bool looks_nearby);

/// Whether one view is far more like its own mirror image, seen from the same side or from behind. From
/// behind, only the magnification tells the two apart, so a fit of the wrong one looks good.
bool mirror_fits_better(Optimiser& optimiser, const FitInputs& inputs, const Candidate& fit, int resolution);

}  // namespace drrkit::registration
