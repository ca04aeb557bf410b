#pragma once

#include <Eigen/Geometry>
#include <span>
#include <vector>

#include "drrkit/geometry/point.hpp"

namespace drrkit {

/// The least turn from one direction to another. Eigen's own brings in an SVD, which is slow to compile.
inline Eigen::Quaterniond turn_between(const Eigen::Vector3d& from, const Eigen::Vector3d& to) {
  const Eigen::Vector3d middle = from.normalized() + to.normalized();
  const Eigen::Vector3d half = middle.norm() > 1e-9 ? middle.normalized() : from.unitOrthogonal();
  const Eigen::Vector3d axis = from.normalized().cross(half);
  return {from.normalized().dot(half), axis.x(), axis.y(), axis.z()};
}

inline double length_of(std::span<const Point3D> path) {
  double length = 0;
  for (std::size_t n = 1; n < path.size(); ++n) length += (path[n] - path[n - 1]).norm();
  return length;
}

/// `count` points, evenly between two distances along a path of two or more. Past its end it goes straight
/// on.
inline std::vector<Point3D> evenly_along(std::span<const Point3D> path, double from, double to, int count) {
  std::vector<Point3D> points;
  std::size_t next = 1;
  double passed = 0;
  const auto piece = [&] { return path[next] - path[next - 1]; };
  for (int n = 0; n < count; ++n) {
    const double wanted = from + (to - from) * n / (count - 1);
    for (; next + 1 < path.size() && passed + piece().norm() <= wanted; ++next) passed += piece().norm();
    points.push_back(piece().norm() > 0 ? path[next - 1] + piece().normalized() * (wanted - passed)
                                        : path[next]);
  }
  return points;
}

}  // namespace drrkit
