#pragma once

#include <optional>

#include "drrkit/renderer/scene.hpp"
#include "registration/src/bodies/volume_pyramid.hpp"

namespace drrkit::registration {

/// What moves as one. Its metal is kept apart from the rest, since a detector does not show it linearly.
class RigidBody {
 public:
  /// Throws InvalidArgument if the volume is all air.
  RigidBody(const Volume& volume, Device device);
  RigidBody(const Tool& mesh, Device device);

  /// One of these may be absent.
  const std::optional<VolumePyramid>& tissue() const { return tissue_; }
  const std::optional<VolumePyramid>& metal() const { return metal_; }
  /// Of the solid metal, which a pyramid's blur understates.
  double metal_attenuation() const { return metal_attenuation_; }

  /// The tissue, or else the metal. It stands for the whole body's shape.
  const VolumePyramid& bulk() const { return tissue_ ? *tissue_ : metal_.value(); }
  const Grid& grid() const { return bulk().finest().projector.grid(); }
  const Point3D& centre() const { return bulk().centre(); }
  const Eigen::Matrix3d& mass_covariance() const { return bulk().mass_covariance(); }
  /// How far a turn of one radian moves a typical point.
  double radius() const { return std::sqrt(mass_covariance().trace() / 2); }

 private:
  void set_metal(Volume mu, Device device);

  std::optional<VolumePyramid> tissue_, metal_;
  double metal_attenuation_ = 0;
};

/// The side of a square as large as the largest projection of a mass with this covariance.
double projected_size(const Eigen::Matrix3d& mass_covariance);

/// The principal axes of a mass as a rotation's columns, from the thinnest.
Eigen::Matrix3d principal_axes(const Eigen::Matrix3d& mass_covariance);

}  // namespace drrkit::registration
