// Finds space that a surface encloses twice, by the winding number along rays parallel to z.
#include <algorithm>
#include <cmath>
#include <utility>

#include "surface.hpp"

namespace drrkit::surface {
namespace {

constexpr int kRays = 1024;
/// Of the rays' length within the mesh. Less is the rounding where parts touch, or a scan's small folds.
constexpr double kHarmlessOverlap = 0.002;

/// A point on the surface for each ray. Triangles get them in proportion to their area as seen along z, so
/// that thin parts get rays too.
std::vector<Point3D> choose_rays(std::span<const Point3D> vertices,
                                 std::span<const Mesh::Triangle> triangles) {
  double total = 0;
  for (const Mesh::Triangle& t : triangles) total += std::abs(normal_of(vertices, t).z);
  std::vector<Point3D> rays;
  double passed = 0;
  for (const Mesh::Triangle& t : triangles) {
    passed += std::abs(normal_of(vertices, t).z) / total * kRays;
    while (static_cast<double>(rays.size()) + 0.5 < passed) {
      // Irrational steps spread the points evenly over a parallelogram, whose far half is folded back.
      const auto n = static_cast<double>(rays.size() + 1);
      double u = std::fmod(0.7548776662 * n, 1), v = std::fmod(0.5698402910 * n, 1);
      if (u + v > 1) std::tie(u, v) = std::pair(1 - u, 1 - v);
      const Point3D& corner = vertices[t[0]];
      rays.push_back(corner + u * (vertices[t[1]] - corner) + v * (vertices[t[2]] - corner));
    }
  }
  return rays;
}

/// For each ray: the z of each crossing, with 1 where it enters and -1 where it leaves.
using Crossings = std::vector<std::pair<double, int>>;

std::vector<Crossings> cast_rays(std::span<const Point3D> vertices, std::span<const Mesh::Triangle> triangles,
                                 std::span<const Point3D> rays) {
  std::vector<Box> boxes(rays.size());
  for (std::size_t r = 0; r < rays.size(); ++r) boxes[r].add({rays[r].x, rays[r].y, 0});
  const BoxTree tree(boxes);
  std::vector<Crossings> crossings(rays.size());
  for (const Mesh::Triangle& t : triangles) {
    const Vector3D normal = normal_of(vertices, t);
    if (normal.z == 0) continue;
    Box shadow;
    for (const int vertex : t) shadow.add({vertices[vertex].x, vertices[vertex].y, 0});
    tree.search([&](const Box& box) { return (box.low <= shadow.high && shadow.low <= box.high).all(); },
                [&](int r) {
                  if (!covers(vertices, t, rays[r])) return;
                  const double z = rays[r].z + normal.dot(vertices[t[0]] - rays[r]) / normal.z;
                  crossings[r].emplace_back(z, normal.z < 0 ? 1 : -1);
                });
  }
  return crossings;
}

}  // namespace

bool covers(std::span<const Point3D> vertices, const Mesh::Triangle& t, const Point3D& p) {
  bool covered = false;
  for (int corner = 0; corner < 3; ++corner) {
    const Point3D& a = vertices[std::min(t[corner], t[(corner + 1) % 3])];
    const Point3D& b = vertices[std::max(t[corner], t[(corner + 1) % 3])];
    if ((a.x > p.x) != (b.x > p.x) && p.y < a.y + (b.y - a.y) * (p.x - a.x) / (b.x - a.x)) covered = !covered;
  }
  return covered;
}

void check_overlap(std::span<const Point3D> vertices, std::span<const Mesh::Triangle> triangles,
                   Warnings& warnings) {
  const std::vector<Point3D> rays = choose_rays(vertices, triangles);
  std::vector<Crossings> crossings = cast_rays(vertices, triangles, rays);
  double inside = 0, twice = 0, longest = 0;
  Point3D where;
  for (std::size_t r = 0; r < rays.size(); ++r) {
    std::ranges::sort(crossings[r]);
    int winding = 0;
    for (std::size_t n = 0; n + 1 < crossings[r].size(); ++n) {
      const auto [z, step] = crossings[r][n];
      const double length = crossings[r][n + 1].first - z;
      winding += step;
      if (winding != 0) inside += length;
      if (winding == 0 || winding == 1) continue;
      twice += length;
      if (length > longest)
        std::tie(longest, where) = std::pair(length, Point3D{rays[r].x, rays[r].y, z + length / 2});
    }
  }
  if (twice > kHarmlessOverlap * inside) {
    warnings.push_back(
        message("parts of the mesh overlap near ", describe(where),
                ", and a ray counts each of them there; join them by a Boolean union in a mesh editor"));
  }
}

}  // namespace drrkit::surface
