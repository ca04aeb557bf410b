#pragma once

#include <span>

#include "registration/src/arena.hpp"
#include "registration/src/level.hpp"

namespace drrkit::registration {

/// What a level of one iteration, by gradient_ncc, leaves in its candidates' LocalMatches.
enum class Inspection {
  none,
  patches,
  regions,  ///< those too, for a single candidate
};

/// How one level is searched.
struct LevelSettings {
  double footprint;   ///< the mm of the bodies that a pixel covers
  double robustness;  ///< k in patches.cuh
  double damping;     ///< at first
  double tolerance;   ///< a shorter step, in pixels, ends the search
  int iterations;     ///< at most
  bool together;      ///< the bodies move as one
  bool fits_intrinsics;
  Inspection inspection = Inspection::none;
};

/// Improves many candidates at once, on one device. Between a level's start and its end, the host only asks
/// whether all have finished.
class Optimiser {
 public:
  Optimiser(const Queue& queue, Arena& arena) : queue_(queue), arena_(arena) {}

  /// Leaves each candidate at its best, with the objective and its terms there.
  void improve(const FitInputs& inputs, const LevelSettings& settings, std::span<Candidate> candidates);

  /// For other work on the device between two levels.
  const Queue& queue() const { return queue_; }
  Arena& arena() const { return arena_; }

  int iterations() const { return iterations_; }

 private:
  const Queue& queue_;
  Arena& arena_;
  int iterations_ = 0;
};

}  // namespace drrkit::registration
