// Starts from no knowledge of the pose: the X-ray is correlated with a bank of coarse views from all
// directions.
#pragma once

#include "registration/src/schedule.hpp"

namespace drrkit::registration {

/// The likeliest poses within the inputs' ranges and limits, for the coarsest level, the best first. The
/// bodies move as one, from where `placed` has them. It is empty if nothing within those limits correlates at
/// all.
std::vector<Candidate> starts_from_bank(Optimiser& optimiser, const FitInputs& inputs,
                                        const Candidate& placed, int resolution);

}  // namespace drrkit::registration
