// The search about a start. Its results are the best candidate, and then those that came close.
#pragma once

#include "registration/src/schedule.hpp"

namespace drrkit::registration {

enum class Effort {
  quick,     ///< as many starts as a large body needs, which usually serve a small one too
  thorough,  ///< as many as the range needs
};

/// `further` are more starts, beside those that are spread about `start`.
std::vector<Candidate> search(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                              const RegistrationOptions& options, Effort effort,
                              std::span<const Candidate> further = {});

/// Takes a candidate that is nearly right through the last two levels or, `roughly`, the first of those.
Candidate polish(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                 const RegistrationOptions& options, bool roughly);

}  // namespace drrkit::registration
