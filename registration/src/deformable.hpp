// Bones in soft tissue that follows them.
#pragma once

#include "drrkit/renderer/deformation_model.hpp"
#include "registration/src/search.hpp"

namespace drrkit::registration {

/// What the groups leave of a CT, and then what each has above water. They add up to the CT, and a bone that
/// moves leaves no air behind.
std::vector<Volume> separate_bones(const Body& ct, const std::vector<std::vector<std::string>>& groups);

/// The field with which the background follows the first `bones` bodies.
class FollowingTissue {
 public:
  FollowingTissue(const Queue& queue, const DeformationModel& model, std::size_t bones);

  /// From a fit with a rigid background, it takes turns: the background follows the bones, and the bones are
  /// fitted against it. The inputs keep the last field, which lasts as long as this does.
  Candidate fit(Optimiser& optimiser, FitInputs& inputs, Candidate best,
                const RegistrationOptions& options) const;

 private:
  const DeformationModel& model_;
  std::size_t bones_;
  Buffer<float> values_, placement_;
  Buffer<std::uint8_t> scratch_;
};

/// The field in which each bone has made its motion, and the rest of the CT its own.
DisplacementField whole_field(const DeformationModel& model, std::span<const Pose> motions, const Pose& rest);

}  // namespace drrkit::registration
