#pragma once

#include <Eigen/Core>

#include "drrkit/api.hpp"
#include "drrkit/geometry/point.hpp"

namespace drrkit {

/// An element of se(3): three components of translation (mm), then three of rotation (radians).
using Twist = Eigen::Matrix<double, 6, 1>;

/// A proper rigid motion. Name a variable after both of its frames, so that
/// `world_from_camera * camera_from_tool` reads as right and the reverse as wrong.
class DRRKIT_API Pose {
 public:
  /// The identity.
  Pose() = default;

  /// A rotation that is off orthonormal by up to 1e-3, as typed digits are, becomes the nearest true one.
  /// Throws InvalidArgument for anything further off, a reflection, or a value that is not finite.
  Pose(const Eigen::Matrix3d& rotation, const Vector3D& translation);

  static Pose from_matrix(const Eigen::Matrix4d& matrix);
  static Pose from_translation(const Vector3D& translation);
  /// A right-handed turn about the line through `centre` along `axis`.
  static Pose from_axis_angle(const Vector3D& axis, double degrees, const Point3D& centre = {});

  static Pose exp(const Twist& twist);
  /// The twist of this pose whose angle is at most pi.
  Twist log() const;

  const Eigen::Matrix3d& rotation() const { return rotation_; }
  const Vector3D& translation() const { return translation_; }
  Eigen::Matrix4d matrix() const;
  Pose inverse() const;

  Pose operator*(const Pose& other) const;
  Point3D operator*(const Point3D& point) const;
  Vector3D operator*(const Vector3D& vector) const;
  bool operator==(const Pose&) const = default;

 private:
  Eigen::Matrix3d rotation_ = Eigen::Matrix3d::Identity();
  Vector3D translation_;
};

}  // namespace drrkit
