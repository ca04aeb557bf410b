// Other poses that may fit as well: those that a body's symmetries, and its repeats, lead to.
#pragma once

#include "registration/src/schedule.hpp"

namespace drrkit::registration {

/// Another optimum of one body. The result names it as a Rival unless the fit leads it decisively.
struct Contender {
  Pose motion;
  double score;
  /// By how many standard deviations the fit is better than it, over the patches.
  double lead;
};

/// The optima of one body that fit nearly as well as `fit` or better, the best first. They are sought beyond
/// the range too, since a range does not make an image less ambiguous. `known` are other candidates of the
/// search. `looks_nearby` adds starts about the fit, to make up for a search that had few.
std::vector<Contender> find_contenders(Optimiser& optimiser, const FitInputs& inputs, const Candidate& fit,
                                       std::size_t body, std::span<const Candidate> known, int resolution,
                                       bool looks_nearby);

/// Whether one view is far more like its own mirror image, seen from the same side or from behind. From
/// behind, only the magnification tells the two apart, so a fit of the wrong one looks good.
bool mirror_fits_better(Optimiser& optimiser, const FitInputs& inputs, const Candidate& fit, int resolution);

}  // namespace drrkit::registration
