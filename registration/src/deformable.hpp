// Bones in soft tissue that follows them.
#pragma once

#include "drrkit/renderer/deformation_model.hpp"
#include "registration/src/search.hpp"

namespace drrkit::registration {

/// What the groups leave of a CT, and then what each has above water. They add up to the CT, and a bone that
/// moves leaves no air behind.
std::vector<Volume> lift_bones(const Body& ct, const std::vector<std::vector<std::string>>& groups);

/// From a fit with a rigid background, it takes turns: the background follows the bones, and the bones are
/// fitted against it.
SearchResult follow_bones(Optimiser& optimiser, const Queue& queue, const DeformationModel& model,
                          FitInputs inputs, const SearchResult& found, const RegistrationOptions& options);

/// The field in which each bone has made its motion, and the rest of the CT its own.
DisplacementField whole_field(const DeformationModel& model, std::span<const Pose> motions, const Pose& rest);

}  // namespace drrkit::registration
