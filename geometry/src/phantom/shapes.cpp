#include "shapes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/common/angles.hpp"

namespace drrkit::phantom {
namespace {

/// Keeps a quotient finite on a shape's own axis.
constexpr double kTiny = 1e-9;

Box around(const Point3D& centre, const Vector3D& reach) {
  return {centre - reach, centre + reach};
}

Box hull(const Box& a, const Box& b) {
  return {{std::min(a.low.x, b.low.x), std::min(a.low.y, b.low.y), std::min(a.low.z, b.low.z)},
          {std::max(a.high.x, b.high.x), std::max(a.high.y, b.high.y), std::max(a.high.z, b.high.z)}};
}

Box padded(const Box& box, double margin) {
  const Vector3D pad{margin, margin, margin};
  return {box.low - pad, box.high + pad};
}

/// Whether the bounds alone show that `p` is outside the shape, and more than `range` from it.
bool is_beyond(const Shape& shape, const Point3D& p, double range) {
  const Vector3D below = shape.bounds.low - p, above = p - shape.bounds.high;
  const double gap =
      std::max(std::max(std::max(below.x, above.x), std::max(below.y, above.y)), std::max(below.z, above.z));
  return gap > std::max(range, 0.0);
}

double smooth_min(double a, double b, double blend) {
  const double overlap = blend - std::abs(a - b);
  return overlap > 0 ? std::min(a, b) - overlap * overlap / (4 * blend) : std::min(a, b);
}

/// The fraction of `edge` that brings its start nearest to `offset`.
double nearest_fraction(const Vector3D& offset, const Vector3D& edge) {
  return std::clamp(offset.dot(edge) / (edge.dot(edge) + kTiny), 0.0, 1.0);
}

/// The norm whose unit circle is a section's outline.
double oval_norm(double u, double v) {
  return std::sqrt(std::sqrt(u * u * u * u + u * u * v * v + v * v * v * v));
}

/// The Catmull-Rom curve from `b` at t = 0 to `c` at t = 1.
template <typename Value>
Value catmull_rom(const Value& a, const Value& b, const Value& c, const Value& d, double t) {
  const auto start = (c - a) * 0.5, end = (d - b) * 0.5, chord = c - b;
  return b + (start + (chord * 3 - start * 2 - end + (start + end - chord * 2) * t) * t) * t;
}

}  // namespace

Point3D Section::outline(double degrees) const {
  const double angle = to_radians(degrees);
  const double u = std::sin(angle), v = std::cos(angle), norm = oval_norm(u, v);
  return {half_width * u / norm, (back + front + (back - front) * v / norm) / 2, z};
}

Section section_at(const std::vector<Section>& sections, double z) {
  std::size_t i = 0;
  while (i + 2 < sections.size() && z > sections[i + 1].z) ++i;
  const Section &a = sections[i > 0 ? i - 1 : 0], &b = sections[i], &c = sections[i + 1],
                &d = sections[std::min(i + 2, sections.size() - 1)];
  const double t = std::clamp((z - b.z) / (c.z - b.z), 0.0, 1.0);
  const auto at = [&](double Section::*size) { return catmull_rom(a.*size, b.*size, c.*size, d.*size, t); };
  return {z, at(&Section::half_width), at(&Section::front), at(&Section::back)};
}

std::vector<Knot> spline(const std::vector<Knot>& knots, int count) {
  std::vector<Knot> curve;
  for (std::size_t i = 0; i + 1 < knots.size(); ++i) {
    const Knot &a = knots[i > 0 ? i - 1 : 0], &b = knots[i], &c = knots[i + 1],
               &d = knots[std::min(i + 2, knots.size() - 1)];
    for (int step = 0; step < count; ++step) {
      const double t = static_cast<double>(step) / count;
      curve.push_back(
          {catmull_rom(a.centre, b.centre, c.centre, d.centre, t), std::lerp(b.radius, c.radius, t)});
    }
  }
  curve.push_back(knots.back());
  return curve;
}

Shape ellipsoid(const Point3D& centre, const Vector3D& radii) {
  const Vector3D scale{1 / radii.x, 1 / radii.y, 1 / radii.z};
  return {around(centre, radii), [=](const Point3D& p) {
            const auto scaled = [&](const Vector3D& v) {
              return Vector3D{v.x * scale.x, v.y * scale.y, v.z * scale.z};
            };
            const Vector3D unit = scaled(p - centre);
            const double level = unit.norm();
            if (level < kTiny) return -std::min({radii.x, radii.y, radii.z});
            return (level - 1) * level / scaled(unit).norm();
          }};
}

Shape tube(std::vector<Knot> knots, double z_scale) {
  Box bounds = around(knots.front().centre, {});
  for (Knot& knot : knots) {
    bounds = hull(bounds, around(knot.centre, Vector3D{1, 1, z_scale} * knot.radius));
    knot.centre.z /= z_scale;
  }
  return {bounds, [z_scale, knots = std::move(knots)](const Point3D& p) {
            const Point3D squashed{p.x, p.y, p.z / z_scale};
            double least = INFINITY, radius = 0;
            Vector3D outwards;
            for (std::size_t i = 0; i + 1 < knots.size(); ++i) {
              const Vector3D edge = knots[i + 1].centre - knots[i].centre,
                             offset = squashed - knots[i].centre;
              const double t = nearest_fraction(offset, edge);
              const Vector3D gap = offset - edge * t;
              if (gap.dot(gap) >= least) continue;
              least = gap.dot(gap);
              outwards = gap;
              radius = knots[i].radius + (knots[i + 1].radius - knots[i].radius) * t;
            }
            // Dividing by the gradient's length undoes the squashing, but overstates depths near the axis.
            const double gap = std::sqrt(least);
            outwards.z /= z_scale;
            return std::max(-radius, (gap - radius) * (gap + kTiny) / (outwards.norm() + kTiny));
          }};
}

Shape waisted_cylinder(const Point3D& from, const Point3D& to, double radius, double waist) {
  const Point3D middle = from + (to - from) / 2;
  const Vector3D axis = (to - from).normalized();
  const double half_length = (to - from).norm() / 2;
  return {padded(hull({from, from}, {to, to}), radius), [=](const Point3D& p) {
            const double along = (p - middle).dot(axis), across = (p - middle - axis * along).norm();
            const double t = std::min(std::abs(along) / half_length, 1.0);
            return std::max(across - radius + waist * (1 - t * t), std::abs(along) - half_length);
          }};
}

Shape plate(const Point3D& a, const Point3D& b, const Point3D& c, double thickness) {
  const Vector3D normal = (b - a).cross(c - a).normalized();
  return {padded(hull(hull({a, a}, {b, b}), {c, c}), thickness / 2), [=](const Point3D& p) {
            bool over_face = true;
            double to_rim = INFINITY;
            for (const auto& [from, to] : {std::pair{a, b}, {b, c}, {c, a}}) {
              const Vector3D edge = to - from, offset = p - from;
              over_face = over_face && edge.cross(offset).dot(normal) >= 0;
              to_rim = std::min(to_rim, (offset - edge * nearest_fraction(offset, edge)).norm());
            }
            return (over_face ? std::abs((p - a).dot(normal)) : to_rim) - thickness / 2;
          }};
}

Shape loft(std::vector<Section> sections) {
  const double bottom = sections.front().z, top = sections.back().z;
  // A section for each millimetre turns the search and the cubic into a look-up.
  std::vector<Section> table;
  Box bounds = around(sections.front().outline(0), {});
  for (int step = 0; step <= top - bottom; ++step) {
    const Section& s = table.emplace_back(section_at(sections, bottom + step));
    bounds = hull(bounds, {{-s.half_width, s.front, s.z}, {s.half_width, s.back, s.z}});
  }
  return {bounds, [bottom, top, table = std::move(table)](const Point3D& p) {
            const double height =
                std::clamp(p.z - bottom, 0.0, static_cast<double>(table.size() - 1) - kTiny);
            const int row = static_cast<int>(height);
            const Section &s = table[row], &next = table[row + 1];
            const double widening = next.half_width - s.half_width;
            const double front_slope = next.front - s.front, back_slope = next.back - s.back;
            const double front = s.front + front_slope * (height - row),
                         back = s.back + back_slope * (height - row);
            const double per_x = 1 / (s.half_width + widening * (height - row)), per_y = 2 / (back - front);
            const double u = std::abs(p.x) * per_x + kTiny, v = (p.y - (front + back) / 2) * per_y;
            // The level's excess over 1, divided by its gradient's length, is the distance to first order.
            const double level = oval_norm(u, v);
            const double dx = u * (2 * u * u + v * v) * per_x, dy = v * (2 * v * v + u * u) * per_y;
            const double dz = dx * u * widening + dy * (front_slope * (1 - v) + back_slope * (1 + v)) / 2;
            const double to_side = (level - 1) * 2 * level * level * level / Vector3D{dx, dy, dz}.norm();
            return std::max(to_side, std::max(bottom - p.z, p.z - top));
          }};
}

Shape unite(std::vector<Shape> parts, double blend) {
  Box bounds = parts.front().bounds;
  for (const Shape& part : parts) bounds = hull(bounds, part.bounds);
  return {padded(bounds, blend / 2), [blend, parts = std::move(parts)](const Point3D& p) {
            double least = INFINITY;
            for (const Shape& part : parts) {
              if (!is_beyond(part, p, least + blend)) least = smooth_min(least, part.distance(p), blend);
            }
            return least;
          }};
}

Shape intersect(Shape a, Shape b, double blend) {
  return {a.bounds, [blend, a = std::move(a.distance), b = std::move(b.distance)](const Point3D& p) {
            return -smooth_min(-a(p), -b(p), blend);
          }};
}

Shape subtract(Shape a, Shape b, double blend) {
  return {a.bounds, [blend, a = std::move(a.distance), b = std::move(b)](const Point3D& p) {
            const double depth = -a(p);
            return is_beyond(b, p, depth + blend) ? -depth : -smooth_min(depth, b.distance(p), blend);
          }};
}

Shape cut(Shape shape, const Point3D& point, const Vector3D& keep, double blend) {
  return {shape.bounds, [point, keep, blend, distance = std::move(shape.distance)](const Point3D& p) {
            return -smooth_min(-distance(p), (p - point).dot(keep), blend);
          }};
}

Shape grow(Shape shape, double margin) {
  return {padded(shape.bounds, margin),
          [margin, distance = std::move(shape.distance)](const Point3D& p) { return distance(p) - margin; }};
}

Shape mirror(Shape shape) {
  const auto [low, high] = shape.bounds;
  return {{{-high.x, low.y, low.z}, {-low.x, high.y, high.z}},
          [distance = std::move(shape.distance)](const Point3D& p) {
            return distance({-p.x, p.y, p.z});
          }};
}

}  // namespace drrkit::phantom
