// The march through every plane of an array, read in place.
#pragma once

#include "renderer/device/half.cuh"
#include "renderer/projector/output.cuh"
#include "renderer/projector/warp_march.cuh"

namespace drrkit::kernels {

/// The planes of a grid that a ray samples.
template <typename T>
DRRKIT_SHARED Walk<T> walk_grid(const AxisRay<T>& ray, const Vec3<int>& size) {
  Interval<T> span{0, static_cast<T>(size[ray.axis] - 1)};
  span.clip(ray.u, ray.du, -1, static_cast<T>(size[ray.u_axis]));
  span.clip(ray.v, ray.dv, -1, static_cast<T>(size[ray.v_axis]));
  return walk_planes(ray, span, size[ray.axis]);
}

/// The planes across a ray's axis, with zeros around them.
template <typename Voxel>
struct Planes {
  Voxel* data;
  Index stride, u_stride, v_stride;
  int u_size, v_size;

  template <typename T>
  DRRKIT_SHARED Planes(const Voxels<Voxel>& voxels, const AxisRay<T>& ray)
      : data(voxels.data),
        stride(voxels.strides[ray.axis]),
        u_stride(voxels.strides[ray.u_axis]),
        v_stride(voxels.strides[ray.v_axis]),
        u_size(voxels.size[ray.u_axis]),
        v_size(voxels.size[ray.v_axis]) {}

  /// Calls `visit(corner, voxel)` for those of a cell's corners that exist; corner is 2 * dv + du.
  template <typename Visit>
  DRRKIT_SHARED void for_corners(int plane, int u, int v, const Visit& visit) const {
    const Index at = plane * stride + u * u_stride + v * v_stride;
    const bool u0 = u >= 0, u1 = u + 1 < u_size, v0 = v >= 0, v1 = v + 1 < v_size;
    if (v0 && u0) visit(0, data[at]);
    if (v0 && u1) visit(1, data[at + u_stride]);
    if (v1 && u0) visit(2, data[at + v_stride]);
    if (v1 && u1) visit(3, data[at + v_stride + u_stride]);
  }

  template <typename T>
  DRRKIT_SHARED void operator()(int plane, T u, T v, Sample<T> (&out)[1], bool wanted = true) const {
    const Cell<T> cu(u, u_size), cv(v, v_size);
    T f[4] = {};
    if (wanted) for_corners(plane, cu.index, cv.index, [&](int corner, Voxel& voxel) { f[corner] = voxel; });
    out[0] = interpolate(f[0], f[1], f[2], f[3], cu.fraction, cv.fraction);
  }

  /// The part of a walk whose samples have all four corners, if their offsets fit in 32 bits.
  template <typename T>
  DRRKIT_SHARED Walk<T> interior(const Walk<T>& walk) const {
    const T u_end = static_cast<T>(u_size - 1), v_end = static_cast<T>(v_size - 1);
    Interval<T> span{static_cast<T>(walk.first), static_cast<T>(walk.last)};
    span.clip(walk.u, walk.du, T(0.25), u_end - T(0.25));
    span.clip(walk.v, walk.dv, T(0.25), v_end - T(0.25));
    span = {ceil(span.low), floor(span.high)};
    // The samples between two that are inside are inside too, however they round.
    const auto is_inside = [&](T plane) {
      const T u = walk.u_at(plane), v = walk.v_at(plane);
      return u >= 0 && v >= 0 && u + 1 < u_end + 1 && v + 1 < v_end + 1;
    };
    Walk<T> inner = walk;
    const auto extent = [](Index step, int count) { return (step < 0 ? -step : step) * count; };
    const bool is_small =
        extent(stride, walk.last) + extent(u_stride, u_size - 1) + extent(v_stride, v_size - 1) < Index{1}
                                                                                                      << 31;
    const bool exists = is_small && span.low <= span.high && is_inside(span.low) && is_inside(span.high);
    inner.first = exists ? static_cast<int>(span.low) : 0;
    inner.last = exists ? static_cast<int>(span.high) : -1;
    return inner;
  }

  /// The same sample, for a place in that part.
  template <typename T>
  DRRKIT_SHARED void in_interior(int plane, T u, T v, Sample<T> (&out)[1]) const {
    const InnerCell<T> cu(u), cv(v);
    const auto along_u = static_cast<int>(u_stride), along_v = static_cast<int>(v_stride);
    const Voxel* near =
        advanced(data, plane * static_cast<int>(stride) + cu.index * along_u + cv.index * along_v);
    const Voxel* far = near + along_v;
    out[0] = interpolate<T>(*near, near[along_u], *far, far[along_u], cu.fraction, cv.fraction);
  }
};

/// A sampler of planes whose voxels stand for `value(voxel, channel)`.
template <int kChannels, typename T, typename Value>
DRRKIT_SHARED auto mapped_sampler(const Planes<const float>& planes, const Value& value) {
  return [&](int plane, T u, T v, Sample<T>(&out)[kChannels], bool wanted = true) {
    const Cell<T> cu(u, planes.u_size), cv(v, planes.v_size);
    // All four are read before one is used, or a GPU would wait for each in turn.
    float voxel[4] = {}, exists[4] = {};
    if (wanted)
      planes.for_corners(plane, cu.index, cv.index, [&](int corner, float stored) {
        voxel[corner] = stored;
        exists[corner] = 1;
      });
    for (int c = 0; c < kChannels; ++c) {
      const auto f = [&](int corner) -> T { return value(voxel[corner], c) * exists[corner]; };
      out[c] = interpolate(f(0), f(1), f(2), f(3), cu.fraction, cv.fraction);
    }
  };
}

/// For each (j, i / kRun, slice of all the volumes' channels): a dense copy in which j runs fastest.
template <typename Voxel>
struct TransposeSlices {
  DRRKIT_TASK();
  static constexpr int kRun = 8;
  VolumeBatch<const Voxel> volumes;
  Voxel* copy;

  DRRKIT_SHARED void operator()(int j, int run, int slice) const {
    const Vec3<int>& size = volumes.first.size;
    const int image = slice / size.z;
    const Voxels<const Voxel> voxels = volumes.at(image / volumes.channels, image % volumes.channels);
    const Voxel* row = voxels.data + slice % size.z * voxels.strides.z + j * voxels.strides.y;
    Voxel* column = copy + static_cast<Index>(slice) * size.x * size.y + j;
    Voxel values[kRun];
    DRRKIT_UNROLL(8)
    for (int n = 0; n < kRun; ++n) values[n] = row[smaller(run * kRun + n, size.x - 1) * voxels.strides.x];
    DRRKIT_UNROLL(8)
    for (int n = 0; n < kRun; ++n)
      column[static_cast<Index>(smaller(run * kRun + n, size.x - 1)) * size.y] = values[n];
  }
};

/// For each (column, row, view * channels + channel).
template <typename Rays, typename T, typename Voxel, bool kDerivatives>
struct ProjectLive {
  DRRKIT_TASK(Rays::kHeader);
  static constexpr int kMaxThreads = 128;
  /// Left to itself, the compiler saves registers, and has few reads under way at once.
  static constexpr int kMinBlocks = kDerivatives || sizeof(T) > 4 ? 0 : 4;

  Rays rays;
  VolumeBatch<const Voxel> volumes;
  MarchOutputs<T> outputs;
  /// The same values, for rays along i. Those are faster where their neighbours are neighbours in memory.
  VolumeBatch<const Voxel> along_i;

  DRRKIT_SHARED void operator()(int column, int row, int image) const {
    const int index = image / volumes.channels;
#ifdef __CUDACC_RTC__
    const auto& view = load_block_view<T>(rays, index);
#else
    const auto view = load_view<T>(rays, index);
#endif
    const AxisRay<T> ray = along_main_axis(view.ray(column, row));
    const Voxels<const Voxel> voxels =
        (ray.axis == 0 ? along_i : volumes).seen_by(index, image % volumes.channels);
    const Walk<T> walk = walk_grid(ray, voxels.size);
    const Planes<const Voxel> planes(voxels, ray);
    RaySums<T> sums[1];
    if (view.is_valid()) {
#ifdef __CUDACC_RTC__
      const Walk<T> whole = whole_planes(ray, walk);
      constexpr int kAtOnce = kDerivatives || sizeof(T) > 4 ? 4 : 8;
      march_warp<kAtOnce, kDerivatives>(whole.first <= whole.last, whole, planes.interior(whole), planes,
                                        sums);
      march_ends<kDerivatives>(ray, walk, whole, planes, sums);
#else
      march<kDerivatives>(ray, walk, planes, sums);
#endif
    }
    write_pixel<kDerivatives>(outputs, rays, {image, column, row}, view, ray, walk, sums[0], T(1),
                              static_cast<T>(not_a_number()));
  }
};

}  // namespace drrkit::kernels
