// The rays of pinhole cameras, from the caller's matrices.
#pragma once

#include "renderer/rays/ray.cuh"

namespace drrkit::kernels {

template <typename T>
struct PinholeTangents;

/// A batch of cameras, and where the volume lies for each.
template <typename T>
struct PinholeRays : ImageBatch {
  static constexpr const char* kHeader = __FILE__;
  using Tangents = PinholeTangents<T>;

  Matrices<T> world_from_camera;
  Matrices<T> intrinsics;
  Matrices<T> world_from_index;      ///< if its data is null, `fixed_world_from_index` serves
  Affine<T> fixed_world_from_index;  ///< a prepared volume's own grid
  Matrices<T> sdd_by_view;           ///< 1x1; if its data is null, `sdd` serves
  T sdd;
  bool has_motions = false;  ///< `world_from_index` holds motions of the fixed grid
  int supersampling = 1;     ///< the intrinsics are for pixels that many times as large

  DRRKIT_SHARED T sdd_of(Index view) const {
    return sdd_by_view.data != nullptr ? sdd_by_view.at(view, 0, 0) : sdd;
  }

  /// The square of the distance from the source to a place in the image, over that of sdd.
  DRRKIT_SHARED T squared_distance(int view, T column, T row) const {
    const auto k = [&](int r, int c) { return intrinsics.at(view, r, c); };
    const T across = column - k(0, 2), down = row - k(1, 2);
    const T scale = 1 / (k(0, 0) * k(1, 1) - k(0, 1) * k(1, 0));
    const T x = (k(1, 1) * across - k(0, 1) * down) * scale, y = (k(0, 0) * down - k(1, 0) * across) * scale;
    return 1 + x * x + y * y;
  }

  /// A view's world_from_index, worked out in the type `U`.
  template <typename U>
  DRRKIT_SHARED Affine<U> placement(Index view) const {
    const Affine<U> fixed = fixed_world_from_index.template as<U>();
    if (world_from_index.data == nullptr) return fixed;
    const Affine<U> given = world_from_index.affine(view).template as<U>();
    return has_motions ? given * fixed : given;
  }
  /// These rays with the motions of another object, which lie `object * stride` values further on.
  DRRKIT_SHARED PinholeRays of_object(Index object, Index stride) const {
    PinholeRays moved = *this;
    if (has_motions) moved.world_from_index.data += object * stride;
    return moved;
  }
  /// From the source to a point that `placement` moves, in the world.
  DRRKIT_SHARED Vec3<T> from_source(int view, const Vec3<T>& point) const {
    return placement<T>(view) * point - world_from_camera.column(view, 3);
  }
  /// The mm from the source to that point, along the camera's axis.
  DRRKIT_SHARED T depth_of(int view, const Vec3<T>& point) const {
    return dot(world_from_camera.column(view, 2), from_source(view, point));
  }
};

enum class Fault { none, pose, intrinsics, placement, sdd };

/// One view, with its matrices multiplied out.
template <typename T>
struct PinholeFrames : Cone<T> {
  T sdd;
  Mat3<T> rotation;          ///< of world_from_camera
  Mat3<T> index_from_world;  ///< its linear part
  Mat3<T> camera_from_pixel;

  /// A pixel's derivative in the translation and the rotation of a twist in the camera's frame.
  DRRKIT_SHARED void by_twist(int column, int row, const RayDerivative<T>& ray, Vec3<T> (&twist)[2]) const {
    const Mat3<T> to_camera = (index_from_world * rotation).transposed();
    twist[0] = to_camera * ray.by_source;
    twist[1] = cross(camera_from_pixel * this->pixel(column, row), to_camera * ray.by_direction);
  }
};

template <typename T>
struct PinholeView : PinholeFrames<T> {
  Fault fault;

  DRRKIT_SHARED bool is_valid() const { return fault == Fault::none; }
};

/// View `index` of the batch, worked out in the type `T`.
template <typename T, typename Stored>
DRRKIT_SHARED PinholeView<T> load_view(const PinholeRays<Stored>& rays, Index index) {
  const bool placed = rays.world_from_index.data != nullptr;
  const Affine<T> pose = rays.world_from_camera.affine(index).template as<T>();
  const Affine<T> grid = rays.template placement<T>(index);
  const auto supersampling = static_cast<T>(rays.supersampling);
  const auto k = [&](int row, int column) {
    return supersampling * static_cast<T>(rays.intrinsics.at(index, row, column));
  };

  PinholeView<T> view;
  view.sdd = static_cast<T>(rays.sdd_of(index));
  view.middle_column = static_cast<T>(rays.width - 1) / 2;
  view.middle_row = static_cast<T>(rays.height - 1) / 2;
  const Mat3<T> intrinsics{{k(0, 0), k(1, 0), 0},
                           {k(0, 1), k(1, 1), 0},
                           {k(0, 2) + (supersampling - 1) / 2 - view.middle_column,
                            k(1, 2) + (supersampling - 1) / 2 - view.middle_row, 1}};
  view.rotation = pose.linear;
  view.index_from_world = grid.linear.inverse();
  view.camera_from_pixel = intrinsics.inverse() * view.sdd;
  view.world_from_pixel = view.rotation * view.camera_from_pixel;
  view.index_from_pixel = view.index_from_world * view.world_from_pixel;
  view.source = view.index_from_world * (pose.offset - grid.offset);

  // No check waits for another's result, so a GPU has all of their loads under way at once.
  const bool pose_ends_well = rays.world_from_camera.ends_in_unit_row(index, 4);
  const bool intrinsics_end_well = rays.intrinsics.ends_in_unit_row(index, 3);
  const bool grid_ends_well = !placed || rays.world_from_index.ends_in_unit_row(index, 4);
  view.fault = Fault::none;
  if (!(view.sdd > 0 && is_finite(view.sdd))) view.fault = Fault::sdd;
  if (!is_regular(grid.linear, grid.offset) || !grid_ends_well) view.fault = Fault::placement;
  if (!is_regular(intrinsics, intrinsics.z) || !intrinsics_end_well) view.fault = Fault::intrinsics;
  if (!is_regular(pose.linear, pose.offset) || !pose_ends_well) view.fault = Fault::pose;
  return view;
}

#ifdef __CUDACC_RTC__
/// The first two warps each work out a part of the view, from their `index`, while the others wait.
template <typename T, typename Stored>
DRRKIT_SHARED const PinholeView<T>& load_block_view(const PinholeRays<Stored>& rays, int index) {
  __shared__ PinholeView<T> view;
  if (threadIdx.x == 0) static_cast<PinholeFrames<T>&>(view) = load_view<T>(rays, index);
  if (threadIdx.x == 32) view.fault = load_view<T>(rays, index).fault;
  __syncthreads();
  return view;
}

template <typename Stored>
DRRKIT_SHARED Heading heading(const PinholeRays<Stored>& rays, int index) {
  const Vec3<float> ahead = rays.world_from_camera.column(index, 2).template as<float>();
  const Mat3<float> axes = rays.template placement<float>(index).linear;
  const Vec3<float> squares{dot(axes.x, axes.x), dot(axes.y, axes.y), dot(axes.z, axes.z)};
  const Vec3<float> along = absolute(axes.transposed() * ahead);
  const int axis =
      main_axis(Vec3<float>{along.x * quick_inverse(squares.x), along.y * quick_inverse(squares.y),
                            along.z * quick_inverse(squares.z)});
  return {axis, along[axis] * rsqrtf(squares[axis])};
}
#endif

}  // namespace drrkit::kernels
