// What is fitted to what, and the parameters that a search moves.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "registration/src/body.hpp"
#include "registration/src/regions.cuh"
#include "registration/src/step.cuh"
#include "registration/src/weighted_image.hpp"

namespace drrkit::registration {

/// How each part of one view matches.
struct LocalMatches {
  std::vector<float> patch_objectives;
  int regions_across = 0;
  std::vector<kernels::RegionMatch> regions{};  ///< [body, region]
};

/// The parameters that the search from one start has reached.
struct Candidate {
  std::vector<Pose> motions;                          ///< for each body
  std::vector<kernels::IntrinsicsChange> intrinsics;  ///< for each view
  double objective = 0;
  std::vector<kernels::SimilarityTerms> terms{};  ///< [view, body], at the last level
  std::vector<LocalMatches> local{};              ///< for each view, if that level was inspected
};

class AngleLimits;

/// The fixed X-rays, the moving bodies, and the measure between them.
struct FitInputs {
  std::span<const WeightedImage> xrays;
  std::vector<const RigidBody*> bodies;
  Similarity similarity;
  /// The last body is what the others leave of a CT. It has a motion of its own, and no BodyFit in the
  /// result.
  bool has_background = false;
  std::optional<Deformation> background_field = std::nullopt;  ///< it deforms that body, before its motion
  double metal_depth = HUGE_VAL;                               ///< as in Registration
  std::vector<kernels::MotionRange> ranges{};                  ///< for each body, or none
  const AngleLimits* angle_limits = nullptr;                   ///< only in a search from anywhere
  /// A body is a box from within a patient, and the X-ray shows far more than it holds.
  bool is_cut_out = false;

  /// The bodies without the background.
  std::size_t reported_count() const { return bodies.size() - (has_background ? 1 : 0); }
  bool has_metal() const {
    return std::ranges::any_of(bodies, [](const RigidBody* body) { return body->metal().has_value(); });
  }
  bool has_tissue() const {
    return std::ranges::any_of(bodies, [](const RigidBody* body) { return body->tissue().has_value(); });
  }

  /// With `count` of the bodies, from `first`, and no background.
  FitInputs with_bodies(std::size_t first, std::size_t count = 1) const {
    FitInputs part{xrays, {&bodies[first], &bodies[first] + count}, similarity};
    part.metal_depth = metal_depth;
    part.angle_limits = angle_limits;
    if (!ranges.empty()) part.ranges.assign(&ranges[first], &ranges[first] + count);
    return part;
  }
  FitInputs in_view(std::size_t view) const {
    FitInputs part = *this;
    part.xrays = xrays.subspan(view, 1);
    return part;
  }
  /// Gradients tell a right fit from a wrong one far better than values do.
  FitInputs by_gradients() const {
    FitInputs same = *this;
    same.similarity = Similarity::gradient_ncc;
    return same;
  }
};

}  // namespace drrkit::registration
