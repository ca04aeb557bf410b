#pragma once

#include <vector>

#include "drrkit/geometry/pose.hpp"

namespace drrkit::registration {

/// `count` motions, the first of them none, spread evenly over turns about `centre` and shifts. The turns are
/// up to `degrees` about each of the `axes`, and the shifts up to `mm` along each.
std::vector<Pose> spread_motions(int count, const Point3D& centre, const Eigen::Matrix3d& axes,
                                 double degrees, double mm);

}  // namespace drrkit::registration
