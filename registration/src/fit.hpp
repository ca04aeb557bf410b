// One frame, from its X-rays to its verdict.
#pragma once

#include <chrono>

#include "registration/src/prepared_bodies.hpp"
#include "registration/src/verdict/verdict.hpp"

namespace drrkit::registration {

/// Fits the bodies to one frame's X-rays, in as many attempts as its caller makes.
class FrameFitter {
 public:
  /// Throws InvalidArgument for an X-ray that cannot be used.
  FrameFitter(const PreparedBodies& prepared, std::span<const Xray> xrays);
  ~FrameFitter();
  FrameFitter(const FrameFitter&) = delete;
  FrameFitter& operator=(const FrameFitter&) = delete;

  /// Throws InvalidArgument if a camera misses the bodies after these motions.
  void check_in_view(std::span<const Pose> start) const;

  /// `start` has a motion for each body, and `also` has another or none.
  Verdict fit(std::span<const Pose> start, const RegistrationOptions& options,
              std::span<const Pose> also = {});

  /// Gives a fit that has failed another reason, if the X-rays' negatives do show the bodies.
  void check_polarity(std::span<const Pose> start, const RegistrationOptions& options, Verdict& verdict);

  /// The result, with the time and the iterations of all attempts.
  Registration finish(Verdict verdict) const;

 private:
  Verdict fit_with(FitInputs inputs, const Candidate& start, std::span<const Candidate> further,
                   const RegistrationOptions& options);
  /// From what a search has found: fits the depth of metal, seeks contenders, and judges the best.
  Verdict conclude(FitInputs inputs, std::vector<Candidate> found, const Candidate& start,
                   const RegistrationOptions& options);

  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  const PreparedBodies& prepared_;
  std::span<const Xray> xrays_;
  std::vector<WeightedImage> images_;
  Queue queue_;
  Arena arena_;
  Optimiser optimiser_;
};

}  // namespace drrkit::registration
