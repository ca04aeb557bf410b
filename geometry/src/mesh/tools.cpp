// The built-in meshes: a wire, a screw and a sphere.
#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <utility>

#include "drrkit/geometry/mesh.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

constexpr int kMeridians = 36;
/// In mm along the axis. The renderer's work for a triangle grows with its bounding box.
constexpr double kLongestStep = 4;

/// A point of a tool's outline in one half-plane through its axis.
struct OutlinePoint {
  double radius, z;
  double rank;  ///< rises along the outline; points of like rank are joined from one meridian to the next
};
using Outline = std::vector<OutlinePoint>;

/// Continues the outline in a straight line.
void extend(Outline& outline, double radius, double z) {
  const OutlinePoint from = outline.back();
  const int steps = std::max(1, static_cast<int>(std::ceil(std::abs(z - from.z) / kLongestStep)));
  for (int step = 1; step <= steps; ++step) {
    const double t = static_cast<double>(step) / steps;
    outline.push_back({std::lerp(from.radius, radius, t), std::lerp(from.z, z, t), from.rank + step});
  }
}

/// The surface through `outline_at(turn)` for turns from 0 to 1. Outlines start and end on the axis.
template <typename OutlineAt>
Mesh revolve(const OutlineAt& outline_at) {
  std::vector<Point3D> vertices;
  std::vector<double> ranks;
  std::vector<int> starts{0};
  for (int m = 0; m < kMeridians; ++m) {
    const double turn = static_cast<double>(m) / kMeridians, angle = 2 * std::numbers::pi * turn;
    for (const OutlinePoint& point : outline_at(turn)) {
      vertices.push_back({point.radius * std::cos(angle), point.radius * std::sin(angle), point.z});
      ranks.push_back(point.rank);
    }
    starts.push_back(static_cast<int>(vertices.size()));
  }
  std::vector<Mesh::Triangle> triangles;
  for (int m = 0; m < kMeridians; ++m) {
    const int next = (m + 1) % kMeridians, last_a = starts[m + 1] - 1, last_b = starts[next + 1] - 1;
    for (int a = starts[m], b = starts[next]; a < last_a || b < last_b;) {
      const bool along_a = b == last_b || (a < last_a && ranks[a + 1] <= ranks[b + 1]);
      triangles.push_back({a, b, along_a ? a + 1 : b + 1});
      ++(along_a ? a : b);
    }
  }
  return {std::move(vertices), std::move(triangles)};
}

void check_size(const char* tool, double length, double diameter, double least_diameters, double longest) {
  require_that(diameter >= 0.01 && diameter <= 100, "a ", tool,
               "'s diameter must be from 0.01 to 100 mm, not ", diameter);
  require_that(length >= least_diameters * diameter && length <= longest, "a ", tool, " of diameter ",
               diameter, " mm must be from ", least_diameters * diameter, " to ", longest, " mm long, not ",
               length);
}

/// Tip, thread, a rounded head and its hexagonal socket, in the proportions of a cancellous bone screw.
Outline screw_outline(double length, double d, double turn) {
  const double core = 0.3 * d, pitch = 0.42 * d, head = 0.65 * d;
  const double thread_start = 0.4 * d, thread_end = length - 0.9 * d;
  Outline outline{{0, 0, 0}, {core, thread_start, thread_start}};
  // {share of a pitch, share of the thread's height}: its back, which bears the load, is the steeper.
  constexpr std::array<std::pair<double, double>, 4> kTooth{{{0, 0}, {0.35, 1}, {0.42, 1}, {0.52, 0}}};
  for (int tooth = -1; tooth * pitch < thread_end; ++tooth) {
    for (const auto& [phase, height] : kTooth) {
      const double z = (tooth + phase + turn) * pitch;
      const double run_out = std::min(z - thread_start, thread_end - z) / pitch;
      if (run_out > 0.01) outline.push_back({core + (d / 2 - core) * height * std::min(run_out, 1.0), z, z});
    }
  }
  outline.push_back({core, thread_end, thread_end});
  for (int step = 0; step <= 4; ++step) {
    const double angle = std::lerp(std::asin(core / head), std::numbers::pi / 2, step / 4.0);
    extend(outline, step == 0 ? core : head * std::sin(angle), length - 0.15 * d - head * std::cos(angle));
  }
  const double socket = 0.27 * d / std::cos((std::fmod(turn * 6, 1.0) - 0.5) * std::numbers::pi / 3);
  extend(outline, 0.85 * head, length);
  extend(outline, socket, length);
  extend(outline, socket, length - 0.4 * d);
  extend(outline, 0, length - 0.4 * d);
  return outline;
}

}  // namespace

Mesh make_wire(double length, double diameter) {
  check_size("wire", length, diameter, 2, 5000);
  Outline outline{{0, 0, 0}};
  extend(outline, diameter / 2, 1.5 * diameter);
  extend(outline, diameter / 2, length);
  extend(outline, 0, length);
  return revolve([&](double) { return outline; });
}

Mesh make_screw(double length, double diameter) {
  check_size("screw", length, diameter, 2, 200 * diameter);
  return revolve([&](double turn) { return screw_outline(length, diameter, turn); });
}

Mesh make_sphere(double radius, int subdivisions) {
  require_that(radius >= 1e-3 && radius <= 1e6, "a sphere's radius must be from 0.001 to 1e6 mm, not ",
               radius);
  require_that(subdivisions >= 0 && subdivisions <= 8, "subdivisions must be from 0 to 8, not ",
               subdivisions);
  // An icosahedron: two poles, and a zigzag of ten vertices between them.
  std::vector<Vector3D> directions;
  std::vector<Mesh::Triangle> triangles;
  for (int v = 0; v < 10; ++v) {
    const double angle = v * std::numbers::pi / 5;
    directions.push_back(Vector3D{std::cos(angle), std::sin(angle), v % 2 == 0 ? 0.5 : -0.5}.normalized());
    triangles.push_back({v, (v + 1) % 10, (v + 2) % 10});
    triangles.push_back({v, (v + 2) % 10, 10 + v % 2});
  }
  directions.insert(directions.end(), {{0, 0, 1}, {0, 0, -1}});

  for (int level = 0; level < subdivisions; ++level) {
    std::map<std::pair<int, int>, int> middles;
    const auto middle = [&](int a, int b) {
      const auto [entry, fresh] = middles.try_emplace(std::minmax(a, b), static_cast<int>(directions.size()));
      if (fresh) directions.push_back((directions[a] + directions[b]).normalized());
      return entry->second;
    };
    for (const auto& [a, b, c] : std::exchange(triangles, {})) {
      const int ab = middle(a, b), bc = middle(b, c), ca = middle(c, a);
      triangles.insert(triangles.end(), {{a, ab, ca}, {ab, b, bc}, {ca, bc, c}, {ab, bc, ca}});
    }
  }
  std::vector<Point3D> vertices;
  vertices.reserve(directions.size());
  for (const Vector3D& direction : directions) vertices.push_back(Point3D{} + direction * radius);
  return {std::move(vertices), std::move(triangles)};
}

}  // namespace drrkit
