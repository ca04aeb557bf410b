#include "registration/src/starts.hpp"

#include <cmath>

#include "registration/src/angles.hpp"

namespace drrkit::registration {
namespace {

/// Term `index` of van der Corput's sequence, moved to lie between -1 and 1 and to begin with 0.
double halton(int index, int base) {
  double value = 0.5;
  for (double place = 1.0 / base; index > 0; index /= base, place /= base) value += place * (index % base);
  return 2 * (value - std::floor(value)) - 1;
}

}  // namespace

std::vector<Pose> spread_motions(int count, const Point3D& centre, const Eigen::Matrix3d& axes,
                                 double degrees, double mm) {
  const auto axis = [&](int index) { return Vector3D::from(axes.col(index)); };
  std::vector<Pose> motions;
  for (int i = 0; i < count; ++i) {
    // Halton's points. Euler angles cover the rotations evenly if the middle one's sine is uniform.
    const double tilt =
        kDegreesPerRadian * std::asin(halton(i, 7) * std::sin(std::min(degrees, 90.0) / kDegreesPerRadian));
    const Vector3D shift = axis(0) * halton(i, 2) + axis(1) * halton(i, 3) + axis(2) * halton(i, 13);
    motions.push_back(Pose::from_translation(shift * mm) *
                      Pose::from_axis_angle(axis(2), degrees * halton(i, 5), centre) *
                      Pose::from_axis_angle(axis(0), tilt, centre) *
                      Pose::from_axis_angle(axis(1), degrees * halton(i, 11), centre));
  }
  return motions;
}

}  // namespace drrkit::registration
