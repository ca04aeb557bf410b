// The voxels that structures cover.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "drrkit/renderer/scene.hpp"
#include "geometry/common/runs.hpp"

namespace drrkit {

/// The same body, with its labels on its volume's grid.
Body with_matched_labels(const Body& body);

/// Some structures of a body whose labels are matched, and the smallest box that holds them.
class Region {
 public:
  /// Throws InvalidArgument unless every pattern names a structure, though that may have no voxels.
  Region(const Body& body, const std::vector<std::string>& patterns);

  bool is_empty() const { return high_[0] < low_[0]; }

  /// The box, as a grid of its own.
  Grid box() const;
  /// Its first and last voxel in the body's grid.
  Eigen::Array3i low() const { return Eigen::Array3i(low_.data()); }
  Eigen::Array3i high() const { return Eigen::Array3i(high_.data()); }
  /// Any other box of the body's voxels.
  Grid box_at(const Eigen::Array3i& first, const Eigen::Array3i& size) const;
  /// The box, with the values that a volume on the body's grid has in the structures, and air about them.
  Volume cut_from(const Volume& volume) const;

  /// Calls `visit(offset in the body, offset in the box)` for each voxel of each structure.
  template <typename Visit>
  void for_voxels(const Visit& visit) const {
    const std::size_t width = high_[0] - low_[0] + 1, height = high_[1] - low_[1] + 1;
    for_rows([&](int i, int j, int k, int count) {
      const std::size_t from = grid_.offset(i, j, k);
      const std::size_t to = ((k - low_[2]) * height + (j - low_[1])) * width + (i - low_[0]);
      for (int n = 0; n < count; ++n) visit(from + n, to + n);
    });
  }

  /// Calls `visit(i, j, k, count)` for each piece of a row in the body.
  template <typename Visit>
  void for_rows(const Visit& visit) const {
    for (const Structure* structure : structures_) for_each_row(structure->runs, grid_, visit);
  }

 private:
  Grid grid_;
  std::vector<const Structure*> structures_;
  std::array<int, 3> low_{Grid::kMaxSide, Grid::kMaxSide, Grid::kMaxSide}, high_{-1, -1, -1};
};

}  // namespace drrkit
