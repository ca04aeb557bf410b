#include "drrkit/io/pose_file.hpp"

#include "geometry/common/angles.hpp"
#include "io/common/encoding.hpp"
#include "io/common/numbers.hpp"
#include "io/src/cameras/pinhole.hpp"
#include "support/atomic_file.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

constexpr std::string_view kNoPose = "NOT_OPTIMIZED";

Pose world_from_jointtrack(const Camera& camera) {
  return camera.world_from_camera() * Pose(jointtrack_axes(), {});
}

/// The translation, and the degrees about z, x and y with R = Rz Rx Ry.
std::string six_numbers(const Pose& pose, std::string_view separator) {
  const Eigen::Vector3d degrees = zxy_angles(pose.rotation()).unaryExpr(&to_degrees);
  std::string text;
  for (const double number :
       {pose.translation().x, pose.translation().y, pose.translation().z, degrees[0], degrees[1], degrees[2]})
    text += message(text.empty() ? "" : separator, format_number(number));
  return text;
}

Pose pose_in(const Table& table, const Row& row) {
  if (row.cells.size() != 6)
    refuse("line ", row.line, " has ", row.cells.size(),
           " entries, and a pose has 6: x_tran, y_tran, z_tran, z_rot, x_rot, y_rot");
  const auto number = [&](int column) { return table.number(row, column, message("entry ", column + 1)); };
  return Pose::from_translation({number(0), number(1), number(2)}) *
         Pose::from_axis_angle({0, 0, 1}, number(3)) * Pose::from_axis_angle({1, 0, 0}, number(4)) *
         Pose::from_axis_angle({0, 1, 0}, number(5));
}

/// Refuses another order of the angles, which the same numbers would be misread in.
void check_heading(const Row& row) {
  std::string words;
  for (const std::string& cell : row.cells) {
    for (const std::string& word : heading_words(cell)) words += word;
  }
  for (const char* known :
       {"jteuler312", "jtaeulerkinematics", "jtaeulerpose", "xtranytranztranzrotxrotyrot"}) {
    if (words == known) return;
  }
  refuse("line ", row.line,
         " is neither a pose, nor JT_EULER_312, nor the heading x_tran, y_tran, z_tran, z_rot, x_rot, y_rot");
}

}  // namespace
}  // namespace drrkit::io

namespace drrkit {

void write_poses(const std::filesystem::path& path, std::span<const PoseRow> rows,
                 const std::optional<Camera>& camera) {
  std::string text;
  if (io::has_ending(path, ".csv")) {
    text =
        "frame,body,matched,converged,score,uncertainty_mm,x_mm,y_mm,z_mm,rz_degrees,rx_degrees,ry_degrees\n";
    for (const PoseRow& row : rows) {
      text += message(row.frame, ',', io::csv_cell(row.body), ',', row.matched, ',', row.converged, ',',
                      io::format_number(row.score), ',', io::format_number(row.uncertainty), ',',
                      io::six_numbers(row.motion, ","), '\n');
    }
    return write_atomically(path, text);
  }
  if (!io::has_ending(path, ".jts")) throw_unwritable(path, "a table of poses must end in .csv or .jts");
  if (!camera) throw_unwritable(path, "JointTrack's poses count from a camera; give it");
  text = "JT_EULER_312\nx_tran, y_tran, z_tran, z_rot, x_rot, y_rot\n";
  for (const PoseRow& row : rows) {
    if (row.body != rows.front().body) throw_unwritable(path, "a .jts file holds one body");
    text += row.matched ? io::six_numbers(io::world_from_jointtrack(*camera).inverse() * row.motion, ", ")
                        : message(io::kNoPose, ", 0, 0, 0, 0, 0");
    text += '\n';
  }
  write_atomically(path, text);
}

std::vector<std::optional<Pose>> read_poses(const std::filesystem::path& path, const Camera& camera) {
  return io::reading(path, [&] {
    const io::Table table(io::read_text(path));
    std::vector<std::optional<Pose>> motions;
    for (const io::Row& row : table.rows()) {
      if (lower(row.cell(0)) == lower(io::kNoPose)) {
        motions.emplace_back();
      } else if (motions.empty() && !io::Table::is_number(row.cell(0))) {
        io::check_heading(row);
      } else {
        motions.emplace_back(io::world_from_jointtrack(camera) * io::pose_in(table, row));
      }
    }
    if (motions.empty()) io::refuse("it holds no pose");
    return motions;
  });
}

}  // namespace drrkit
