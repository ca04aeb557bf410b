#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/grid.hpp"
#include "drrkit/geometry/volume.hpp"

namespace drrkit {

/// A named set of voxels. It is stored as runs, so that its memory grows with its surface.
struct DRRKIT_API Structure {
  /// Voxels that follow one another in [k, j, i] order, from Grid::offset `start`.
  struct Run {
    std::size_t start = 0;
    std::size_t length = 0;

    bool operator==(const Run&) const = default;
  };

  int id = 0;  ///< its value in a label map
  std::string name;
  std::vector<Run> runs;  ///< in order, and apart

  std::size_t voxel_count() const;
  bool operator==(const Structure&) const = default;
};

/// Structures on a grid. They may overlap, and may be empty.
class DRRKIT_API Labels {
 public:
  /// A structure without a name is called "label_ID". Throws InvalidArgument for runs that are empty, out of
  /// order or outside the grid.
  Labels(const Grid& grid, std::vector<Structure> structures);

  /// One structure for each value but 0, named `names[value]` where there is one. Throws InvalidArgument for
  /// a value that is negative or not whole.
  static Labels from_map(const Volume& map, std::span<const std::string> names = {});

  const Grid& grid() const { return grid_; }
  const std::vector<Structure>& structures() const { return structures_; }

  /// Whether a structure has that name, in which *, ? and [...] are wildcards, as in a shell.
  bool has(std::string_view name) const;
  /// Those structures. Throws InvalidArgument if there is none, naming some that there are.
  std::vector<const Structure*> select(std::string_view name) const;
  /// Their centre in the world; none if they have no voxel.
  std::optional<Point3D> centroid(std::string_view name) const;
  /// 1 inside them and 0 elsewhere, stored [k, j, i].
  std::vector<std::uint8_t> mask(std::string_view name) const;
  /// Each voxel's id, or 0. Where structures overlap, the earlier one counts.
  Volume to_map() const;

  /// The same structures on another grid, by physical position: each voxel takes the nearest one's labels.
  Labels resampled(const Grid& grid) const;

 private:
  Grid grid_;
  std::vector<Structure> structures_;
};

}  // namespace drrkit
