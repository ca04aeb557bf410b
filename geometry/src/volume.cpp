#include "drrkit/geometry/volume.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "geometry/common/voxel_memory.hpp"
#include "support/require.hpp"

namespace drrkit {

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
  min_ = max_ = voxels[0];
  // A piece at a time, which the cache holds for all three passes.
  constexpr std::size_t kPiece = 4096;
  for (std::size_t first = 0; first < voxels.size(); first += kPiece) {
    const Eigen::Map<const Eigen::ArrayXf> values(
        &voxels[first], static_cast<Eigen::Index>(std::min(kPiece, voxels.size() - first)));
    // x * 0 is NaN exactly where x is not finite, and its sum vectorises where a search does not.
    if (std::isnan((values * 0.0F).sum())) {
      const auto at =
          std::ranges::find_if(voxels, [](float v) { return !std::isfinite(v); }) - voxels.begin();
      throw InvalidArgument(message("voxel (i, j, k) = (", at % ni, ", ", at / ni % nj, ", ", at / ni / nj,
                                    ") is a NaN or an infinity"));
    }
    min_ = std::min(min_, values.minCoeff());
    max_ = std::max(max_, values.maxCoeff());
  }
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
