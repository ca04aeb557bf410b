// Scan conversion with the even-odd rule, which also opens a keyhole contour.
#include "io/src/dicom/polygons.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "geometry/common/runs.hpp"
#include "io/common/refusal.hpp"

namespace drrkit::io {
namespace {

/// In pixels. Contours traced from a mask run through its pixels' centres, but for the rounding of their
/// digits.
constexpr double kOnPath = 0.02;
constexpr std::size_t kMaxCrossings = std::size_t{1} << 24;

/// A set of pixels: the offsets, in order, at which it starts and stops.
using Toggles = std::vector<std::size_t>;

/// The pixels for which `keep(in a, in b)` holds.
template <typename Keep>
Toggles combine(const Toggles& a, const Toggles& b, const Keep& keep) {
  Toggles result;
  for (std::size_t i = 0, j = 0; i < a.size() || j < b.size();) {
    const std::size_t at = std::min(i < a.size() ? a[i] : SIZE_MAX, j < b.size() ? b[j] : SIZE_MAX);
    while (i < a.size() && a[i] == at) ++i;
    while (j < b.size() && b[j] == at) ++j;
    if (keep(i % 2 == 1, j % 2 == 1) != (result.size() % 2 == 1)) result.push_back(at);
  }
  return result;
}

double pixels_in(const Toggles& set) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < set.size(); i += 2) count += set[i + 1] - set[i];
  return static_cast<double>(count);
}

/// The pixels within a polygon. Those that its edges pass through are added to `path`.
Toggles scan_polygon(const std::vector<Eigen::Vector2d>& points, int width, int height,
                     std::vector<Structure::Run>& path) {
  const auto offset = [&](double x, int row) {
    return static_cast<std::size_t>(row) * width + static_cast<std::size_t>(std::clamp<double>(x, 0, width));
  };
  const auto add_path = [&](double left, double right, int row) {
    const std::size_t from = offset(std::ceil(left - kOnPath), row),
                      to = offset(std::floor(right + kOnPath) + 1, row);
    if (from < to) path.push_back({from, to - from});
  };
  Toggles inside;
  for (std::size_t p = 0; p < points.size(); ++p) {
    Eigen::Vector2d a = points[p], b = points[(p + 1) % points.size()];
    if (a.y() > b.y()) std::swap(a, b);  // so that both sides of a keyhole's channel round alike
    for (auto row = static_cast<int>(std::clamp<double>(std::ceil(a.y()), 0, height));
         row < height && row <= b.y(); ++row) {
      const bool is_level = a.y() == b.y();
      const double x = is_level ? a.x() : std::lerp(a.x(), b.x(), (row - a.y()) / (b.y() - a.y()));
      add_path(is_level ? std::min(x, b.x()) : x, is_level ? std::max(x, b.x()) : x, row);
      if (row < b.y()) inside.push_back(offset(std::ceil(x), row));
    }
    if (inside.size() + path.size() > kMaxCrossings)
      refuse("one plane's contours cross rows of voxels more than ", kMaxCrossings, " times");
  }
  std::ranges::sort(inside);
  return inside;
}

}  // namespace

std::vector<Structure::Run> fill_polygons(std::vector<Polygon> polygons, int width, int height) {
  std::vector<std::pair<double, const Polygon*>> by_area;
  std::set<std::vector<std::array<double, 2>>> seen;
  for (Polygon& polygon : polygons) {
    std::vector<std::array<double, 2>> corners;
    for (Eigen::Vector2d& point : polygon.points) {
      point = ((point.array() - point.array().round()).abs() < kOnPath).select(point.array().round(), point);
      corners.push_back({point.x(), point.y()});
    }
    double area = 0;
    for (std::size_t p = 0; p < corners.size(); ++p) {
      const auto &a = corners[p], &b = corners[(p + 1) % corners.size()];
      area += a[0] * b[1] - a[1] * b[0];
    }
    // A contour that is written twice is not its own hole.
    if (polygon.is_xor || seen.insert(std::move(corners)).second)
      by_area.emplace_back(-std::abs(area), &polygon);
  }
  std::ranges::sort(by_area);

  std::vector<Structure::Run> runs;
  Toggles region;
  for (const auto& [area, polygon] : by_area) {
    const Toggles inside = scan_polygon(polygon->points, width, height, runs);
    // A hole's edge may stray a little over its outer contour.
    const bool is_hole = pixels_in(combine(region, inside, std::logical_and())) >= 0.95 * pixels_in(inside);
    const bool is_xor = polygon->is_xor;
    region = combine(region, inside, [&](bool before, bool own) {
      return is_xor ? before != own : is_hole ? before && !own : before || own;
    });
  }
  for (std::size_t i = 0; i < region.size(); i += 2) runs.push_back({region[i], region[i + 1] - region[i]});
  merge_runs(runs);
  return runs;
}

}  // namespace drrkit::io
