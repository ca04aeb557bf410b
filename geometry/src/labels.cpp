#include "drrkit/geometry/labels.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "geometry/common/label_scanner.hpp"
#include "geometry/common/runs.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace drrkit {
namespace {

using Runs = std::vector<Structure::Run>;

/// Whole rows move where the grids' voxels coincide, and their axes are at most reversed. Else it is nothing.
std::optional<Runs> flip_runs(const Runs& runs, const Grid& from, const Grid& to) {
  const Eigen::Matrix<double, 3, 4> new_from_old =
      (to.index_from_world() * from.world_from_index()).topRows<3>();
  const Eigen::Array3d signs = new_from_old.diagonal().array().sign(),
                       shift = new_from_old.col(3).array().round();
  const Eigen::Vector3d old_size = Eigen::Vector3i(from.size().data()).cast<double>();
  const Eigen::Array3d most_off =
      ((new_from_old.leftCols<3>() - Eigen::Matrix3d(signs.matrix().asDiagonal())).cwiseAbs() * old_size)
          .array() +
      (new_from_old.col(3).array() - shift).abs();
  if (!((most_off < 0.1).all() && (signs != 0).all() && (shift.abs() < 4.0 * Grid::kMaxSide).all()))
    return std::nullopt;
  Runs rows;
  for_each_row(runs, from, [&](int i, int j, int k, int count) {
    const Eigen::Array3i first =
        (signs * Eigen::Array3d(signs.x() > 0 ? i : i + count - 1, j, k) + shift).cast<int>();
    const int begin = std::max(0, first.x()), end = std::min(to.size()[0], first.x() + count);
    if (begin < end && first.y() >= 0 && first.y() < to.size()[1] && first.z() >= 0 &&
        first.z() < to.size()[2])
      rows.push_back({to.offset(begin, first.y(), first.z()), static_cast<std::size_t>(end - begin)});
  });
  std::ranges::sort(rows, {}, &Structure::Run::start);
  Runs joined;
  for (const auto& [start, length] : rows) extend_runs(joined, start, length);
  return joined;
}

/// The voxels of `to` whose nearest voxel of `from` is in `runs`. Only their bounding box is visited.
Runs resample_runs(const Runs& runs, const Grid& from, const Grid& to) {
  if (runs.empty()) return {};
  if (std::optional<Runs> flipped = flip_runs(runs, from, to)) return std::move(*flipped);
  Eigen::Array3i low = Eigen::Array3i::Constant(Grid::kMaxSide);
  Eigen::Array3i high = Eigen::Array3i::Zero();
  for_each_row(runs, from, [&](int i, int j, int k, int count) {
    low = low.min(Eigen::Array3i(i, j, k));
    high = high.max(Eigen::Array3i(i + count, j + 1, k + 1));
  });
  const Eigen::Array3i box = high - low;
  const auto in_box = [&](const Eigen::Array3i& p) {
    return (static_cast<std::size_t>(p.z()) * box.y() + p.y()) * box.x() + p.x();
  };
  std::vector<std::uint8_t> inside(in_box({0, 0, box.z()}));
  for_each_row(runs, from, [&](int i, int j, int k, int count) {
    std::fill_n(&inside[in_box(Eigen::Array3i(i, j, k) - low)], count, 1);
  });

  const Eigen::Array3d size(to.size()[0], to.size()[1], to.size()[2]);
  Eigen::Array3d least = size;
  Eigen::Array3d most = Eigen::Array3d::Zero();
  for (int c = 0; c < 8; ++c) {
    const auto edge = [&](int axis) { return ((c >> axis & 1) != 0 ? high : low)[axis] - 0.5; };
    const Eigen::Array3d corner = to.to_index(from.to_world({edge(0), edge(1), edge(2)})).eigen();
    least = least.min(corner.floor().max(0));
    most = most.max((corner.ceil() + 1).min(size));
  }
  const Eigen::Array3i begin = least.cast<int>();
  const Eigen::Array3i end = most.cast<int>();
  const Eigen::Matrix4d old_from_new = from.index_from_world() * to.world_from_index();
  const Eigen::Array3d step = old_from_new.col(0).head<3>();
  Runs result;
  for (int k = begin.z(); k < end.z(); ++k) {
    for (int j = begin.y(); j < end.y(); ++j) {
      // A little over a half, so that rounding does not decide for centres that lie midway between two
      // voxels.
      const Eigen::Array3d row = (old_from_new * Eigen::Vector4d(0, j, k, 1)).head<3>().array() + 0.5001;
      for (int i = begin.x(); i < end.x(); ++i) {
        const Eigen::Array3d p = row + i * step;
        if ((p >= low.cast<double>() && p < high.cast<double>()).all() &&
            inside[in_box(p.cast<int>() - low)] != 0) {
          extend_runs(result, to.offset(i, j, k), 1);
        }
      }
    }
  }
  return result;
}

std::vector<const Structure*> matching(const std::vector<Structure>& structures, std::string_view name) {
  std::vector<const Structure*> found;
  const std::string pattern(name);
  const bool is_exact = std::ranges::count(structures, name, &Structure::name) > 0;
  for (const Structure& structure : structures) {
    if (is_exact ? structure.name == name
                 : fnmatch(pattern.c_str(), structure.name.c_str(), FNM_NOESCAPE) == 0)
      found.push_back(&structure);
  }
  if (!found.empty() || !name.starts_with("label_")) return found;
  for (const Structure& structure : structures) {
    if (fnmatch(pattern.c_str(), ("label_" + std::to_string(structure.id)).c_str(), FNM_NOESCAPE) == 0)
      found.push_back(&structure);
  }
  return found;
}

}  // namespace

std::size_t Structure::voxel_count() const {
  std::size_t count = 0;
  for (const Run& run : runs) count += run.length;
  return count;
}

Labels::Labels(const Grid& grid, std::vector<Structure> structures)
    : grid_(grid), structures_(std::move(structures)) {
  for (Structure& structure : structures_) {
    if (structure.name.empty()) structure.name = message("label_", structure.id);
    structure.runs.shrink_to_fit();
    std::size_t end = 0;
    for (const auto& [start, length] : structure.runs) {
      if (start < end || length == 0 || start > grid.voxel_count() || length > grid.voxel_count() - start) {
        throw InvalidArgument(
            message("a run of '", structure.name, "' is empty, out of order or outside the grid"));
      }
      end = start + length;
    }
  }
}

Labels Labels::from_map(const Volume& map, std::span<const std::string> names) {
  LabelScanner scanner;
  scanner.add(map.voxels());
  std::vector<Structure> structures = scanner.finish();
  for (Structure& structure : structures) {
    if (structure.id < std::ssize(names)) structure.name = names[structure.id];
  }
  return {map.grid(), std::move(structures)};
}

bool Labels::has(std::string_view name) const {
  return !matching(structures_, name).empty();
}

std::vector<const Structure*> Labels::select(std::string_view name) const {
  std::vector<const Structure*> found = matching(structures_, name);
  if (!found.empty()) return found;
  // Those that start most like it are the likeliest to be meant.
  std::vector<std::string_view> names;
  names.reserve(structures_.size());
  for (const Structure& structure : structures_) names.emplace_back(structure.name);
  const std::string typed = lower(name);
  std::ranges::stable_sort(names, std::greater(), [&](std::string_view other) {
    return std::ranges::mismatch(typed, lower(other)).in1 - typed.begin();
  });
  const bool are_unnamed = !names.empty() && std::ranges::all_of(structures_, [](const Structure& each) {
    return each.name == message("label_", each.id);
  });
  std::string some;
  for (std::size_t i = 0; i < std::min<std::size_t>(names.size(), 5); ++i)
    some += message(i > 0 ? ", " : ": ", names[i]);
  throw InvalidArgument(message("no structure is called '", name, "'; there are ", names.size(), some,
                                names.size() > 5 ? ", ..." : "",
                                are_unnamed ? "; give a table of label names" : ""));
}

std::optional<Point3D> Labels::centroid(std::string_view name) const {
  Eigen::Vector<std::size_t, 4> sums = Eigen::Vector<std::size_t, 4>::Zero();
  for (const Structure* structure : select(name)) {
    for_each_row(structure->runs, grid_, [&](std::size_t i, std::size_t j, std::size_t k, std::size_t count) {
      sums += count * Eigen::Vector<std::size_t, 4>(2 * i + count - 1, 2 * j, 2 * k, 2);
    });
  }
  if (sums[3] == 0) return std::nullopt;
  return grid_.to_world(Point3D::from(sums.head<3>().cast<double>() / static_cast<double>(sums[3])));
}

std::vector<std::uint8_t> Labels::mask(std::string_view name) const {
  std::vector<std::uint8_t> voxels(grid_.voxel_count());
  for (const Structure* structure : select(name)) {
    for (const auto& [start, length] : structure->runs) std::fill_n(&voxels[start], length, 1);
  }
  return voxels;
}

Volume Labels::to_map() const {
  std::vector<float> ids(grid_.voxel_count());
  for (auto structure = structures_.rbegin(); structure != structures_.rend(); ++structure) {
    for (const auto& [start, length] : structure->runs)
      std::fill_n(&ids[start], length, static_cast<float>(structure->id));
  }
  return {grid_, std::move(ids)};
}

Labels Labels::resampled(const Grid& grid) const {
  if (grid == grid_) return *this;
  std::vector<Structure> moved(structures_.size());
  parallel_for(moved.size(), [&](std::size_t s) {
    moved[s] = {structures_[s].id, structures_[s].name, resample_runs(structures_[s].runs, grid_, grid)};
  });
  return {grid, std::move(moved)};
}

}  // namespace drrkit
