#pragma once

#include <vector>

#include "drrkit/geometry/labels.hpp"
#include "jobs/src/description/hash.hpp"

namespace drrkit::jobs {

/// The inside of some structures, on a coarse grid: places for a tool's tip, and ways to them.
class Interior {
 public:
  /// Of all the structures. Throws InvalidArgument if they have no voxel. Only a vessel has ways.
  Interior(const Labels& structures, bool is_vessel);

  /// A point with that many mm of the structure about it, or with as many as any has.
  Point3D point(double clearance, Random& random) const;
  /// A smooth way from such a point back to the vessel's lowest end, or about `length` of it. Where the CT's
  /// end cuts the vessel, it goes straight on.
  std::vector<Point3D> way(double clearance, double length, Random& random) const;

 private:
  struct Node {
    Point3D place;
    double depth;         ///< in mm, from the surface
    int previous = -1;    ///< on the way from the entry
    double distance = 0;  ///< along it
  };

  int choose(double clearance, Random& random) const;
  void find_ways(const Grid& grid, const std::vector<int>& node_at, int entry);

  std::vector<Node> nodes_;
  std::vector<int> tips_;  ///< from the deepest on
  bool is_cut_ = false;
};

}  // namespace drrkit::jobs
