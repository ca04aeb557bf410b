#pragma once

#include <Eigen/Core>
#include <cmath>

namespace drrkit {

/// A displacement or a direction. Motions turn it, and do not move it.
struct Vector3D {
  double x = 0, y = 0, z = 0;

  static Vector3D from(const Eigen::Vector3d& v) { return {v.x(), v.y(), v.z()}; }
  Eigen::Vector3d eigen() const { return {x, y, z}; }

  double dot(const Vector3D& v) const { return x * v.x + y * v.y + z * v.z; }
  Vector3D cross(const Vector3D& v) const {
    return {y * v.z - z * v.y, z * v.x - x * v.z, x * v.y - y * v.x};
  }
  double norm() const { return std::sqrt(dot(*this)); }
  Vector3D normalized() const { return *this / norm(); }

  Vector3D operator-() const { return {-x, -y, -z}; }
  Vector3D operator+(const Vector3D& v) const { return {x + v.x, y + v.y, z + v.z}; }
  Vector3D operator-(const Vector3D& v) const { return {x - v.x, y - v.y, z - v.z}; }
  Vector3D operator*(double s) const { return {x * s, y * s, z * s}; }
  Vector3D operator/(double s) const { return {x / s, y / s, z / s}; }
  friend Vector3D operator*(double s, const Vector3D& v) { return v * s; }
  bool operator==(const Vector3D&) const = default;
};

/// A position. In the world's frame it is LPS, in millimetres.
struct Point3D {
  double x = 0, y = 0, z = 0;

  static Point3D from(const Eigen::Vector3d& p) { return {p.x(), p.y(), p.z()}; }
  Eigen::Vector3d eigen() const { return {x, y, z}; }

  Point3D operator+(const Vector3D& v) const { return {x + v.x, y + v.y, z + v.z}; }
  Point3D operator-(const Vector3D& v) const { return {x - v.x, y - v.y, z - v.z}; }
  Vector3D operator-(const Point3D& p) const { return {x - p.x, y - p.y, z - p.z}; }
  bool operator==(const Point3D&) const = default;
};

}  // namespace drrkit
