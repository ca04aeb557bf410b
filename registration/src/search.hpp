#pragma once

#include "registration/src/optimiser.hpp"

namespace drrkit::registration {

/// The best candidate at the finest level, and the same at the level above it.
struct Found {
  Candidate best;
  std::vector<Candidate> levels;
};

/// Searches about `start` from coarse to fine, and drops the poor candidates level by level.
Found search(Optimiser& optimiser, const Problem& problem, const Candidate& start, const RegistrationOptions& options);

}  // namespace drrkit::registration
