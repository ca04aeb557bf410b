#pragma once

#include "registration/src/covariance.hpp"
#include "registration/src/inputs.hpp"

namespace drrkit::registration {

/// Beyond this many mm, three standard deviations are about 5 mm.
inline constexpr double kMostUncertainty = 1.5;

/// The covariance of each body's motion at the finest level's `fit`. `bodies` gives the scores and misfits.
std::vector<Covariance> fit_covariances(const FitInputs& inputs, const Candidate& fit,
                                        std::span<const BodyFit> bodies, const RegistrationOptions& options);

/// Weighs a body's motion and its covariance against what the user holds, or knows of `start`.
void apply_priors(const RigidBody& body, const Pose& start, const Camera& camera,
                  const RegistrationOptions& options, Pose& motion, Covariance& covariance);

/// Sets a fit's uncertainty and free directions. They cover its rivals too, each of which may be the truth.
void describe_uncertainty(const RigidBody& body, const Camera& camera, Covariance covariance, BodyFit& fit);

}  // namespace drrkit::registration
