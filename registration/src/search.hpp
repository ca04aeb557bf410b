#pragma once

#include "registration/src/optimiser.hpp"

namespace drrkit::registration {

/// The best candidate, with the evidence of the finest level and of the one above it. That is always from the
/// images' gradients, which tell a right fit from a wrong one far better than their values do.
struct Found {
  Candidate fine, coarse;
  bool is_mirrored = false;  ///< the X-ray is more like the mirror image of what the camera sees
};

/// Searches about `start` from coarse to fine, and drops the poor candidates level by level.
Found search(Optimiser& optimiser, const Problem& problem, const Candidate& start,
             const RegistrationOptions& options);

}  // namespace drrkit::registration
