#pragma once

#include <array>
#include <filesystem>
#include <vector>

#include "drrkit/geometry/pose.hpp"

namespace drrkit::jobs {

/// A camera for each row: C-arm angles, or a matrix. What it has no column for, the job supplies.
struct PoseTable {
  enum Column { primary, secondary, roll, sod, x, y, z, sdd, fx, fy, cx, cy, kNamed };

  /// Each is empty or has a value for every row, in degrees, millimetres or pixels.
  std::array<std::vector<double>, kNamed> columns;
  std::vector<Pose> world_from_camera;
  std::int64_t rows = 0;
  std::filesystem::path path;
  std::vector<int> lines;  ///< each row's, in that file

  bool has(Column column) const { return !columns[column].empty(); }
  bool has_matrices() const { return !world_from_camera.empty(); }
  double value_or(Column column, std::int64_t row, double otherwise) const {
    return has(column) ? columns[column][row] : otherwise;
  }
  /// Only if it has fx.
  Eigen::Matrix3d intrinsics(std::int64_t row) const {
    return Eigen::Matrix3d{
        {columns[fx][row], 0, columns[cx][row]}, {0, columns[fy][row], columns[cy][row]}, {0, 0, 1}};
  }
};

/// Throws FileError, naming the line at fault.
PoseTable read_pose_table(const std::filesystem::path& path);

}  // namespace drrkit::jobs
