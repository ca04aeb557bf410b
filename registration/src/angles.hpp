#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numbers>

namespace drrkit::registration {

inline constexpr double kDegreesPerRadian = 180 / std::numbers::pi;

/// The angle of the turn from one rotation to another.
inline double degrees_between(const Eigen::Matrix3d& a, const Eigen::Matrix3d& b) {
  return kDegreesPerRadian * std::acos(std::clamp((a.cwiseProduct(b).sum() - 1) / 2, -1.0, 1.0));
}

}  // namespace drrkit::registration
