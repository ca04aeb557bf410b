// Forward mode for a tool's own paths, and for the tissue that it displaces.
#pragma once

#include "renderer/meshes/displaced.cuh"
#include "renderer/rays/pinhole_tangents.cuh"

namespace drrkit::kernels {

/// Tasks on this base run for each facet of each view, twice: to measure, and then to add.
template <typename T>
struct CrossingTangents {
  MeshRays<T> mesh_rays;
  PinholeTangents<T> in_tool;
  FixedPointSum* sums = nullptr;  ///< [view, channel, row, column]
  FixedPointScale scale{};
  bool measures = false;

  DRRKIT_SHARED void add(int image, const Crossing<T>& crossing, T term) const {
    measures ? scale.measure(term)
             : FixedPointScale::add(sums[mesh_rays.offset(image, crossing)], term, 1 / scale.unit());
  }
  DRRKIT_SHARED RayTangent<T> ray_in_tool(const MeshView<T>& mesh, int index,
                                          const Crossing<T>& crossing) const {
    return in_tool.ray(mesh_rays.rays, mesh.view, index, crossing.column, crossing.row);
  }
};

template <typename T>
struct MeshLengthsTangent : CrossingTangents<T> {
  DRRKIT_TASK();

  DRRKIT_SHARED void operator()(Index item) const {
    const MeshRays<T>& tool = this->mesh_rays;
    const auto index = static_cast<int>(item / tool.facet_count);
    const MeshView<T> mesh(tool.rays, index);
    mesh.for_crossings(tool.facet(item), [&](const Crossing<T>& crossing) {
      const T length = mesh.view.ray(crossing.column, crossing.row).length;
      this->add(index, crossing,
                crossing.sign * this->ray_in_tool(mesh, index, crossing)
                                    .of_pixel(crossing.derivative(mesh.view, length), crossing.t * length));
    });
  }
};

template <typename T, bool kFinely>
struct DisplacedTangent : CrossingTangents<T> {
  DRRKIT_TASK();
  Tissue<T> tissue;
  PinholeTangents<T> in_volume;

  DRRKIT_SHARED void operator()(Index item) const {
    const MeshRays<T>& tool = this->mesh_rays;
    const auto index = static_cast<int>(item / tool.facet_count);
    const MeshView<T> mesh(tool.rays, index);
    const PinholeView<T> view = load_view<T>(tissue.rays, index);
    mesh.for_crossings(tool.facet(item), [&](const Crossing<T>& crossing) {
      const auto segment = tissue.template up_to<true, kFinely>(crossing, tool, mesh, view, index);
      const RayTangent<T> sliding = this->ray_in_tool(mesh, index, crossing),
                          moving = in_volume.ray(tissue.rays, view, index, crossing.column, crossing.row);
      for (int c = 0; c < kMaxChannels; ++c) {
        if (c >= tissue.transfer.channels) continue;
        this->add(index * tissue.transfer.channels + c, crossing,
                  -crossing.sign * (sliding.of_pixel(segment.in_tool(crossing, mesh, c), 0) +
                                    moving.of_pixel(segment.in_volume(c), segment.integral(c))));
      }
    });
  }
};

}  // namespace drrkit::kernels
