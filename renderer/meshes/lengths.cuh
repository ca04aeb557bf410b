// The length of each ray within a mesh, and its gradient.
#pragma once

#include "renderer/device/fixed_point.cuh"
#include "renderer/meshes/crossing.cuh"
#include "renderer/meshes/tool_shape.cuh"
#include "renderer/rays/pinhole_backward.cuh"

namespace drrkit::kernels {

/// A mesh in a batch of views.
template <typename T>
struct MeshRays {
  PinholeRays<T> rays;
  const Facet* facets;
  int facet_count;
  Vec3<float> centre;  ///< of a ball that holds it
  float radius;
  /// [view, row, column]: 1 - t of each ray's first Crossing. Null unless it displaces.
  FixedPointSum* entries;
  ToolShape<T> shape;

  DRRKIT_SHARED Facet facet(Index view, Index number) const {
    Facet own = facets[number];
    if (shape.numbers.data == nullptr) return own;
    for (Vec3<float>& corner : own.corners) corner = shape(static_cast<int>(view), corner);
    return own;
  }
  /// For an item of a task over each facet of each view.
  DRRKIT_SHARED Facet facet(Index item) const { return facet(item / facet_count, item % facet_count); }
  DRRKIT_SHARED Index offset(int view, const Crossing<T>& crossing) const {
    return rays.offset(crossing.column, crossing.row, view);
  }
};

/// For each facet of each view.
template <typename T>
struct SumMeshLengths {
  DRRKIT_TASK();
  MeshRays<T> mesh_rays;
  FixedPointSum* lengths;  ///< [view, row, column]

  DRRKIT_SHARED void operator()(Index item) const {
    const auto view = static_cast<int>(item / mesh_rays.facet_count);
    const MeshView<T> mesh(mesh_rays.rays, view);
    mesh.for_crossings(mesh_rays.facet(item), [&](const Crossing<T>& crossing) {
      const Index at = mesh_rays.offset(view, crossing);
      lengths[at].add(FixedPointSum::of(crossing.sign * crossing.t *
                                        mesh.view.ray(crossing.column, crossing.row).length));
      if (mesh_rays.entries != nullptr) mesh_rays.entries[at].maximise(FixedPointSum::of(1 - crossing.t));
    });
  }
};

/// For each (column, row, view * channels + channel): writes the sums as a tool's paths or, if it
/// `subtracts`, takes them from a volume's.
template <typename T>
struct ResolveSums {
  DRRKIT_TASK();
  PinholeRays<T> rays;
  FixedPointSum* sums;  ///< left at zero, for their next use
  T* paths;
  int channels;
  bool subtracts;
  bool may_be_negative;

  DRRKIT_SHARED void operator()(int column, int row, int image) const {
    const Index at = rays.offset(column, row, image);
    const T sum = sums[at].get<T>();
    if (sums[at].value != 0) sums[at].value = 0;
    if (subtracts) {
      if (sum != 0) paths[at] = may_be_negative ? paths[at] - sum : larger(paths[at] - sum, T(0));
    } else {
      paths[at] = load_view<T>(rays, image / channels).is_valid() ? larger(sum, T(0)) : not_a_number();
    }
  }
};

/// A sum over each view's facets, in the tool's frame, for its own path lengths.
template <typename T>
struct MeshLengthsBackward : PinholeBackward<T> {
  DRRKIT_TASK();
  MeshRays<T> mesh_rays;
  const T* by_lengths;  ///< [view, row, column]

  DRRKIT_SHARED void add(int index, int first, int end, int stride,
                         T (&sums)[PinholeBackward<T>::kTerms]) const {
    const MeshView<T> mesh(mesh_rays.rays, index);
    for (int facet = first; facet < end; facet += stride) {
      mesh.for_crossings(mesh_rays.facet(index, facet), [&](const Crossing<T>& crossing) {
        const T length = mesh.view.ray(crossing.column, crossing.row).length;
        this->add_ray(mesh.view, crossing.column, crossing.row,
                      crossing.sign * by_lengths[mesh_rays.offset(index, crossing)],
                      crossing.derivative(mesh.view, length), crossing.t * length, sums);
      });
    }
  }
};

}  // namespace drrkit::kernels
