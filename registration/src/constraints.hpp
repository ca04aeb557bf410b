// What the user knows of the pose, as bounds on the search.
#pragma once

#include <array>
#include <string_view>

#include "registration/src/angles.hpp"
#include "registration/src/inputs.hpp"

namespace drrkit::registration {

/// The degrees of freedom, in the order of kernels::MotionRange.
inline constexpr std::array<std::string_view, kernels::kMotionParameters> kFreedomNames{"x",  "y",  "depth",
                                                                                        "rx", "ry", "rz"};
/// Throws InvalidArgument for another name.
int freedom_of(std::string_view name);

/// Throws InvalidArgument for options out of range, or at odds with each other.
void check_options(const RegistrationOptions& options);

/// The mm along a camera's beam at which a body may lie when nothing else is known.
std::array<double, 2> usual_distances(const Camera& camera, const RigidBody& body);

/// Where each body may go from its start. The first camera gives the axes.
std::vector<kernels::MotionRange> ranges_about(const FitInputs& inputs, const Candidate& start,
                                               const RegistrationOptions& options);

bool is_within(const kernels::MotionRange& range, const Pose& motion);

/// The limits of a search from anywhere on the first camera's angles.
class AngleLimits {
 public:
  AngleLimits(const RegistrationOptions& options, const Camera& camera);

  /// Whether a body that has turned so is seen from within `slack` degrees of them.
  bool allow(const Eigen::Matrix3d& turn, double slack) const;

 private:
  std::optional<std::array<double, 2>> primary_, secondary_, roll_;
  Eigen::Vector3d beam_, up_;
};

}  // namespace drrkit::registration
