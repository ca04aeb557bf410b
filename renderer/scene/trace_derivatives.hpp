// The first stage backward, and in forward mode.
#pragma once

#include "renderer/meshes/tangents.cuh"
#include "renderer/projector/backward.hpp"
#include "renderer/projector/tangent.cuh"
#include "renderer/scene/trace.hpp"

namespace drrkit {

template <typename T>
class TraceBackward {
 public:
  /// `record` is the forward pass's, and `back` has the gradient by the paths. It adds to the gradients that
  /// `total` names, and to the field's.
  TraceBackward(const Queue& queue, const SceneCall<T>& call, const TraceBuffers<T>& record,
                const TraceBuffers<T>& back, const kernels::PinholeBackward<T>& total,
                const std::optional<DisplacementGradient<T>>& by_field)
      : queue_(queue),
        call_(call),
        scene_(call.scene),
        record_(record),
        back_(back),
        tracer_(queue, call, record),
        total_(total),
        by_field_(by_field) {}

  /// The share of every part that attenuates.
  void add_geometry() const {
    for (const VolumePart& part : scene_.volumes)
      add_volume(part, part.volume->grid(), record_.derivatives_of(part), back_.paths_of(part));
    if (const std::optional<LivePart>& live = scene_.live)
      add_volume(*live, live->grid, record_.derivatives_of(*live), back_.paths_of(*live));
    for (const ToolPart& tool : scene_.tools) {
      const kernels::MeshRays<T> mesh = tracer_.mesh_rays(tool);
      if (scene_.tools_cover) {
        sum(kernels::MeshCoverageBackward<T>{share_of(tool, mesh.rays), mesh, back_.paths_of(tool)},
            mesh.facet_count);
      } else {
        sum(kernels::MeshLengthsBackward<T>{share_of(tool, mesh.rays), mesh, back_.paths_of(tool)},
            mesh.facet_count);
      }
      for (const VolumePart& volume : scene_.volumes) add_displaced(tool, volume, 0, back_.paths_of(volume));
    }
  }

  /// The share of a target's structure. Its derivatives were not kept, since there may be a hundred, so it is
  /// marched again. `fill` then adds the gradient by its paths to the zeros that it is given.
  template <typename Fill>
  void add_structure(const VolumePart& part, const Fill& fill) const {
    const std::size_t count = back_.rays * part.channels;
    T *by_paths = back_.structure_planes, *derivatives = by_paths + count;
    tracer_.march(part, by_paths, derivatives);
    queue_.zero(by_paths, count * sizeof(T));
    fill(by_paths);
    add_volume(part, part.volume->grid(), derivatives, by_paths);
    for (const ToolPart& tool : scene_.tools) add_displaced(tool, part, 1, by_paths);
    add_field(part, 1, by_paths);
  }

  /// The share that every part which attenuates has in the field's gradient.
  void add_field() const {
    for (const VolumePart& part : scene_.volumes) add_field(part, 0, back_.paths_of(part));
  }

  /// Overwrites the dense gradient of the live body.
  void write_fractions(const Array& by_fractions) const {
    const LivePart& live = *scene_.live;
    const kernels::PinholeRays<T> rays = call_.rays_through(live.object, &live.grid);
    backproject(queue_, rays, as_images(back_.paths_of(live), live, rays),
                call_.arguments.template volumes<T>("the gradient of the fractions", by_fractions),
                live.by_cells);
  }

 private:
  static kernels::ImageGradient<T> as_images(const T* by_paths, const Part& part,
                                             const kernels::ImageBatch& size) {
    return {by_paths, size.pixels() * part.channels, size.pixels(), size.width, 1};
  }

  template <typename Task>
  void sum(const Task& task, int items) const {
    queue_.sum(task, call_.pixels.count, items, back_.partial_sums);
  }

  kernels::PinholeBackward<T> share_of(const Part& part, const kernels::PinholeRays<T>& rays) const {
    kernels::PinholeBackward<T> share = total_.of_object(part.object);
    share.rays = rays;
    return share;
  }

  void add_volume(const Part& part, const Grid& grid, const T* derivatives, const T* by_paths) const {
    const kernels::PinholeRays<T> rays = call_.rays_through(part.object, &grid);
    sum(kernels::VolumeRaysBackward<T>{share_of(part, rays), part.channels, derivatives,
                                       as_images(by_paths, part, rays)},
        rays.width * rays.height);
  }

  void add_field(const VolumePart& part, int first_displaced, const T* by_paths) const {
    if (!by_field_) return;
    const kernels::Tissue<T> tissue = tracer_.tissue_of(part);
    // A ray's bound is for its whole length, and the stretches within a tool are far shorter.
    const double terms = static_cast<double>(back_.rays) * (1 + 8 * scene_.displacing_tools);
    by_field_->add(queue_, terms, [&](const kernels::NodeSums& sums) {
      part.volume->backward_field(queue_, tissue.rays, tissue.bending, as_images(by_paths, part, tissue.rays),
                                  sums);
      for (const ToolPart& tool : scene_.tools) {
        if (!tool.displaces) continue;
        queue_.for_items(kernels::DisplacedFieldBackward<T>{tracer_.mesh_rays(tool), tissue, first_displaced,
                                                            by_paths, sums},
                         kernels::Index{tissue.rays.count} * tool.mesh.facet_count);
      }
    });
  }

  void add_displaced(const ToolPart& tool, const VolumePart& volume, int first_channel,
                     const T* by_paths) const {
    if (!tool.displaces || tracer_.is_empty(volume)) return;
    const kernels::MeshRays<T> mesh = tracer_.mesh_rays(tool);
    const kernels::Tissue<T> tissue = tracer_.tissue_of(volume);
    for (const bool in_tool_frame : {true, false}) {
      with_flag(tissue.needs_fine_steps, [&](auto finely) {
        sum(kernels::DisplacedBackward<T, finely>{in_tool_frame ? share_of(tool, mesh.rays)
                                                                : share_of(volume, tissue.rays),
                                                  mesh, tissue, first_channel, in_tool_frame, by_paths},
            mesh.facet_count);
      });
    }
  }

  const Queue& queue_;
  const SceneCall<T>& call_;
  const PreparedScene& scene_;
  const TraceBuffers<T>&record_, &back_;
  Tracer<T> tracer_;
  kernels::PinholeBackward<T> total_;
  const std::optional<DisplacementGradient<T>>& by_field_;
};

/// Fills `space.paths` with the tangents of the channels that attenuate. `matrices` has the first object's.
template <typename T>
void trace_tangents(const Queue& queue, const SceneCall<T>& call, const TraceBuffers<T>& record,
                    const TraceBuffers<T>& space, const kernels::PinholeTangents<T>& matrices,
                    const Array* fractions) {
  const PreparedScene& scene = call.scene;
  const Tracer<T> tracer(queue, call, record);
  const auto tangents_of = [&](const Part& part) {
    kernels::PinholeTangents<T> own = matrices;
    if (own.world_from_index.data != nullptr) own.world_from_index.data += 16 * part.object;
    return own;
  };
  const auto add_volume = [&](const Part& part, const Grid& grid) {
    const kernels::PinholeRays<T> rays = call.rays_through(part.object, &grid);
    queue.for_pixels(
        kernels::ProjectTangent<kernels::PinholeTangents<T>, kernels::PinholeRays<T>, T>{
            rays, tangents_of(part), part.channels, record.derivatives_of(part), space.paths_of(part), true},
        rays);
  };
  const auto add_crossings = [&](auto task, const Part& part) {
    const std::size_t count = space.rays * part.channels;
    queue.zero(space.tangent_sums, (count + 1) * sizeof(kernels::FixedPointSum));
    task.sums = space.tangent_sums;
    task.scale = {space.tangent_sums + count, static_cast<double>(task.mesh_rays.facet_count)};
    for (const bool measures : {true, false}) {
      task.measures = measures;
      queue.for_items(task, kernels::Index{call.pixels.count} * task.mesh_rays.facet_count);
    }
    queue.for_items(kernels::ResolveScaledSums<T>{task.scale, task.sums, space.paths_of(part), true}, count);
  };

  queue.zero(space.paths, space.rays * scene.primary.channel_count() * sizeof(T));
  for (const VolumePart& part : scene.volumes) add_volume(part, part.volume->grid());
  if (const std::optional<LivePart>& live = scene.live) {
    if (fractions != nullptr) {
      project_array<T>(queue, call.rays_through(live->object, &live->grid), call.arguments, *fractions,
                       {space.paths_of(*live), nullptr, nullptr}, live->by_cells);
    }
    add_volume(*live, live->grid);
  }
  for (const ToolPart& tool : scene.tools) {
    const kernels::CrossingTangents<T> crossings{tracer.mesh_rays(tool), tangents_of(tool)};
    add_crossings(kernels::MeshLengthsTangent<T>{crossings}, tool);
    if (!tool.displaces) continue;
    for (const VolumePart& volume : scene.volumes) {
      if (tracer.is_empty(volume)) continue;
      with_flag(tracer.tissue_of(volume).needs_fine_steps, [&](auto finely) {
        add_crossings(
            kernels::DisplacedTangent<T, finely>{crossings, tracer.tissue_of(volume), tangents_of(volume)},
            volume);
      });
    }
  }
}

}  // namespace drrkit
