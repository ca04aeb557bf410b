// Vessels grow by volume halving: each branch heads for the middle of the tissue that it feeds, then
// divides that tissue between two daughters.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

#include "anatomy.hpp"

namespace drrkit::phantom {
namespace {

/// The mean distance between the ends of the finest branches, in mm.
constexpr double kTwigSpacing = 15;
/// How far a branch goes towards the middle of its tissue.
constexpr double kAdvance = 0.45;
/// A radius goes with the flow to this power, between Murray's law (1/3) and constant area (1/2).
constexpr double kTaper = 0.38;

/// A linear congruential generator, because the standard distributions differ between libraries.
class Jitter {
 public:
  explicit Jitter(unsigned seed) : state_(seed) {}

  /// Each component is within 0.5 of zero.
  Vector3D next() { return {component(), component(), component()}; }

 private:
  double component() {
    state_ = state_ * 1664525U + 1013904223U;
    return state_ / 0x1p32 - 0.5;
  }

  std::uint32_t state_;
};

/// The points in front of a plane, then the rest.
std::array<std::span<Point3D>, 2> divide(std::span<Point3D> points, const Point3D& origin,
                                         const Vector3D& normal) {
  const auto in_front = [&](const Point3D& p) { return (p - origin).dot(normal) > 0; };
  const auto count = std::stable_partition(points.begin(), points.end(), in_front) - points.begin();
  return {points.first(count), points.subspan(count)};
}

struct Tree {
  Canvas& canvas;
  int organ;
  double twig_radius;
  Jitter jitter;

  void branch(const Point3D& start, std::span<Point3D> targets) {
    if (targets.empty()) return;
    const auto count = static_cast<double>(targets.size());
    Vector3D course;
    for (const Point3D& target : targets) course = course + (target - start) / count;
    const Point3D middle = start + course;
    const Vector3D step = targets.size() == 1 ? course : course * kAdvance;
    const Point3D end = start + step + jitter.next() * (0.2 * step.norm());
    const double radius = twig_radius * std::pow(count, kTaper);
    canvas.paint_vessel({start, radius}, {end, 0.85 * radius}, kBlood.hu, organ);
    if (targets.size() == 1) return;

    // The daughters part across the course, in the direction where the tissue is widest.
    const Vector3D along = course.normalized();
    Vector3D widest;
    for (const Point3D& target : targets) {
      const Vector3D across = target - middle - along * (target - middle).dot(along);
      if (across.dot(across) > widest.dot(widest)) widest = across;
    }
    const auto [first, second] = divide(targets, middle, widest);
    if (first.empty() || second.empty()) return;
    branch(end, first);
    branch(end, second);
  }
};

}  // namespace

void paint_vessel_tree(Canvas& canvas, const Knot& root, const Shape& space, int organ, unsigned seed) {
  Jitter jitter(seed);
  std::vector<Point3D> targets;
  const Vector3D cells = (space.bounds.high - space.bounds.low) / kTwigSpacing;
  for (int k = 0; k < cells.z; ++k) {
    for (int j = 0; j < cells.y; ++j) {
      for (int i = 0; i < cells.x; ++i) {
        const Point3D p =
            space.bounds.low + (Vector3D{i + 0.5, j + 0.5, k + 0.5} + jitter.next()) * kTwigSpacing;
        if (space.distance(p) < 0) targets.push_back(p);
      }
    }
  }
  Tree tree{canvas, organ, root.radius / std::pow(static_cast<double>(targets.size()), kTaper), jitter};

  // The upper and the lower lobes have a trunk each.
  for (const std::span<Point3D> lobe : divide(targets, root.centre, {0, 0, 1}))
    tree.branch(root.centre, lobe);
}

}  // namespace drrkit::phantom
