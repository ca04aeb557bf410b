// One level of the image pyramid, as the kernels take it.
#pragma once

#include <span>
#include <vector>

#include "registration/src/inputs.hpp"

namespace drrkit::registration {

/// The part of one X-ray that the bodies may reach, at one resolution.
struct LevelView {
  Camera camera;
  int channels;
  std::shared_ptr<const FilteredXray> xray;
  kernels::PatchAxis across, down;
  float xray_floor, drr_floor;  ///< variances below which a patch counts as flat

  int pixels() const { return camera.width() * camera.height(); }
  int patches() const { return across.count * down.count; }
};

/// A start may put a body at the source. It then counts as no more magnified than this.
inline constexpr double kMaxMagnification = 20;

/// The mm that one pixel covers at a point.
double footprint_at(const Camera& camera, const Point3D& point);

/// The variance of a DRR's features below which it counts as flat, where pixels cover `footprint` mm.
float drr_floor(const FitInputs& inputs, double footprint);

Camera with_intrinsics(const Camera& camera, const kernels::IntrinsicsChange& change);

/// The camera that sees a body, unmoved, as `camera` sees it after `motion`.
Camera camera_for_unmoved(const Camera& camera, const Pose& motion);

/// A view whose pixels cover `footprint` mm of the bodies, or as little as the X-ray's own do.
LevelView make_level(const FitInputs& inputs, int view, std::span<const Candidate> candidates,
                     double footprint);

/// The part of a level that some of its candidates may reach.
LevelView cropped(const LevelView& level, const FitInputs& inputs, int view,
                  std::span<const Candidate> candidates);

}  // namespace drrkit::registration
