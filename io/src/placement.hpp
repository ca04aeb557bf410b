#pragma once

#include <optional>

#include "drrkit/geometry/grid.hpp"
#include "io/src/arrays/stored_array.hpp"
#include "io/src/notes.hpp"

namespace drrkit::io {

/// The array's own grid if it has one; else the first voxel is the origin, and the axes are LPS.
inline Grid grid_of(const StoredArray& array, const Vector3D& spacing = {1, 1, 1}) {
  Eigen::Matrix4d affine = Eigen::Vector4d(spacing.x, spacing.y, spacing.z, 1).asDiagonal();
  if (array.world_from_index) {
    affine.topRows<3>() =
        Eigen::Map<const Eigen::Matrix<double, 4, 3>>(array.world_from_index->data()).transpose();
  }
  return {{static_cast<int>(array.size[0]), static_cast<int>(array.size[1]), static_cast<int>(array.size[2])},
          affine};
}

/// A volume as its file has it, before its values are checked.
struct PlacedValues {
  Grid grid;
  std::vector<float> values;
  Notes notes;
  std::string unit;       ///< if the file names one
  std::string not_hu;     ///< why the header rules out HU, if it does
  bool is_float = false;  ///< whether the file could hold a NaN
};

}  // namespace drrkit::io
