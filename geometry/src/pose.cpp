#include "drrkit/geometry/pose.hpp"

#include <Eigen/Geometry>
#include <cmath>

#include "drrkit/error.hpp"
#include "geometry/common/angles.hpp"
#include "support/message.hpp"

namespace drrkit {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;

constexpr double kRigidTolerance = 1e-3;

double distance_from_orthonormal(const Matrix3d& m) {
  return (m.transpose() * m - Matrix3d::Identity()).cwiseAbs().maxCoeff();
}

Matrix3d cross_matrix(const Vector3d& v) {
  return (Matrix3d() << 0, -v.z(), v.y(), v.z(), 0, -v.x(), -v.y(), v.x(), 0).finished();
}

/// The matrix that takes a twist's first three components to its pose's translation.
Matrix3d left_jacobian(const Vector3d& omega) {
  const double t2 = omega.squaredNorm();
  // The closed forms cancel near zero, where three terms of their series are exact to rounding.
  double a = 1.0 / 2 - t2 / 24 + t2 * t2 / 720;
  double b = 1.0 / 6 - t2 / 120 + t2 * t2 / 5040;
  if (t2 > 1e-4) {
    const double t = std::sqrt(t2);
    a = 2 * std::pow(std::sin(t / 2), 2) / t2;
    b = (t - std::sin(t)) / (t2 * t);
  }
  const Matrix3d w = cross_matrix(omega);
  return Matrix3d::Identity() + a * w + b * w * w;
}

}  // namespace

Pose::Pose(const Matrix3d& rotation, const Vector3D& translation)
    : rotation_(rotation), translation_(translation) {
  if (!rotation.allFinite() || !translation.eigen().allFinite()) {
    throw InvalidArgument("the pose holds a NaN or an infinity");
  }
  const double distance = distance_from_orthonormal(rotation);
  if (distance > kRigidTolerance) {
    throw InvalidArgument(
        message("the pose is singular, scaled or sheared: its rotation is off orthonormal by ", distance,
                ", and at most ", kRigidTolerance, " is allowed"));
  }
  if (rotation.determinant() < 0) {
    throw InvalidArgument(
        "the pose is a reflection; for a mirrored image, negate the rotation's first column and fx");
  }
  // Newton's iteration for the nearest rotation. A true rotation keeps its bits, so files round-trip.
  while (distance_from_orthonormal(rotation_) > 1e-14) {
    rotation_ = (0.5 * (rotation_ + rotation_.inverse().transpose())).eval();
  }
}

Pose Pose::from_matrix(const Eigen::Matrix4d& matrix) {
  if (!((matrix.row(3) - Eigen::RowVector4d(0, 0, 0, 1)).norm() < 1e-6)) {
    throw InvalidArgument(message("the pose's last row is (", matrix(3, 0), ", ", matrix(3, 1), ", ",
                                  matrix(3, 2), ", ", matrix(3, 3),
                                  ") and must be (0, 0, 0, 1); is the matrix transposed?"));
  }
  return {matrix.topLeftCorner<3, 3>(), Vector3D::from(matrix.topRightCorner<3, 1>())};
}

Pose Pose::from_translation(const Vector3D& translation) {
  return {Matrix3d::Identity(), translation};
}

Pose Pose::from_axis_angle(const Vector3D& axis, double degrees, const Point3D& centre) {
  if (!(axis.norm() > 0)) throw InvalidArgument("the axis of a rotation must not be zero");
  const Matrix3d rotation = Eigen::AngleAxisd(to_radians(degrees), axis.normalized().eigen()).matrix();
  return {rotation, Vector3D::from(centre.eigen() - rotation * centre.eigen())};
}

Pose Pose::exp(const Twist& twist) {
  const Vector3d omega = twist.tail<3>();
  const Matrix3d jacobian = left_jacobian(omega);
  return {Matrix3d::Identity() + cross_matrix(omega) * jacobian, Vector3D::from(jacobian * twist.head<3>())};
}

Twist Pose::log() const {
  // Eigen goes through a quaternion, which stays accurate at 0 and at pi.
  const Eigen::AngleAxisd rotation(rotation_);
  const Vector3d omega = rotation.angle() * rotation.axis();
  return (Twist() << left_jacobian(omega).inverse() * translation_.eigen(), omega).finished();
}

Eigen::Matrix4d Pose::matrix() const {
  Eigen::Matrix4d m = Eigen::Matrix4d::Identity();
  m.topLeftCorner<3, 3>() = rotation_;
  m.topRightCorner<3, 1>() = translation_.eigen();
  return m;
}

Pose Pose::inverse() const {
  return {rotation_.transpose(), Vector3D::from(-(rotation_.transpose() * translation_.eigen()))};
}

Pose Pose::operator*(const Pose& other) const {
  return {rotation_ * other.rotation_, *this * other.translation_ + translation_};
}

Point3D Pose::operator*(const Point3D& point) const {
  return Point3D::from(rotation_ * point.eigen()) + translation_;
}

Vector3D Pose::operator*(const Vector3D& vector) const {
  return Vector3D::from(rotation_ * vector.eigen());
}

}  // namespace drrkit
