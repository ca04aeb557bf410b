#include "renderer/projector/cpu_transpose.hpp"

#include <algorithm>
#include <vector>

#include "renderer/projector/cells.cuh"
#include "renderer/rays/free_rays.cuh"
#include "renderer/rays/pinhole.cuh"
#include "support/parallel.hpp"

namespace drrkit::cpu {
namespace {

template <typename T>
struct WeightedRay {
  kernels::AxisRay<T> ray;
  kernels::Walk<T> walk;
  T weight;
};

/// splat_bilinear without the slopes' terms, which the compiler could not drop.
template <typename T>
void add_bilinear(const kernels::Planes<T>& planes, int plane, int u, int v, T along_u, T along_v, T weight) {
  planes.for_corners(plane, u, v, [&](int corner, T& voxel) {
    voxel += weight * (corner % 2 == 1 ? along_u : 1 - along_u) * (corner >= 2 ? along_v : 1 - along_v);
  });
}

/// Adds a ray's samples to the planes from `first` to `last`.
template <typename T>
void add_samples(const WeightedRay<T>& each, const kernels::Planes<T>& planes, int first, int last) {
  for (int plane = std::max(each.walk.first, first); plane <= std::min(each.walk.last, last); ++plane) {
    const auto place = static_cast<T>(plane);
    const kernels::Cell<T> u(each.walk.u_at(place), planes.u_size), v(each.walk.v_at(place), planes.v_size);
    T weight = each.weight;
    if (each.walk.is_cut) weight *= kernels::share_between(each.ray.low(), each.ray.high(), place);
    add_bilinear(planes, plane, u.index, v.index, u.fraction, v.fraction, weight);
  }
}

/// The same for the Gauss points of its cells.
template <typename T>
void add_cells(const WeightedRay<T>& each, const kernels::Planes<T>& planes, const kernels::Vec3<int>& size,
               int first, int last) {
  const auto [low, high] = kernels::span_in_grid(each.ray, size);
  for_passages(each.ray, {std::max<T>(low, first - 1), std::min<T>(high, last + 1)}, size,
               [&](const kernels::CellPassage<T>& cell) {
                 for (int plane = std::max(cell.plane, first); plane <= std::min(cell.plane + 1, last);
                      ++plane) {
                   for (const auto& [along, u, v] : cell.points)
                     add_bilinear(planes, plane, cell.u, cell.v, u, v,
                                  each.weight * cell.weight * (plane > cell.plane ? along : 1 - along));
                 }
               });
}

/// Adds rays of one main axis to the planes across it.
template <typename T>
void add_to_planes(const std::vector<WeightedRay<T>>& rays, const kernels::Voxels<T>& voxels, bool by_cells) {
  if (rays.empty()) return;
  constexpr int kPlanesAtOnce = 16;  // a cache line, where the planes are across i
  const kernels::Planes<T> planes(voxels, rays[0].ray);
  const int count = voxels.size[rays[0].ray.axis];
  parallel_for((count + kPlanesAtOnce - 1) / kPlanesAtOnce, [&](std::size_t share) {
    const int first = static_cast<int>(share) * kPlanesAtOnce,
              last = std::min(count, first + kPlanesAtOnce) - 1;
    for (const WeightedRay<T>& each : rays)
      by_cells ? add_cells(each, planes, voxels.size, first, last) : add_samples(each, planes, first, last);
  });
}

template <typename Kind, typename T>
void add_views(const Kind& rays, int first, int end, int channel, const kernels::ImageGradient<T>& gradient,
               const kernels::Voxels<T>& voxels, bool by_cells) {
  constexpr std::size_t kRaysAtOnce = 1 << 14;
  std::vector<WeightedRay<T>> by_axis[3];
  for (int index = first; index < end; ++index) {
    const auto view = kernels::load_view<T>(rays, index);
    for (int row = 0; row < rays.height; ++row) {
      for (int column = 0; column < rays.width; ++column) {
        const kernels::AxisRay<T> ray = along_main_axis(view.ray(column, row));
        std::vector<WeightedRay<T>>& pending = by_axis[ray.axis];
        pending.push_back(
            {ray, kernels::walk_grid(ray, voxels.size), ray.step * gradient.at(index, channel, row, column)});
        if (pending.size() < kRaysAtOnce) continue;
        add_to_planes(pending, voxels, by_cells);
        pending.clear();
      }
    }
  }
  for (const auto& pending : by_axis) add_to_planes(pending, voxels, by_cells);
}

}  // namespace

template <template <typename> typename Kind, typename T>
void backproject(const Kind<T>& rays, const kernels::ImageGradient<T>& gradient,
                 const kernels::VolumeBatch<T>& volumes, bool by_cells) {
  std::fill_n(volumes.first.data, volumes.voxel_count(), 0);
  for (int volume = 0; volume < volumes.count; ++volume) {
    for (int channel = 0; channel < volumes.channels; ++channel) {
      add_views(rays, volume * volumes.views_each, (volume + 1) * volumes.views_each, channel, gradient,
                volumes.at(volume, channel), by_cells);
    }
  }
}

template void backproject(const kernels::PinholeRays<float>&, const kernels::ImageGradient<float>&,
                          const kernels::VolumeBatch<float>&, bool);
template void backproject(const kernels::PinholeRays<double>&, const kernels::ImageGradient<double>&,
                          const kernels::VolumeBatch<double>&, bool);
template void backproject(const kernels::FreeRays<float>&, const kernels::ImageGradient<float>&,
                          const kernels::VolumeBatch<float>&, bool);
template void backproject(const kernels::FreeRays<double>&, const kernels::ImageGradient<double>&,
                          const kernels::VolumeBatch<double>&, bool);

}  // namespace drrkit::cpu
