#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <vector>

#include "drrkit/geometry/grid.hpp"
#include "drrkit/geometry/mesh.hpp"

namespace drrkit {

/// The share of each cell that a mesh fills, from a few rays along k through each column of cells. The total
/// is then made the mesh's own, which those rays could miss by far for a wire.
inline std::vector<float> voxelise(const Mesh& mesh, const Grid& cells) {
  constexpr int kRays = 4;         // along a cell's side
  constexpr int kWhole = 1 << 16;  // in whole numbers, a ray's entries and exits cancel exactly
  const int ni = cells.size()[0], nj = cells.size()[1], nk = cells.size()[2];
  // In rays along i and j, shifted so that none meets an edge, and in cells from the grid's face along k.
  const auto place_of = [&](int vertex) {
    const Point3D index = cells.to_index(mesh.vertices()[vertex]);
    return Eigen::Vector3d((index.x + 0.5) * kRays - 0.5003141, (index.y + 0.5) * kRays - 0.4997282,
                           index.z + 0.5);
  };
  std::vector<std::int32_t> filled(cells.voxel_count());  // differences along k, until they are summed
  for (const Mesh::Triangle& triangle : mesh.triangles()) {
    const Eigen::Vector3d a = place_of(triangle[0]), b = place_of(triangle[1]), c = place_of(triangle[2]);
    const Eigen::Array3d low = a.cwiseMin(b).cwiseMin(c).array().ceil().max(0),
                         high = a.cwiseMax(b).cwiseMax(c);
    for (int y = static_cast<int>(low.y()); y <= high.y() && y < nj * kRays; ++y) {
      for (int x = static_cast<int>(low.x()); x <= high.x() && x < ni * kRays; ++x) {
        const auto area = [&](const Eigen::Vector3d& p, const Eigen::Vector3d& q) {
          return (p.x() - x) * (q.y() - y) - (p.y() - y) * (q.x() - x);
        };
        const Eigen::Array3d areas(area(b, c), area(c, a), area(a, b));
        if (!(areas > 0).all() && !(areas < 0).all()) continue;
        const double z =
            std::clamp<double>((areas[0] * a.z() + areas[1] * b.z() + areas[2] * c.z()) / areas.sum(), 0, nk);
        const int k = std::min(static_cast<int>(z), nk - 1), sign = areas[0] > 0 ? 1 : -1;
        const auto part = static_cast<int>((z - k) * kWhole);
        filled[cells.offset(x / kRays, y / kRays, k)] += sign * part;
        if (k > 0) filled[cells.offset(x / kRays, y / kRays, k - 1)] += sign * (kWhole - part);
      }
    }
  }
  const std::size_t slice = cells.offset(0, 0, 1);
  for (std::size_t at = filled.size() - slice; at-- > 0;) filled[at] += filled[at + slice];
  const auto total = static_cast<double>(std::accumulate(filled.begin(), filled.end(), std::int64_t{0}));
  const double scale =
      total > 0 ? mesh.volume() / std::abs(cells.world_from_index().determinant()) / total : 0;
  std::vector<float> shares(filled.size());
  std::ranges::transform(filled, shares.begin(),
                         [&](std::int32_t each) { return static_cast<float>(each * scale); });
  return shares;
}

}  // namespace drrkit
