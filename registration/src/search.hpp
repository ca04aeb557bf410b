#pragma once

#include "registration/src/optimiser.hpp"

namespace drrkit::registration {

/// The best candidate, with its terms at the finest level and at the one above it. They are always from the
/// images' gradients, which tell a right fit from a wrong one far better than their values do.
struct SearchResult {
  Candidate fine, coarse;
  bool is_mirrored = false;  ///< the X-ray is more like the mirror image of what the camera sees
};

/// Searches about `start` from coarse to fine, and drops the poor candidates level by level.
SearchResult search(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                    const RegistrationOptions& options);

/// Takes a candidate that is nearly right through the last two levels or, `roughly`, the first of those.
Candidate polish(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                 const RegistrationOptions& options, bool roughly);

/// The result for a candidate that is not to move any more.
SearchResult examine(Optimiser& optimiser, const FitInputs& inputs, const Candidate& best,
                     const RegistrationOptions& options);

}  // namespace drrkit::registration
