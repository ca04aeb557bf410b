// The steps that turn any list of triangles into a closed surface that faces outwards.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "drrkit/geometry/mesh.hpp"
#include "support/message.hpp"

namespace drrkit::surface {

/// One triangle's side of an edge.
struct Side {
  int low, high;  ///< the edge's vertices
  int triangle;
  bool rising;  ///< the triangle runs from `low` to `high`
};

/// Every triangle's three sides, those of one edge together.
std::vector<Side> sorted_sides(std::span<const Mesh::Triangle> triangles);

/// Calls `visit` with the sides of each edge.
template <typename Visit>
void for_each_edge(std::span<const Side> sides, const Visit& visit) {
  for (size_t first = 0, end = 0; first < sides.size(); first = end) {
    while (end < sides.size() && sides[end].low == sides[first].low && sides[end].high == sides[first].high) {
      ++end;
    }
    visit(sides.subspan(first, end - first));
  }
}

/// Joins vertices that coincide, and drops what is then unused or collapsed. Throws if a hole is left.
void weld(std::vector<Point3D>& vertices, std::vector<Mesh::Triangle>& triangles);

/// Turns a closed surface's triangles to face outwards. A shell inside another is a cavity.
void orient(std::span<const Point3D> vertices, std::vector<Mesh::Triangle>& triangles);

/// The signed volume of the tetrahedron between a triangle and `apex`.
inline double cone_volume(std::span<const Point3D> vertices, const Mesh::Triangle& t, const Point3D& apex) {
  return (vertices[t[0]] - apex).dot((vertices[t[1]] - apex).cross(vertices[t[2]] - apex)) / 6;
}

inline std::string describe(const Point3D& p) {
  return message('(', p.x, ", ", p.y, ", ", p.z, ')');
}

struct Box {
  Eigen::Array3d low = Eigen::Array3d::Constant(HUGE_VAL), high = Eigen::Array3d::Constant(-HUGE_VAL);

  void add(const Point3D& p) {
    low = low.min(p.eigen().array());
    high = high.max(p.eigen().array());
  }
  bool contains(const Box& other) const { return (low <= other.low).all() && (other.high <= high).all(); }
  double size() const { return (high - low).maxCoeff(); }
};

}  // namespace drrkit::surface
