// One level of the image pyramid, as the kernels take it.
#pragma once

#include <span>
#include <vector>

#include "registration/src/body.hpp"
#include "registration/src/step.cuh"
#include "registration/src/weighted_image.hpp"

namespace drrkit::registration {

/// The parameters that the search from one start has reached.
struct Candidate {
  std::vector<Pose> motions;                          ///< for each body
  std::vector<kernels::IntrinsicsChange> intrinsics;  ///< for each view
  double objective = 0;
  std::vector<kernels::SimilarityTerms> terms{};  ///< [view, body], at the last level
};

/// The fixed X-rays, the moving bodies, and the measure between them.
struct FitInputs {
  std::span<const WeightedImage> xrays;
  std::vector<const RigidBody*> bodies;
  Similarity similarity;
  /// The last body is what the chosen ones leave of a CT. It moves as it likes, and is not reported.
  bool has_background = false;
  std::optional<Deformation> background_field = std::nullopt;  ///< it deforms that body, before its motion

  std::size_t chosen() const { return bodies.size() - (has_background ? 1 : 0); }
};

/// The part of one X-ray that the bodies may reach, at one resolution.
struct LevelView {
  Camera camera;
  int channels;
  std::vector<float> features;  ///< [row, column, channel]
  std::vector<float> weights;
  kernels::PatchAxis across, down;
  float xray_floor, drr_floor;  ///< variances below which a patch counts as flat

  int pixels() const { return camera.width() * camera.height(); }
  int patches() const { return across.count * down.count; }
};

/// The mm that one pixel covers at a point.
double footprint_at(const Camera& camera, const Point3D& point);

Camera with_intrinsics(const Camera& camera, const kernels::IntrinsicsChange& change);

/// The pixels on which the bodies of any candidate fall, and `margin` more on each side.
Window projected_window(const FitInputs& inputs, int view, std::span<const Candidate> candidates,
                        double margin);

/// A view whose pixels cover `footprint` mm of the bodies, or as little as the X-ray's own do.
LevelView make_level(const FitInputs& inputs, int view, std::span<const Candidate> candidates,
                     double footprint);

}  // namespace drrkit::registration
