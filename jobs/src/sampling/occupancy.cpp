#include "jobs/src/sampling/occupancy.hpp"

#include <Eigen/Geometry>
#include <algorithm>

#include "renderer/scene/tissue_threshold.hpp"
#include "support/parallel.hpp"

namespace drrkit::jobs {
namespace {

constexpr int kMostCells = 32, kProbes = 6;  // along a side
constexpr std::size_t kMostPoints = 64;
constexpr int kRowsAhead = 3;

}  // namespace

OccupancyGrid::OccupancyGrid(const Volume& volume) {
  const Eigen::Array3i voxels(volume.grid().size().data());
  const Eigen::Array3i step = (voxels + kMostCells - 1) / kMostCells;
  size_ = (voxels + step - 1) / step;
  cells_from_world_ = Eigen::Affine3d(Eigen::Scaling(step.cast<double>().inverse().matrix()) *
                                      Eigen::Translation3d(0.5, 0.5, 0.5))
                          .matrix() *
                      volume.grid().index_from_world();
  cells_.resize(size_.prod());
  const float threshold = tissue_threshold(volume);
  parallel_for(size_[2], [&](std::size_t slab) {
    const auto z = static_cast<int>(slab);
    for (int k = z * step[2]; k < std::min(voxels[2], (z + 1) * step[2]); ++k) {
      for (int j = 0; j < voxels[1]; ++j) {
        const float* row = &volume.voxels()[volume.grid().offset(0, j, k)];
        unsigned char* cells = &cells_[(slab * size_[1] + j / step[1]) * size_[0]];
        for (int x = 0, width = step[0], end = voxels[0]; x * width < end; ++x) {
          if (cells[x] != 0) continue;
          // A cell that is still empty is read in the next rows too, which the processor cannot foresee.
          __builtin_prefetch(row + std::min(kRowsAhead, voxels[1] - 1 - j) * std::ptrdiff_t{end} +
                             std::ptrdiff_t{x} * width);
          // Counted rather than searched, which vectorises.
          int above = 0;
          for (int i = x * width; i < std::min(end, (x + 1) * width); ++i)
            above += row[i] > threshold ? 1 : 0;
          cells[x] = above > 0 ? 1 : 0;
        }
      }
    }
  });
  const Eigen::Affine3d world_from_cells = Eigen::Affine3d(cells_from_world_).inverse();
  const std::size_t stride = std::ranges::count(cells_, 1) / kMostPoints + 1;
  std::size_t filled = 0;
  for (int at = 0; at < size_.prod(); ++at) {
    if (cells_[at] == 0 || filled++ % stride != 0) continue;
    const Eigen::Array3i cell(at % size_[0], at / size_[0] % size_[1], at / size_[0] / size_[1]);
    points_.push_back(Point3D::from(world_from_cells * (cell.cast<double>() + 0.5).matrix()));
  }
}

bool OccupancyGrid::is_hit(const Eigen::Array3d& from, const Eigen::Array3d& to) const {
  const Eigen::Array3d along = to - from, a = -from / along, b = (size_.cast<double>() - from) / along;
  const double step = 1 / along.abs().maxCoeff();
  const double first = std::max(0.0, a.min(b).maxCoeff()), last = std::min(1.0, a.max(b).minCoeff());
  for (int n = 0; n < kMostCells && first + n * step < last; ++n) {
    const Eigen::Array3d at = from + along * std::min(last, first + (n + 0.5) * step);
    const Eigen::Array3i cell = at.cast<int>().max(0).min(size_ - 1);
    if (cells_[(cell[2] * size_[1] + cell[1]) * size_[0] + cell[0]] != 0) return true;
  }
  return false;
}

bool OccupancyGrid::is_seen(const Camera& camera, double share) const {
  const auto in_cells = [&](const Point3D& point) -> Eigen::Array3d {
    return (cells_from_world_ * point.eigen().homogeneous()).head<3>();
  };
  const Eigen::Array3d source = in_cells(camera.source());
  double wanted = share * kProbes * kProbes;
  for (int y = 0; y < kProbes && wanted > 0; ++y) {
    for (int x = 0; x < kProbes && wanted > 0; ++x) {
      const Pixel pixel{(x + 0.5) * camera.width() / kProbes - 0.5,
                        (y + 0.5) * camera.height() / kProbes - 0.5};
      wanted -= is_hit(source, in_cells(camera.back_project(pixel))) ? 1 : 0;
    }
  }
  if (wanted <= 0) return true;
  const Pose camera_from_world = camera.world_from_camera().inverse();
  const auto inside = std::ranges::count_if(points_, [&](const Point3D& point) {
    const auto [column, row] = camera.project(point);
    return column >= 0 && column < camera.width() && row >= 0 && row < camera.height() &&
           (camera_from_world * point).z < camera.sdd();
  });
  return inside > 0 && static_cast<double>(inside) >= share * static_cast<double>(points_.size());
}

}  // namespace drrkit::jobs
