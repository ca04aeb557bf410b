#include "drrkit/geometry/volume.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "support/concurrent_load.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

/// The least and the greatest value, or NaN if one is not finite. It goes at the speed of memory.
std::pair<float, float> finite_range(std::span<const float> values) {
  using Line = Eigen::Array<float, 16, 1>;  // of the cache
  constexpr std::size_t kAhead = 1024;      // the processor's own prefetching stops at each page
  Line least = Line::Constant(values[0]), greatest = least, zeros = Line::Zero();
  const auto add = [&](const Line& line) {
    least = least.min(line);
    greatest = greatest.max(line);
    zeros += line * 0.0F;  // NaN exactly where a value is not finite
  };
  std::size_t at = 0;
  for (; at + Line::SizeAtCompileTime <= values.size(); at += Line::SizeAtCompileTime) {
    __builtin_prefetch(&values[std::min(at + kAhead, values.size() - 1)]);
    add(Line::Map(&values[at]));
  }
  for (; at < values.size(); ++at) add(Line::Constant(values[at]));
  if (zeros.hasNaN()) return {NAN, NAN};
  return {least.minCoeff(), greatest.maxCoeff()};
}

}  // namespace

std::string_view to_string(Unit unit) {
  if (unit == Unit::hounsfield) return "hu";
  return unit == Unit::attenuation ? "attenuation" : "density";
}

Unit parse_unit(std::string_view name) {
  for (const Unit unit : {Unit::hounsfield, Unit::attenuation, Unit::density}) {
    if (name == to_string(unit)) return unit;
  }
  throw InvalidArgument(message("unknown unit '", name, "'; choose hu, attenuation or density"));
}

Volume::Volume(const Grid& grid, std::vector<float> voxels, Unit unit) : grid_(grid), unit_(unit) {
  const auto [ni, nj, nk] = grid.size();
  require_that(voxels.size() == grid.voxel_count(), "a grid of ", ni, "x", nj, "x", nk, " needs ",
               grid.voxel_count(), " voxels, but ", voxels.size(), " were given");
  const auto [least, greatest] = finite_range(voxels);
  if (std::isnan(least)) {
    const auto at = std::ranges::find_if(voxels, [](float v) { return !std::isfinite(v); }) - voxels.begin();
    throw InvalidArgument(message("voxel (i, j, k) = (", at % ni, ", ", at / ni % nj, ", ", at / ni / nj,
                                  ") is a NaN or an infinity"));
  }
  min_ = least;
  max_ = greatest;
  voxels_ = {new std::vector<float>(std::move(voxels)), [](std::vector<float>* held) {
               release_voxels(std::move(*held));
               delete held;
             }};
}

Volume Volume::moved(const Pose& new_from_old) const {
  Volume copy = *this;
  copy.grid_ = grid_.moved(new_from_old);
  return copy;
}

}  // namespace drrkit
