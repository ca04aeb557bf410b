// The transpose of ProjectLive for the GPU. Each voxel finds the pixels whose rays touch it, so there is
// no atomic add, and the result is the same from run to run.
#pragma once

#include "renderer/kernels/live.hpp"
#include "renderer/kernels/pullback.hpp"

namespace drrkit::kernels {

/// What a voxel needs to know of a view.
template <typename T>
struct Beam {
  View<T> view;
  Mat3<T> pixel_from_index;
  int axes;  ///< bit `a` is set if a ray may have `a` as its main axis
};

/// For each view.
template <typename T>
struct DescribeBeams {
  ViewBatch<T> batch;
  Beam<T>* beams;

  DRRKIT_SHARED void operator()(Index index) const {
    Beam<T> beam;
    beam.view = load_view<T>(batch, index);
    beam.pixel_from_index = beam.view.index_from_pixel.template as<double>().inverse().template as<T>();
    // An axis leads nowhere if another leads it, in one direction, at all four corners of the image.
    beam.axes = 7;
    for (int a = 0; a < 3; ++a) {
      for (int b = 0; b < 3; ++b) {
        int votes = 0;
        for (int corner = 0; corner < 4; ++corner) {
          const Vec3<T> d = beam.view.index_from_pixel *
                            beam.view.pixel(corner % 2 * (batch.width - 1), corner / 2 * (batch.height - 1));
          if (abs(d[b]) > abs(d[a]) * T(1.001)) votes += d[b] > 0 ? 1 : -1;
        }
        if (votes == 4 || votes == -4) beam.axes &= ~(1 << a);
      }
    }
    beams[index] = beam;
  }
};

/// For each (i, j, k).
template <typename T>
struct GatherVoxels {
  const Beam<T>* beams;
  int views, width, height;
  ImageGradient<T> gradient;
  Voxels<T> voxels;

  DRRKIT_SHARED void operator()(int i, int j, int k) const {
    const Vec3<T> voxel = Vec3<int>{i, j, k}.as<T>();
    T sum = 0;
    for (int index = 0; index < views; ++index) {
      const Beam<T>& beam = beams[index];
      if (beam.view.fault != Fault::none) sum = not_a_number();
      if ((beam.axes & 1) != 0) sum += gather<0>(beam, index, voxel);
      if ((beam.axes & 2) != 0) sum += gather<1>(beam, index, voxel);
      if ((beam.axes & 4) != 0) sum += gather<2>(beam, index, voxel);
    }
    voxels.data[i * voxels.strides.x + j * voxels.strides.y + k * voxels.strides.z] = sum;
  }

  /// From the rays whose main axis is kAxis.
  template <int kAxis>
  DRRKIT_SHARED T gather(const Beam<T>& beam, int index, const Vec3<T>& voxel) const {
    const View<T>& view = beam.view;
    const int u_axis = u_axis_of(kAxis), v_axis = v_axis_of(kAxis);
    const Vec3<T> from_source = voxel - view.source;
    const T depth = from_source[kAxis];

    // The voxel's weight is a tent on a square of its plane. Bound that square's shadow. The plane next
    // to the source also counts for rays that leave it behind, whose lines meet it at a negative depth.
    const Vec3<T> centre = beam.pixel_from_index * from_source;
    const Vec3<T> along_u = beam.pixel_from_index.column(u_axis);
    const Vec3<T> along_v = beam.pixel_from_index.column(v_axis);
    const T spread = abs(along_u.z) + abs(along_v.z);
    const bool near_source = abs(depth) < 1;
    if (centre.z + spread <= 0 && !near_source) return 0;
    Span<T> columns{-view.middle_column, view.middle_column};
    Span<T> rows{-view.middle_row, view.middle_row};
    if (abs(centre.z) > T(1.01) * spread) {
      Span<T> x{T(1e30), T(-1e30)}, y = x;
      for (int corner = 0; corner < 4; ++corner) {
        const Vec3<T> h =
            mad(along_u, corner % 2 == 0 ? T(-1) : T(1), mad(along_v, corner < 2 ? T(-1) : T(1), centre));
        const T scale = quick_inverse(h.z);
        x = {smaller(x.low, h.x * scale), larger(x.high, h.x * scale)};
        y = {smaller(y.low, h.y * scale), larger(y.high, h.y * scale)};
      }
      columns = {larger(columns.low, x.low), smaller(columns.high, x.high)};
      rows = {larger(rows.low, y.low), smaller(rows.high, y.high)};
    } else {
      // Level with the source the shadow has no bound, but only a voxel close to the source is in the beam.
      const T deepest = abs(centre.z) + spread;
      if (abs(centre.x) - abs(along_u.x) - abs(along_v.x) > deepest * view.middle_column) return 0;
      if (abs(centre.y) - abs(along_u.y) - abs(along_v.y) > deepest * view.middle_row) return 0;
    }
    if (!(columns.low <= columns.high && rows.low <= rows.high)) return 0;

    const int first_column = static_cast<int>(ceil(columns.low + view.middle_column));
    const int last_column = static_cast<int>(columns.high + view.middle_column);
    const int last_row = static_cast<int>(rows.high + view.middle_row);
    T sum = 0;
    for (int row = static_cast<int>(ceil(rows.low + view.middle_row)); row <= last_row; ++row) {
      for (int column = first_column; column <= last_column; ++column) {
        const Vec3<T> pixel = view.pixel(column, row);
        const Vec3<T> direction = view.index_from_pixel * pixel;
        const T run = direction[kAxis];
        const T per_run = quick_inverse(run);
        const T t = depth * per_run;
        T weight = tent(mad(t, direction[u_axis], -from_source[u_axis])) *
                   tent(mad(t, direction[v_axis], -from_source[v_axis]));
        if (weight == 0 || main_axis(direction) != kAxis) continue;
        const T travelled = run > 0 ? depth : -depth;
        if (travelled < 1 || travelled > abs(run) - 1) weight *= share_between(T(0), abs(run), travelled);
        const Vec3<T> world = view.world_from_pixel * pixel;
        sum = mad(weight * sqrt(dot(world, world)) * abs(per_run), gradient.at(index, 0, row, column), sum);
      }
    }
    return sum;
  }
};

}  // namespace drrkit::kernels
