// Which planes of a grid a SEG's frame or an RTSTRUCT's contour fills. A height is a distance along their
// normal.
#pragma once

#include <array>
#include <vector>

#include "drrkit/geometry/grid.hpp"

namespace drrkit::io {

/// In mm. A file may give its positions with only one decimal.
constexpr double kPositionRounding = 0.11;

/// The planes of a grid that are most nearly square to a direction.
struct GridPlanes {
  int axis = 2;     ///< the index that is constant in each
  Vector3D normal;  ///< towards higher indices
  double step = 0;  ///< from one to the next

  static GridPlanes across(const Grid& grid, int axis);
  static GridPlanes facing(const Grid& grid, const Vector3D& direction);
};

/// Parallel planes that hold labels. Each stands for a slab, whose thickness neither format states reliably.
class Slabs {
 public:
  /// `heights` may repeat. A slab is `step` thick, or reaches half way to a plane that is nearer than 1.5
  /// steps.
  Slabs(std::vector<double> heights, double step);

  /// The largest gap over 1.5 steps that comes three times in a row, as between a scan's slices; or 0.
  double wide_step() const;
  /// Lets the slabs fill such gaps too.
  void widen() { fills_wide_gaps_ = true; }

  const std::vector<double>& heights() const { return heights_; }
  /// The plane nearest to a height.
  std::size_t find(double height) const;
  /// The heights, from and up to, that a plane stands for.
  std::array<double, 2> extent(std::size_t plane) const;

 private:
  double gap(std::size_t g) const { return heights_[g + 1] - heights_[g]; }

  std::vector<double> heights_;
  double step_;
  std::vector<bool> repeats_;  ///< for each gap, whether it is one of three equal ones
  bool fills_wide_gaps_ = false;
};

}  // namespace drrkit::io
