#pragma once

#include <array>
#include <filesystem>
#include <optional>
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

  double value_or(Column column, std::int64_t row, double otherwise) const {
    return columns[column].empty() ? otherwise : columns[column][row];
  }
};

/// Throws FileError, naming the line at fault.
PoseTable read_pose_table(const std::filesystem::path& path);

}  // namespace drrkit::jobs
