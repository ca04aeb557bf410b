#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "drrkit/error.hpp"
#include "surface.hpp"

namespace drrkit::surface {
namespace {

void flip(Mesh::Triangle& t) {
  std::swap(t[1], t[2]);
}

[[noreturn]] void refuse_non_orientable(const Point3D& near) {
  throw InvalidArgument(message("the mesh's inside cannot be told from its outside near ", describe(near),
                                ", where its surface crosses itself. Repair it in a mesh editor"));
}

/// Gives neighbours one winding, that of the majority. Returns each triangle's patch: its connected component
/// across manifold edges.
std::vector<int> align_patches(std::span<const Point3D> vertices, std::span<const HalfEdge> half_edges,
                               std::vector<Mesh::Triangle>& triangles, std::vector<bool>& flipped) {
  struct Neighbour {
    int triangle = -1;
    bool opposed = false;
  };
  std::vector<std::array<Neighbour, 3>> neighbours(triangles.size());
  const auto link = [&](const HalfEdge& from, const HalfEdge& to) {
    auto& slots = neighbours[from.triangle];
    slots[int{slots[0].triangle >= 0} + int{slots[1].triangle >= 0}] = {to.triangle,
                                                                        from.ascending == to.ascending};
  };
  for_each_edge(half_edges, [&](std::span<const HalfEdge> edge) {
    if (edge.size() != 2) return;
    link(edge[0], edge[1]);
    link(edge[1], edge[0]);
  });

  std::vector<int> patch(triangles.size(), -1);
  for (int seed = 0; seed < std::ssize(triangles); ++seed) {
    if (patch[seed] >= 0) continue;
    patch[seed] = seed;
    std::vector<int> members{seed};
    size_t flips = 0;
    for (size_t next = 0; next < members.size(); ++next) {
      const int t = members[next];
      flips += flipped[t];
      for (const auto [other, opposed] : neighbours[t]) {
        if (other < 0) continue;
        if (patch[other] < 0) {
          patch[other] = seed;
          flipped[other] = flipped[t] != opposed;
          members.push_back(other);
        } else if (flipped[other] != (flipped[t] != opposed)) {
          refuse_non_orientable(vertices[triangles[t][0]]);
        }
      }
    }
    for (const int t : members) {
      if (2 * flips > members.size()) flipped[t].flip();
      if (flipped[t]) flip(triangles[t]);
    }
  }
  return patch;
}

/// The triangles of each shell: a closed patch, or patches that close each other where solids touch.
std::vector<std::vector<int>> find_shells(std::span<const Point3D> vertices,
                                          std::vector<Mesh::Triangle>& triangles) {
  const std::vector<HalfEdge> half_edges = sorted_half_edges(triangles);
  std::vector<bool> flipped(triangles.size());
  const std::vector<int> patch = align_patches(vertices, half_edges, triangles, flipped);

  std::vector<int> parent = patch;
  const auto root = [&](int t) {
    while (parent[t] != t) t = parent[t] = parent[parent[t]];
    return t;
  };
  for_each_edge(half_edges, [&](std::span<const HalfEdge> edge) {
    if (edge.size() == 2) return;
    std::map<int, int> balance;
    for (const HalfEdge& half : edge)
      balance[patch[half.triangle]] += half.ascending != flipped[half.triangle] ? 1 : -1;
    int total = 0, first = -1;
    for (const auto& [open, excess] : balance) {
      if (excess == 0) continue;
      total += excess;
      if (first < 0) first = root(open);
      parent[root(open)] = first;
    }
    if (total != 0) refuse_non_orientable(vertices[edge[0].low]);
  });

  std::vector<std::vector<int>> shells(triangles.size());
  for (int t = 0; t < std::ssize(triangles); ++t) shells[root(t)].push_back(t);
  std::erase_if(shells, [](const auto& shell) { return shell.empty(); });
  return shells;
}

/// Whether the ray from `p` along +z meets the triangle.
bool lies_above(const Point3D& p, std::span<const Point3D> vertices, const Mesh::Triangle& t) {
  if (!covers(vertices, t, p)) return false;
  const Vector3D normal = normal_of(vertices, t);
  return normal.dot(vertices[t[0]] - p) * normal.z > 0;
}

/// A shell's triangles in slabs along x, so that a bone with thousands of pores takes no time.
class Solid {
 public:
  Solid(std::span<const Point3D> vertices, std::span<const Mesh::Triangle> triangles,
        std::span<const int> shell)
      : vertices_(vertices), triangles_(triangles), shell_(shell) {
    for (const int t : shell) {
      for (const int vertex : triangles[t]) box_.add(vertices[vertex]);
    }
  }

  const Box& box() const { return box_; }

  /// Solids that only overlap, as the parts of an assembly do, do not enclose each other.
  bool encloses(const Solid& other) {
    if (!box_.contains(other.box_) || other.box_.contains(box_)) return false;
    if (slabs_.empty()) fill_slabs();
    for (size_t n = 0; n < other.shell_.size(); n += 1 + other.shell_.size() / 256) {
      const Point3D p = centroid_of(vertices_, triangles_[other.shell_[n]]);
      bool inside = false;
      for (const int t : slabs_[slab(p.x)]) inside = inside != lies_above(p, vertices_, triangles_[t]);
      if (!inside) return false;
    }
    return true;
  }

 private:
  size_t slab(double x) const {
    const double fraction = (x - box_.low[0]) / (box_.high[0] - box_.low[0]);
    return fraction > 0 ? static_cast<size_t>(std::min(fraction, 1.0) * (slabs_.size() - 1.0)) : 0;
  }

  void fill_slabs() {
    slabs_.resize(1 + static_cast<size_t>(std::sqrt(shell_.size())));
    for (const int t : shell_) {
      const auto [a, b, c] = triangles_[t];
      const auto [low, high] = std::minmax({vertices_[a].x, vertices_[b].x, vertices_[c].x});
      for (size_t s = slab(low); s <= slab(high); ++s) slabs_[s].push_back(t);
    }
  }

  std::span<const Point3D> vertices_;
  std::span<const Mesh::Triangle> triangles_;
  std::span<const int> shell_;
  Box box_;
  std::vector<std::vector<int>> slabs_;
};

}  // namespace

void orient(std::span<const Point3D> vertices, std::vector<Mesh::Triangle>& triangles, Warnings& warnings) {
  const std::vector<std::vector<int>> shells = find_shells(vertices, triangles);
  std::vector<Solid> solids;
  std::vector<Box> boxes;
  std::vector<double> volumes;  // signed, as the shells came
  solids.reserve(shells.size());
  for (const auto& shell : shells) {
    boxes.push_back(solids.emplace_back(vertices, triangles, shell).box());
    double& volume = volumes.emplace_back();
    for (const int t : shell)
      volume += tetrahedron_volume(vertices, triangles[t], vertices[triangles[shell[0]][0]]);
  }

  const BoxTree tree(boxes);
  std::optional<Point3D> doubtful_cavity;
  for (size_t s = 0; s < shells.size(); ++s) {
    bool cavity = false;
    int windings = volumes[s] < 0 ? -1 : 1;  // they sum to 0 if the file meant it as a cavity
    tree.search([&](const Box& box) { return box.contains(boxes[s]); },
                [&](int other) {
                  if (!solids[other].encloses(solids[s])) return;
                  cavity = !cavity;
                  windings += volumes[other] < 0 ? -1 : 1;
                });
    if (cavity && windings != 0) doubtful_cavity = vertices[triangles[shells[s][0]][0]];
    if ((volumes[s] < 0) == cavity) continue;
    for (const int t : shells[s]) flip(triangles[t]);
  }
  if (doubtful_cavity) {
    warnings.push_back(
        message("the part at ", describe(*doubtful_cavity),
                " lies wholly inside another, and was taken as a cavity; if it is solid, remove it, "
                "or join the parts by a Boolean union in a mesh editor"));
  }
}

}  // namespace drrkit::surface
