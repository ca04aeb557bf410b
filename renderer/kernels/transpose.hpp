// The transpose of ProjectLive for the GPU. Each voxel finds the pixels whose rays touch it, so there is
// no atomic add, and the result is the same from run to run.
#pragma once

#include "renderer/kernels/live.hpp"
#include "renderer/kernels/pullback.hpp"

namespace drrkit::kernels {

/// What a voxel needs to know of a view.
template <typename T>
struct alignas(16) Beam {
  Mat3<T> pixel_from_index;
  Vec3<T> source;
  Vec3<T> shortest_run;  ///< along each axis: no ray reaches the detector sooner
  int axes;              ///< bit `a` is set if a ray may have `a` as its main axis; none for a faulty view
};

/// And of a pixel's ray, in one load.
template <typename T>
struct alignas(16) Trace {
  T du, dv;
  T weight;  ///< the gradient, times the ray's step
  int axis;
};

/// The rows from `first` up to `end`, counted through all the views.
template <typename T>
struct Band {
  Index first, end;
  Beam<T>* beams;    ///< [view]
  Trace<T>* traces;  ///< [row - first, column]
};

/// For each pixel of the band.
template <typename T>
struct DescribeRays {
  ViewBatch<T> batch;
  ImageGradient<T> gradient;
  Band<T> band;

  DRRKIT_SHARED void operator()(Index pixel) const {
    const Index line = band.first + pixel / batch.width, index = line / batch.height;
    const auto column = static_cast<int>(pixel % batch.width), row = static_cast<int>(line % batch.height);
    const View<T> view = load_view<T>(batch, index);
    const Ray<T> ray = cast_ray(view, column, row);
    band.traces[pixel] = {ray.du, ray.dv, ray.step * gradient.at(index, 0, row, column), ray.axis};
    if (column == 0 && row == 0) band.beams[index] = beam_of(view);
  }

  DRRKIT_SHARED Beam<T> beam_of(const View<T>& view) const {
    const auto corner = [&](int n) {
      return view.index_from_pixel * view.pixel(n % 2 * (batch.width - 1), n / 2 * (batch.height - 1));
    };
    int axes = view.fault == Fault::none ? 7 : 0;
    T shortest[3];
    for (int a = 0; a < 3; ++a) {
      Span<T> runs{T(1e30), T(-1e30)};
      for (int n = 0; n < 4; ++n) runs = {smaller(runs.low, corner(n)[a]), larger(runs.high, corner(n)[a])};
      shortest[a] = larger(runs.low, -runs.high);
      // An axis leads nowhere if another leads it, in one direction, at all four corners of the image.
      for (int b = 0; b < 3; ++b) {
        int votes = 0;
        for (int n = 0; n < 4; ++n)
          votes += abs(corner(n)[b]) <= abs(corner(n)[a]) * T(1.001) ? 0 : corner(n)[b] > 0 ? 1 : -1;
        if (votes == 4 || votes == -4) axes &= ~(1 << a);
      }
    }
    return {view.index_from_pixel.template as<double>().inverse().template as<T>(),
            view.source,
            {shortest[0], shortest[1], shortest[2]},
            axes};
  }
};

/// For each (i, j, k). A band after the first adds to the voxels.
template <typename T>
struct GatherVoxels {
  int width, height;
  Band<T> band;
  Voxels<T> voxels;

  struct Window {
    int first_column, last_column, first_row, last_row;
    bool is_ahead = false;  ///< all of the square is in front of the source
  };

  DRRKIT_SHARED void operator()(int i, int j, int k) const {
    const Vec3<T> voxel = Vec3<int>{i, j, k}.as<T>();
    T& result = voxels.data[i * voxels.strides.x + j * voxels.strides.y + k * voxels.strides.z];
    T sum = band.first == 0 ? 0 : result;
    const Beam<T>* next = band.beams + band.first / height;
    const auto rows = static_cast<int>(band.end - band.first);
    // `top` is the view's first row, counted from the band's.
    for (int top = -static_cast<int>(band.first % height); top < rows; top += height) {
      const Beam<T> beam = *next++;
      if (beam.axes == 0) sum = not_a_number();
      if ((beam.axes & 1) != 0) sum += gather<0>(beam, top, rows, voxel - beam.source);
      if ((beam.axes & 2) != 0) sum += gather<1>(beam, top, rows, voxel - beam.source);
      if ((beam.axes & 4) != 0) sum += gather<2>(beam, top, rows, voxel - beam.source);
    }
    result = sum;
  }

  /// A voxel's weight is a tent on a square of its plane. These pixels hold that square's shadow.
  template <int kAxis>
  DRRKIT_SHARED Window shadow(const Beam<T>& beam, const Vec3<T>& from_source) const {
    const Vec3<T> centre = beam.pixel_from_index * from_source;
    const Vec3<T> u = beam.pixel_from_index.column(u_axis_of(kAxis)),
                  v = beam.pixel_from_index.column(v_axis_of(kAxis));
    const T spread = abs(u.z) + abs(v.z);
    const T middle_column = static_cast<T>(width - 1) / 2, middle_row = static_cast<T>(height - 1) / 2;
    // The plane next to the source also counts for rays that leave it behind, whose lines meet it at a
    // negative depth.
    if (centre.z + spread <= 0 && abs(from_source[kAxis]) >= 1) return {0, -1, 0, -1};
    if (!(abs(centre.z) > T(1.01) * spread)) {
      // Level with the source the shadow has no bound, but only a voxel close to the source is in the beam.
      const T deepest = abs(centre.z) + spread;
      const bool is_beside = abs(centre.x) - abs(u.x) - abs(v.x) > deepest * middle_column ||
                             abs(centre.y) - abs(u.y) - abs(v.y) > deepest * middle_row;
      return {0, width - 1, 0, is_beside ? -1 : height - 1};
    }
    const T scale = quick_inverse(centre.z), nearest = quick_inverse(abs(centre.z) - spread);
    const T x = centre.x * scale, y = centre.y * scale;
    const T across = (abs(mad(-x, u.z, u.x)) + abs(mad(-x, v.z, v.x))) * nearest;
    const T down = (abs(mad(-y, u.z, u.y)) + abs(mad(-y, v.z, v.y))) * nearest;
    // A GPU's conversions saturate.
    return {larger(0, static_cast<int>(ceil(x + middle_column - across))),
            smaller(width - 1, static_cast<int>(floor(x + middle_column + across))),
            larger(0, static_cast<int>(ceil(y + middle_row - down))),
            smaller(height - 1, static_cast<int>(floor(y + middle_row + down))), centre.z > 0};
  }

  /// From the rays whose main axis is kAxis.
  template <int kAxis>
  DRRKIT_SHARED T gather(const Beam<T>& beam, int top, int rows, const Vec3<T>& from_source) const {
    Window window = shadow<kAxis>(beam, from_source);
    window.first_row = larger(window.first_row, -top);
    window.last_row = smaller(window.last_row, rows - 1 - top);
    if (window.first_column > window.last_column || window.first_row > window.last_row) return 0;
    const Trace<T>* line = band.traces + static_cast<Index>(top + window.first_row) * width;
    const T depth = from_source[kAxis];
    if (window.is_ahead && abs(depth) >= 1 && abs(depth) <= beam.shortest_run[kAxis] - 1)
      return add_up<kAxis>(line, window, from_source, [](int, int) { return T(1); });
    const Vec3<T> run_by_pixel = beam.pixel_from_index.inverse().transposed().column(kAxis);
    return add_up<kAxis>(line, window, from_source, [&](int column, int row) {
      const T run = dot(run_by_pixel, {static_cast<T>(2 * column + 1 - width) / 2,
                                       static_cast<T>(2 * row + 1 - height) / 2, 1});
      return share_between(T(0), abs(run), run > 0 ? depth : -depth);
    });
  }

  /// `share(column, row)` is how much of the voxel's plane lies between the ray's ends.
  template <int kAxis, typename Share>
  DRRKIT_SHARED T add_up(const Trace<T>* line, const Window& window, const Vec3<T>& from_source,
                         const Share& share) const {
    const T depth = from_source[kAxis], u = from_source[u_axis_of(kAxis)], v = from_source[v_axis_of(kAxis)];
    T sum = 0;
    DRRKIT_UNROLL(1)
    for (int row = window.first_row; row <= window.last_row; ++row, line += width) {
      DRRKIT_UNROLL(1)
      for (int column = window.first_column; column <= window.last_column; ++column) {
        const Trace<T> ray = line[column];
        const T weight = tent(mad(depth, ray.du, -u)) * tent(mad(depth, ray.dv, -v));
        if (ray.axis == kAxis && weight > 0) sum = mad(weight * share(column, row), ray.weight, sum);
      }
    }
    return sum;
  }
};

}  // namespace drrkit::kernels
