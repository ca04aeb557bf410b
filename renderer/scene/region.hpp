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

 private:
  template <typename Visit>
  void for_rows(const Visit& visit) const {
    for (const Structure* structure : structures_) for_each_row(structure->runs, grid_, visit);
  }

  Grid grid_;
  std::vector<const Structure*> structures_;
  std::array<int, 3> low_{Grid::kMaxSide, Grid::kMaxSide, Grid::kMaxSide}, high_{-1, -1, -1};
};

}  // namespace drrkit
