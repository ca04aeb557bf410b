// The tissue that a tool displaces, and its gradient.
#pragma once

#include "renderer/meshes/lengths.cuh"
#include "renderer/projector/bent_ray.cuh"
#include "renderer/projector/cells.cuh"
#include "renderer/projector/texel.cuh"

namespace drrkit::kernels {

/// The volume that a tool displaces, read through its transfer: from every plane or, with kFinely, along
/// bent rays if it is deformed and else by cells.
template <typename T>
struct Tissue {
  PinholeRays<T> rays;
  Voxels<const float> voxels;
  Transfer transfer;
  Bending<T> bending;
  bool needs_fine_steps;

  struct Segment {
    AxisRay<T> ray;
    Walk<T> walk;
    RaySums<T> sums[kMaxChannels];

    /// A channel's integral changes in two ways: as the crossing slides along its ray, in the tool's frame;
    /// and as the ray moves through the volume, in the volume's.
    DRRKIT_SHARED RayDerivative<T> in_tool(const Crossing<T>& crossing, const MeshView<T>& mesh,
                                           int c) const {
      return crossing.derivative(mesh.view,
                                 ray.step * ray.run * (ray.run > 0 ? sums[c].at_high : -sums[c].at_low));
    }
    DRRKIT_SHARED RayDerivative<T> in_volume(int c) const {
      return ray_derivative(ray, walk, sums[c], ray.step);
    }
    DRRKIT_SHARED T integral(int c) const { return ray.step * sums[c].value; }
  };

  /// From the ray's first crossing to this one. Where it starts drops out of the sum over all crossings; a
  /// start nearby only saves samples.
  DRRKIT_SHARED AxisRay<T> ray_up_to(const Crossing<T>& crossing, const MeshRays<T>& mesh_rays,
                                     const MeshView<T>& mesh, const PinholeView<T>& view, int index) const {
    AxisRay<T> ray = along_main_axis(view.ray(crossing.column, crossing.row));
    if (!mesh.reaches_source(mesh_rays.centre, mesh_rays.radius)) {
      ray.start =
          larger(T(0), 1 - mesh_rays.entries[mesh_rays.offset(index, crossing)].template get<T>() - T(1e-6));
    }
    ray.end = crossing.t;
    return ray;
  }

  /// Calls `body` with the sampler of a ray's planes.
  template <typename Body>
  DRRKIT_SHARED void with_planes(const AxisRay<T>& ray, const Body& body) const {
    const auto value = [&](float voxel, int c) { return transfer(voxel, c) * transfer.units[c]; };
    const Planes<const float> planes(voxels, ray);
    body(mapped_sampler<kMaxChannels, T>(planes, value));
  }

  /// The sums along that ray. Its planes may be divided into parts.
  template <bool kDerivatives, bool kFinely>
  DRRKIT_SHARED Segment up_to(const Crossing<T>& crossing, const MeshRays<T>& mesh_rays,
                              const MeshView<T>& mesh, const PinholeView<T>& view, int index, int part = 0,
                              int parts = 1) const {
    Segment segment{ray_up_to(crossing, mesh_rays, mesh, view, index), {}, {}};
    segment.walk = walk_grid(segment.ray, voxels.size);
    const int first = segment.walk.first, planes_crossed = larger(0, segment.walk.last + 1 - first);
    segment.walk.first = first + planes_crossed * part / parts;
    segment.walk.last = first + planes_crossed * (part + 1) / parts - 1;
    if (!view.is_valid()) return segment;
    const auto value = [&](float voxel, int c) { return transfer(voxel, c) * transfer.units[c]; };
    if constexpr (kFinely) {
      if (part > 0) return segment;
      if (bending.fields.is_on()) {
        const BentRay<T, T> bent(bending, index, segment.ray, field_class(view, rays, voxels.size));
        with_planes(segment.ray,
                    MarchBent<kDerivatives, BentRay<T, T>, decltype(segment.sums)>{bent, segment.sums, true});
      } else {
        integrate_cells<kDerivatives>(segment.ray, span_in_grid(segment.ray, voxels.size), voxels, value,
                                      segment.sums);
      }
    } else {
      const Planes<const float> planes(voxels, segment.ray);
      march<kDerivatives>(segment.ray, segment.walk, mapped_sampler<kMaxChannels, T>(planes, value),
                          segment.sums);
    }
    return segment;
  }
};

/// For each facet of each view, once for each part of its rays.
template <typename T, bool kFinely>
struct DisplaceTissue {
  DRRKIT_TASK();
  MeshRays<T> mesh_rays;
  Tissue<T> tissue;
  int first_channel;         ///< earlier ones stay as they are
  FixedPointSum* displaced;  ///< [view, channel, row, column]
  int parts;                 ///< on a GPU, one long ray would hold up the whole launch

  DRRKIT_SHARED void operator()(Index thread) const {
    const Index item = thread / parts;
    const auto index = static_cast<int>(item / mesh_rays.facet_count),
               part = static_cast<int>(thread % parts);
    const MeshView<T> mesh(mesh_rays.rays, index);
    const PinholeView<T> view = load_view<T>(tissue.rays, index);
    const int channels = tissue.transfer.channels;
    mesh.for_crossings(mesh_rays.facet(item), [&](const Crossing<T>& crossing) {
      const auto segment =
          tissue.template up_to<false, kFinely>(crossing, mesh_rays, mesh, view, index, part, parts);
      for (int c = 0; c < kMaxChannels; ++c) {
        if (c < first_channel || c >= channels) continue;
        displaced[mesh_rays.offset(index * channels + c, crossing)].add(
            FixedPointSum::of(crossing.sign * segment.ray.step * segment.sums[c].value));
      }
    });
  }
};

/// A sum over each view's facets, in the tool's frame or in the volume's.
template <typename T, bool kFinely>
struct DisplacedBackward : PinholeBackward<T> {
  DRRKIT_TASK();
  MeshRays<T> mesh_rays;
  Tissue<T> tissue;
  int first_channel;  ///< as in DisplaceTissue
  bool in_tool_frame;
  const T* by_paths;  ///< the volume's, [view, channel, row, column]

  DRRKIT_SHARED void add(int index, int first, int end, int stride,
                         T (&sums)[PinholeBackward<T>::kTerms]) const {
    const MeshView<T> mesh(mesh_rays.rays, index);
    const PinholeView<T> view = load_view<T>(tissue.rays, index);
    for (int facet = first; facet < end; facet += stride) {
      mesh.for_crossings(mesh_rays.facet(index, facet), [&](const Crossing<T>& crossing) {
        const auto segment = tissue.template up_to<true, kFinely>(crossing, mesh_rays, mesh, view, index);
        for (int c = 0; c < kMaxChannels; ++c) {
          if (c < first_channel || c >= tissue.transfer.channels) continue;
          const T weight =
              -crossing.sign * by_paths[mesh_rays.offset(index * tissue.transfer.channels + c, crossing)];
          this->add_ray(view, crossing.column, crossing.row, weight,
                        in_tool_frame ? segment.in_tool(crossing, mesh, c) : segment.in_volume(c),
                        in_tool_frame ? 0 : segment.integral(c), sums);
        }
      });
    }
  }
};

/// For each facet of each view: the displaced tissue's share of the gradient by a displacement field.
template <typename T>
struct DisplacedFieldBackward {
  DRRKIT_TASK();
  MeshRays<T> mesh_rays;
  Tissue<T> tissue;
  int first_channel;  ///< these two are as in DisplacedBackward
  const T* by_paths;
  NodeSums sums;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto index = static_cast<int>(item / mesh_rays.facet_count);
    const MeshView<T> mesh(mesh_rays.rays, index);
    const PinholeView<T> view = load_view<T>(tissue.rays, index);
    if (!view.is_valid()) return;
    CellGradient<T> gradient(sums, tissue.bending.fields, index);
    const int channels = tissue.transfer.channels;
    mesh.for_crossings(mesh_rays.facet(item), [&](const Crossing<T>& crossing) {
      const AxisRay<T> ray = tissue.ray_up_to(crossing, mesh_rays, mesh, view, index);
      T weights[kMaxChannels] = {};
      for (int c = 0; c < kMaxChannels; ++c) {
        if (c >= first_channel && c < channels)
          weights[c] = -crossing.sign * ray.step * by_paths[mesh_rays.offset(index * channels + c, crossing)];
      }
      const BentRay<T, T> bent(tissue.bending, index, ray,
                               field_class(view, tissue.rays, tissue.voxels.size));
      tissue.with_planes(ray, MarchBentBackward<T, T, kMaxChannels>{bent, weights, gradient});
    });
  }
};

}  // namespace drrkit::kernels
