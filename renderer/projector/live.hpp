// The march through voxels in place, for `project`, a scene's live body and a prepared float32 copy.
#pragma once

#include "renderer/device/dispatch.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/projector/cells.cuh"
#include "renderer/rays/arguments.hpp"

namespace drrkit {

inline std::optional<kernels::CellRule> cells_if(bool by_cells) {
  return by_cells ? std::optional(kernels::CellRule{}) : std::nullopt;
}

template <typename T>
kernels::MarchOutputs<T> check_outputs(const Inputs& inputs, const Outputs& outputs, std::int64_t channels) {
  return {inputs.planes<T>("images", outputs.images, channels),
          inputs.planes<T>("ray_derivatives", outputs.ray_derivatives, channels * kernels::kRayPlanes),
          inputs.planes<T>("pose_jacobian", outputs.pose_jacobian, channels * kernels::kPosePlanes)};
}

/// Rays take one sample for each plane, but for those that `cells` picks.
template <typename Kind, typename T, typename Voxel>
void project_voxels(const Queue& queue, const Kind& rays, const kernels::VolumeBatch<const Voxel>& volumes,
                    const kernels::MarchOutputs<T>& outputs, const std::optional<kernels::CellRule>& cells,
                    const kernels::VolumeBatch<const Voxel>* along_i = nullptr) {
  with_flag(outputs.wants_derivatives(), [&](auto derivatives) {
    const kernels::ProjectLive<Kind, T, Voxel, derivatives> live{rays, volumes, outputs,
                                                                 along_i != nullptr ? *along_i : volumes};
    const int images = rays.count * volumes.channels;
    if (!cells || !cells->every_ray) queue.for_cells_in_warps(live, rays.width, rays.height, images);
    if (cells)
      queue.for_cells(kernels::ProjectCells<Kind, T, Voxel, derivatives>{live, *cells}, rays.width,
                      rays.height, images);
  });
}

/// The same from an array of any type that cameras read in place. It is compiled once, in live.cpp.
template <typename T>
void project_array(const Queue& queue, const kernels::PinholeRays<T>& rays, const Inputs& inputs,
                   const Array& mu, const kernels::MarchOutputs<T>& outputs, bool by_cells,
                   void* room_for_copy = nullptr);

}  // namespace drrkit
