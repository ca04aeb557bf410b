#include "renderer/meshes/tool_shape.cuh"

#include <Eigen/Geometry>

#include "drrkit/renderer/scene.hpp"
#include "geometry/common/polyline.hpp"
#include "support/require.hpp"

namespace drrkit {

std::vector<double> tool_shape(std::span<const Point3D> path, double thickness) {
  constexpr int kKnots = kernels::ToolShape<float>::kKnots;
  const double length = length_of(path);
  require_that(length > 0 && std::isfinite(length), "a tool's path needs a finite length above 0");
  require_that(thickness > 0 && std::isfinite(thickness), "a tool's thickness must be above 0, not ",
               thickness);
  const std::vector<Point3D> knots = evenly_along(path, 0, length, kKnots);
  std::vector<double> numbers{thickness};
  numbers.reserve(kernels::ToolShape<float>::kNumbers);
  // The normal turns no more than the path does, so that the tool is not twisted.
  Eigen::Vector3d ahead = Eigen::Vector3d::UnitZ(), normal = Eigen::Vector3d::UnitX();
  for (int n = 0; n < kKnots; ++n) {
    const Eigen::Vector3d next = (knots[std::min(n + 1, kKnots - 1)] - knots[std::max(n - 1, 0)]).eigen();
    if (!ahead.cross(next).isZero(0) || ahead.dot(next) < 0) normal = turn_between(ahead, next) * normal;
    ahead = next;
    numbers.insert(numbers.end(), {knots[n].x, knots[n].y, knots[n].z, normal.x(), normal.y(), normal.z()});
  }
  return numbers;
}

}  // namespace drrkit
