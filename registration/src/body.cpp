#include "registration/src/body.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "geometry/common/voxelise.hpp"
#include "registration/src/bodies/find_metal.hpp"
#include "support/require.hpp"

namespace drrkit::registration {
namespace {

/// A mesh becomes a volume, whose pyramid and Jacobians then serve it too. This many voxels are a quarter of
/// a millimetre wide for a knee implant, which is about a detector's pixel.
constexpr double kMeshVoxels = 1 << 24;
/// No detector resolves less, in mm, but a small mesh still gets kFewestMeshVoxels along its length.
constexpr double kFinestMeshSpacing = 0.15, kFewestMeshVoxels = 128, kMostMeshVoxels = 2048;
constexpr double kReferenceEnergy = 70;  // keV, as for a CT

/// A box along the mesh's principal axes, so that a long, slanted tool takes few voxels.
Grid grid_about(const Mesh& mesh) {
  Eigen::Matrix3Xd points(3, mesh.vertices().size());
  Eigen::Vector3d mean = Eigen::Vector3d::Zero();
  for (Eigen::Index n = 0; n < points.cols(); ++n) {
    points.col(n) = mesh.vertices()[n].eigen();
    mean += points.col(n) / static_cast<double>(points.cols());
  }
  Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
  for (const auto& point : points.colwise()) covariance += (point - mean) * (point - mean).transpose();
  const Eigen::Matrix3d axes = principal_axes(covariance);
  Eigen::AlignedBox3d box;
  for (const auto& point : points.colwise()) box.extend(Eigen::Vector3d(axes.transpose() * point));
  const double length = box.sizes().maxCoeff();
  const double spacing = std::max({std::cbrt(box.volume() / kMeshVoxels), length / kMostMeshVoxels,
                                   std::min(kFinestMeshSpacing, length / kFewestMeshVoxels)});
  const Eigen::Array3i size = (box.sizes().array() / spacing).cast<int>() + 2;
  return Grid::centred({size.x(), size.y(), size.z()}, {spacing, spacing, spacing},
                       Point3D::from(box.center()))
      .moved(Pose(axes, {}));
}

}  // namespace

RigidBody::RigidBody(const Volume& volume, Device device) {
  std::vector<float> mu = attenuation(volume);
  if (std::vector<float> metal = take_metal(volume, mu); !metal.empty())
    set_metal(trimmed(volume.grid(), std::move(metal)), device);
  if (!mu.empty()) tissue_.emplace(trimmed(volume.grid(), std::move(mu)), device);
}

RigidBody::RigidBody(const Tool& mesh, Device device) {
  const Grid grid = grid_about(mesh.mesh);
  std::vector<float> mu = voxelise(mesh.mesh, grid);
  const auto solid = static_cast<float>(mesh.material.attenuation(kReferenceEnergy));
  for (float& value : mu) value = std::max(value, 0.0F) * solid;
  require_that(std::ranges::max(mu) > 0, "the mesh '", mesh.name, "' encloses nothing to register");
  if (solid < kLeastMetalAttenuation) {
    tissue_.emplace(trimmed(grid, std::move(mu)), device);
  } else {
    set_metal(trimmed(grid, std::move(mu)), device);
  }
}

void RigidBody::set_metal(Volume mu, Device device) {
  metal_attenuation_ = typical_attenuation(mu.voxels());
  metal_.emplace(std::move(mu), device);
}

double projected_size(const Eigen::Matrix3d& mass_covariance) {
  // The sum of the eigenvalues' products in pairs, which the largest two rule. A bar's variance is a twelfth
  // of its squared length.
  const double pairs =
      (mass_covariance.trace() * mass_covariance.trace() - (mass_covariance * mass_covariance).trace()) / 2;
  return std::sqrt(12 * std::sqrt(pairs));
}

Eigen::Matrix3d principal_axes(const Eigen::Matrix3d& mass_covariance) {
  Eigen::Matrix3d axes =
      Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>().computeDirect(mass_covariance).eigenvectors();
  axes.col(0) = axes.col(1).cross(axes.col(2));
  return axes;
}

}  // namespace drrkit::registration
