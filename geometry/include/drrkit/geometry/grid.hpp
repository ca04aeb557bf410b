#pragma once

#include <Eigen/Core>
#include <array>
#include <cstddef>

#include "drrkit/api.hpp"
#include "drrkit/geometry/point.hpp"
#include "drrkit/geometry/pose.hpp"

namespace drrkit {

/// Where a block of voxels lies in the world. Voxel centres are at whole indices (i, j, k).
class DRRKIT_API Grid {
 public:
  /// The most voxels along one axis.
  static constexpr int kMaxSide = 32766;

  /// `size` is {i, j, k}. The affine may shear and reflect. Throws InvalidArgument if it is singular or
  /// not finite, or if a side is not in 1 to kMaxSide.
  Grid(const std::array<int, 3>& size, const Eigen::Matrix4d& world_from_index);

  /// A grid along the world's axes, with its middle at `centre`.
  static Grid centred(const std::array<int, 3>& size, const Vector3D& spacing, const Point3D& centre = {});

  const std::array<int, 3>& size() const { return size_; }
  std::size_t voxel_count() const { return static_cast<std::size_t>(size_[0]) * size_[1] * size_[2]; }
  /// The place of a voxel in an array stored [k, j, i].
  std::size_t offset(int i, int j, int k) const {
    return (static_cast<std::size_t>(k) * size_[1] + j) * size_[0] + i;
  }

  Eigen::Matrix4d world_from_index() const;
  Eigen::Matrix4d index_from_world() const;
  Point3D to_world(const Point3D& index) const;
  Point3D to_index(const Point3D& world) const;

  /// The distance between neighbouring voxel centres along i, j and k.
  Vector3D spacing() const;
  Point3D centre() const;
  /// The outer corners of the outermost voxels.
  std::array<Point3D, 8> corners() const;
  /// The distance from the centre to the farthest corner.
  double radius() const;
  Grid moved(const Pose& new_from_old) const;

  bool operator==(const Grid&) const = default;

 private:
  std::array<int, 3> size_;
  Eigen::Matrix3d axes_;
  Eigen::Matrix3d inverse_axes_;
  Point3D origin_;
};

}  // namespace drrkit
