// The first stage: the paths of a call's rays through each part of the scene.
#pragma once

#include "renderer/meshes/coverage.cuh"
#include "renderer/meshes/displaced.cuh"
#include "renderer/projector/live.hpp"
#include "renderer/scene/call.hpp"
#include "renderer/scene/workspace.hpp"

namespace drrkit {

template <typename T>
class Tracer {
 public:
  /// `buffers` are the forward pass's.
  Tracer(const Queue& queue, const SceneCall<T>& call, const TraceBuffers<T>& buffers)
      : queue_(queue), call_(call), scene_(call.scene), buffers_(buffers) {}

  kernels::Paths<const T> paths() const { return {call_.rays_through(0), buffers_.paths}; }

  /// Fills the channels that attenuate.
  kernels::Paths<const T> forward() const {
    measure_displacements(queue_, call_.fields, call_.pixels.count);
    queue_.zero(buffers_.sums, buffers_.sum_count * sizeof(kernels::FixedPointSum));
    for (const ToolPart& tool : scene_.tools) trace_tool(tool);
    for (const VolumePart& part : scene_.volumes) trace_volume(part, false);
    if (const std::optional<LivePart>& live = scene_.live) {
      project_array<T>(queue_, call_.rays_through(live->object, &live->grid), call_.arguments,
                       *call_.fractions, {buffers_.paths_of(*live), buffers_.derivatives_of(*live), nullptr},
                       live->by_cells);
    }
    return paths();
  }

  /// Fills the targets' own channels, after `forward`; `for_masks` alone, perhaps only their lengths.
  void forward_targets(bool for_masks) const {
    const LabelMap* map =
        for_masks && !call_.fields.is_on() && scene_.label_map ? &*scene_.label_map : nullptr;
    if (map != nullptr) {
      const kernels::PinholeRays<T> rays = call_.rays_through(0, &map->grid());
      // A pixel has the mean of its rays. One ray of twice this length decides any mask, whatever is rounded.
      const T longest = std::ranges::max(scene_.target_parts, {}, &kernels::TargetPart::threshold).threshold;
      map->march(queue_, rays, 2 * longest * rays.supersampling * rays.supersampling, buffers_.paths);
    }
    for (const VolumePart& part : scene_.structures) {
      if (map == nullptr || !map->has(part.block)) trace_volume(part, true);
    }
  }

  kernels::MeshRays<T> mesh_rays(const ToolPart& tool) const {
    const auto earlier = std::ranges::count(scene_.tools.data(), &tool, true, &ToolPart::displaces);
    const PreparedMesh& mesh = tool.mesh;
    kernels::Matrices<T> shape =
        tool.shape >= 0 ? call_.settings.table("tool_shapes") : kernels::Matrices<T>{};
    if (shape.data != nullptr) shape.data += tool.shape * kernels::ToolShape<T>::kNumbers * shape.row_stride;
    return {call_.rays_through(tool.object),
            mesh.facets.get(),
            mesh.facet_count,
            mesh.centre,
            // A path may lead anywhere.
            shape.data != nullptr ? HUGE_VALF : mesh.radius,
            tool.displaces ? buffers_.entries + earlier * buffers_.rays : nullptr,
            {shape, mesh.low, mesh.length}};
  }

  kernels::Tissue<T> tissue_of(const VolumePart& part) const {
    const Grid& grid = part.volume->grid();
    return {call_.rays_through(part.object, &grid), dense_voxels(part.values.get(), grid), part.transfer,
            part.volume->bending(call_.fields, part.by_compression),
            part.volume->sharpness().is_sharp() || call_.fields.is_on()};
  }

  /// Without a field, nothing is compressed.
  bool is_empty(const VolumePart& part) const { return part.by_compression && !call_.fields.is_on(); }

  /// A volume's channels, whatever displaces it. `derivatives` may be null.
  void march(const VolumePart& part, T* paths, T* derivatives) const {
    const kernels::Tissue<T> tissue = tissue_of(part);
    const kernels::MarchOutputs<T> outputs{paths, derivatives, nullptr};
    if (call_.fields.is_on()) return part.volume->render(queue_, tissue.rays, tissue.bending, outputs);
    if (!is_empty(part)) return part.volume->render(queue_, tissue.rays, outputs);
    const std::size_t bytes = buffers_.rays * part.channels * sizeof(T);
    queue_.zero(paths, bytes);
    if (derivatives != nullptr) queue_.zero(derivatives, bytes * kernels::kRayPlanes);
  }

 private:
  void trace_tool(const ToolPart& tool) const {
    const kernels::MeshRays<T> mesh = mesh_rays(tool);
    const kernels::Index facets = kernels::Index{mesh.rays.count} * mesh.facet_count;
    // The tissue that it displaces is always that of each pixel's own ray, whose entries this finds.
    if (!scene_.tools_cover || tool.displaces)
      queue_.for_items(kernels::SumMeshLengths<T>{mesh, buffers_.sums}, facets);
    if (scene_.tools_cover) {
      if (tool.displaces) queue_.zero(buffers_.sums, buffers_.rays * sizeof(kernels::FixedPointSum));
      queue_.for_items(kernels::SumMeshCoverage<T>{mesh, buffers_.sums}, facets);
    }
    resolve(tool, mesh.rays, false);
  }

  void resolve(const Part& part, const kernels::PinholeRays<T>& rays, bool subtracts,
               bool may_be_negative = false) const {
    queue_.for_cells(kernels::ResolveSums<T>{.rays = rays,
                                             .sums = buffers_.sums,
                                             .paths = buffers_.paths_of(part),
                                             .channels = part.channels,
                                             .subtracts = subtracts,
                                             .may_be_negative = may_be_negative},
                     rays.width, rays.height, kernels::Index{rays.count} * part.channels);
  }

  /// A target's length is that of the whole structure, whatever displaces it; its line integral is not.
  void trace_volume(const VolumePart& part, bool is_target) const {
    march(part, buffers_.paths_of(part), is_target ? nullptr : buffers_.derivatives_of(part));
    if (scene_.displacing_tools == 0 || is_empty(part)) return;
    const kernels::Tissue<T> tissue = tissue_of(part);
    const kernels::PinholeRays<T>& rays = tissue.rays;
    const int parts = queue_.on_gpu() ? 2 : 1;
    for (const ToolPart& tool : scene_.tools) {
      if (!tool.displaces) continue;
      with_flag(tissue.needs_fine_steps, [&](auto finely) {
        queue_.for_items(kernels::DisplaceTissue<T, finely>{mesh_rays(tool), tissue, is_target ? 1 : 0,
                                                            buffers_.sums, parts},
                         kernels::Index{rays.count} * tool.mesh.facet_count * parts);
      });
    }
    resolve(part, rays, true, part.by_compression);
  }

  const Queue& queue_;
  const SceneCall<T>& call_;
  const PreparedScene& scene_;
  const TraceBuffers<T>& buffers_;
};

}  // namespace drrkit
