#include "io/src/dicom/slabs.hpp"

#include <algorithm>
#include <cmath>

namespace drrkit::io {
namespace {

/// In steps. A wider gap is nearer to two steps than to one, so it may hold a plane without labels.
constexpr double kWidestGap = 1.5;

}  // namespace

GridPlanes GridPlanes::across(const Grid& grid, int axis) {
  const Vector3D gradient = Vector3D::from(grid.index_from_world().row(axis).head<3>());
  return {axis, gradient.normalized(), 1 / gradient.norm()};
}

GridPlanes GridPlanes::facing(const Grid& grid, const Vector3D& direction) {
  const std::array all = {across(grid, 2), across(grid, 1), across(grid, 0)};
  return *std::ranges::max_element(
      all, {}, [&](const GridPlanes& planes) { return std::abs(planes.normal.dot(direction)); });
}

Slabs::Slabs(std::vector<double> heights, double step) : step_(step) {
  std::ranges::sort(heights);
  const double rounding = std::min(kPositionRounding, step / 5);
  for (const double height : heights) {
    if (heights_.empty() || height - heights_.back() > rounding) heights_.push_back(height);
  }
  repeats_.resize(heights_.size());
  for (std::size_t g = 0; g + 3 < heights_.size(); ++g) {
    const auto [least, most] = std::minmax({gap(g), gap(g + 1), gap(g + 2)});
    if (most <= 1.05 * least + rounding) repeats_[g] = repeats_[g + 1] = repeats_[g + 2] = true;
  }
}

double Slabs::wide_step() const {
  double widest = 0;
  for (std::size_t g = 0; g < repeats_.size(); ++g) {
    if (repeats_[g] && gap(g) > kWidestGap * step_) widest = std::max(widest, gap(g));
  }
  return widest;
}

std::size_t Slabs::find(double height) const {
  const std::size_t above = std::ranges::lower_bound(heights_, height) - heights_.begin();
  const bool below =
      above == heights_.size() || (above > 0 && height - heights_[above - 1] < heights_[above] - height);
  return below ? above - 1 : above;
}

std::array<double, 2> Slabs::extent(std::size_t plane) const {
  // Gap g follows plane g. The one before the first plane wraps round, and so is absent too.
  const auto exists = [&](std::size_t g) { return g < heights_.size() - 1; };
  const auto is_wide = [&](std::size_t g) { return fills_wide_gaps_ && exists(g) && repeats_[g]; };
  const auto filled = [&](std::size_t g) {
    if (!exists(g)) return 0.0;
    // Where a scan's step changes, one gap may lie between the two steps.
    const double usual = std::max({step_, is_wide(g - 1) ? gap(g - 1) : 0, is_wide(g + 1) ? gap(g + 1) : 0});
    return gap(g) <= kWidestGap * usual ? gap(g) : 0.0;
  };
  const double below = filled(plane - 1), above = filled(plane);
  const bool is_step = repeats_[plane] || (plane > 0 && repeats_[plane - 1]);
  const double own = is_step && std::max(below, above) > 0 ? std::max(below, above) : step_;
  // Neighbours must agree on their border to the last bit.
  return {below > 0 ? (heights_[plane - 1] + heights_[plane]) / 2 : heights_[plane] - own / 2,
          above > 0 ? (heights_[plane] + heights_[plane + 1]) / 2 : heights_[plane] + own / 2};
}

}  // namespace drrkit::io
