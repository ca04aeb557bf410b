#pragma once

#include "registration/src/verdict/rivals.hpp"

namespace drrkit::registration {

/// A fit is ambiguous unless it leads each contender by this many standard deviations.
inline constexpr double kDecisiveLead = 2.5;

/// A result, and how each body has fared.
struct Verdict {
  Registration result;
  /// For each body, whether the X-rays show it so, even if a rival pose would do as well.
  std::vector<bool> is_found;
  double objective = 0;  ///< at the finest level

  bool has_found_all() const { return std::ranges::all_of(is_found, std::identity{}); }
};

/// The result of a search from `start`: its cameras and motions, how uncertain they are, and whether to trust
/// them. `best` is as the finest level left it, and `contenders` has a list for each reported body.
Verdict assess(Optimiser& optimiser, const FitInputs& inputs, const Candidate& best,
               std::span<const std::vector<Contender>> contenders, const Candidate& start,
               const RegistrationOptions& options);

}  // namespace drrkit::registration
