// Eigen's types as the kernels' own, and back.
#pragma once

#include "drrkit/geometry/pose.hpp"
#include "renderer/device/math.cuh"

namespace drrkit::registration {

inline kernels::Vec3<double> to_kernel(const Eigen::Vector3d& v) {
  return {v.x(), v.y(), v.z()};
}

inline kernels::Mat3<double> to_kernel(const Eigen::Matrix3d& m) {
  return {{m(0, 0), m(1, 0), m(2, 0)}, {m(0, 1), m(1, 1), m(2, 1)}, {m(0, 2), m(1, 2), m(2, 2)}};
}

inline kernels::Affine<double> to_kernel(const Pose& pose) {
  return {to_kernel(pose.rotation()), to_kernel(pose.translation().eigen())};
}

inline Pose to_pose(const kernels::Affine<double>& motion) {
  Eigen::Matrix3d rotation;
  for (int i = 0; i < 9; ++i) rotation(i % 3, i / 3) = motion.linear.column(i / 3)[i % 3];
  return {rotation, {motion.offset.x, motion.offset.y, motion.offset.z}};
}

}  // namespace drrkit::registration
