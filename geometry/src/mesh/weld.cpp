#include <algorithm>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include "drrkit/error.hpp"
#include "surface.hpp"

namespace drrkit::surface {
namespace {

/// Replaces each vertex by `same[vertex]`. A triangle of three distinct vertices in a line stays: it has
/// no area, but it closes a seam.
void substitute(std::span<const int> same, std::vector<Mesh::Triangle>& triangles) {
  for (Mesh::Triangle& t : triangles) t = {same[t[0]], same[t[1]], same[t[2]]};
  std::erase_if(triangles, [](const auto& t) { return t[0] == t[1] || t[1] == t[2] || t[2] == t[0]; });
}

/// For each vertex, the first at its place.
std::vector<int> first_at_same_place(std::span<const Point3D> vertices) {
  std::vector<std::tuple<double, double, double, int>> order;
  order.reserve(vertices.size());
  for (const Point3D& p : vertices) order.emplace_back(p.x, p.y, p.z, order.size());
  std::sort(order.begin(), order.end());
  std::vector<int> same(vertices.size());
  int first = 0;
  for (const auto& [x, y, z, vertex] : order) {
    if (vertices[vertex] != vertices[first]) first = vertex;
    same[vertex] = first;
  }
  return same;
}

/// The edges with an odd number of triangles: the rims of holes.
std::vector<Side> rims(std::span<const Mesh::Triangle> triangles) {
  std::vector<Side> found;
  for_each_edge(sorted_sides(triangles), [&](std::span<const Side> edge) {
    if (edge.size() % 2 == 1) found.push_back(edge[0]);
  });
  return found;
}

/// Exporters compute a seam's vertices once for each face, with different rounding.
void close_cracks(std::span<const Point3D> vertices, std::span<const Side> rim,
                  std::vector<Mesh::Triangle>& triangles) {
  Box box;
  for (const Mesh::Triangle& t : triangles) {
    for (const int vertex : t) box.add(vertices[vertex]);
  }
  const double reach = 2e-6 * box.size();
  std::vector<int> same(vertices.size());
  std::iota(same.begin(), same.end(), 0);
  // One vertex stands for a cell, and for those beside it.
  std::map<std::array<int, 3>, int> cells;
  const auto join = [&](int vertex) {
    const Eigen::Array3i cell = ((vertices[vertex].eigen().array() - box.low) / reach).cast<int>();
    for (int n = 0; n < 27; ++n) {
      const auto near = cells.find({cell[0] + n % 3 - 1, cell[1] + n / 3 % 3 - 1, cell[2] + n / 9 - 1});
      if (near != cells.end()) return near->second;
    }
    return cells[{cell[0], cell[1], cell[2]}] = vertex;
  };
  std::set<int> on_rim;
  for (const Side& side : rim) on_rim.insert({side.low, side.high});
  for (const int vertex : on_rim) same[vertex] = reach > 0 ? join(vertex) : vertex;
  substitute(same, triangles);
}

void drop_repeats(std::vector<Mesh::Triangle>& triangles) {
  std::set<Mesh::Triangle> seen;
  std::erase_if(triangles, [&](Mesh::Triangle t) {
    std::rotate(t.begin(), std::min_element(t.begin(), t.end()), t.end());
    return !seen.insert(t).second;
  });
}

void drop_unused(std::vector<Point3D>& vertices, std::vector<Mesh::Triangle>& triangles) {
  std::vector<int> renumbered(vertices.size(), -1);
  for (const Mesh::Triangle& t : triangles) {
    for (const int vertex : t) renumbered[vertex] = 0;
  }
  int kept = 0;
  for (size_t v = 0; v < vertices.size(); ++v) {
    if (renumbered[v] < 0) continue;
    vertices[kept] = vertices[v];
    renumbered[v] = kept++;
  }
  vertices.resize(kept);
  vertices.shrink_to_fit();
  substitute(renumbered, triangles);
}

}  // namespace

std::vector<Side> sorted_sides(std::span<const Mesh::Triangle> triangles) {
  std::vector<Side> sides;
  sides.reserve(3 * triangles.size());
  for (int t = 0; t < std::ssize(triangles); ++t) {
    for (int corner = 0; corner < 3; ++corner) {
      const int from = triangles[t][corner], to = triangles[t][(corner + 1) % 3];
      sides.push_back({std::min(from, to), std::max(from, to), t, from < to});
    }
  }
  std::sort(sides.begin(), sides.end(), [](const Side& a, const Side& b) {
    return std::tie(a.low, a.high, a.triangle) < std::tie(b.low, b.high, b.triangle);
  });
  return sides;
}

void weld(std::vector<Point3D>& vertices, std::vector<Mesh::Triangle>& triangles) {
  substitute(first_at_same_place(vertices), triangles);
  std::vector<Side> rim = rims(triangles);
  if (!rim.empty()) {
    close_cracks(vertices, rim, triangles);
    drop_repeats(triangles);
    rim = rims(triangles);
  }
  if (!rim.empty()) {
    throw InvalidArgument(message("the mesh is not closed, so it has no inside: ", rim.size(),
                                  " edges lack a triangle on their other side, such as the one from ",
                                  describe(vertices[rim[0].low]), " to ", describe(vertices[rim[0].high]),
                                  ". Fill its holes in a mesh editor"));
  }
  drop_unused(vertices, triangles);
}

}  // namespace drrkit::surface
