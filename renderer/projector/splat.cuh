// The transpose of the march, ray-driven: each ray adds to the voxels that it reads. It serves free rays, and
// the tangent of any back projection.
#pragma once

#include "renderer/device/fixed_point.cuh"
#include "renderer/projector/cells.cuh"

namespace drrkit::kernels {

/// What a ray adds for a sample: `weights` has the factor on each of the sums that the march gathers.
template <typename T>
DRRKIT_SHARED Sample<T> sample_weights(const RaySums<T>& weights, T place) {
  return {weights.value, mad(place, weights.moment_u, weights.by_u),
          mad(place, weights.moment_v, weights.by_v)};
}

/// The transpose of `interpolate`. It calls `add(voxel, amount)`.
template <typename Voxel, typename T, typename Add>
DRRKIT_SHARED void splat_bilinear(const Planes<Voxel>& planes, int plane, int u, int v, T along_u, T along_v,
                                  const Sample<T>& weight, const Add& add) {
  planes.for_corners(plane, u, v, [&](int corner, Voxel& voxel) {
    const bool is_u = corner % 2 == 1, is_v = corner >= 2;
    const T share_u = is_u ? along_u : 1 - along_u, share_v = is_v ? along_v : 1 - along_v;
    add(voxel, mad(weight.value, share_u, is_u ? weight.by_u : -weight.by_u) * share_v +
                   (is_v ? weight.by_v : -weight.by_v) * share_u);
  });
}

/// The transpose of `march`.
template <typename Voxel, typename T, typename Add>
DRRKIT_SHARED void splat_planes(const AxisRay<T>& ray, const Voxels<Voxel>& voxels, const RaySums<T>& weights,
                                const Add& add) {
  const Walk<T> walk = walk_grid(ray, voxels.size);
  const Planes<Voxel> planes(voxels, ray);
  for (int plane = walk.first; plane <= walk.last; ++plane) {
    const auto place = static_cast<T>(plane);
    Sample<T> weight = sample_weights(weights, place);
    if (walk.is_cut) {
      weight = weight * share_between(ray.low(), ray.high(), place);
      weight.value += weights.at_low * tent(ray.low() - place) + weights.at_high * tent(ray.high() - place);
    }
    const Cell<T> u(walk.u_at(place), planes.u_size), v(walk.v_at(place), planes.v_size);
    splat_bilinear(planes, plane, u.index, v.index, u.fraction, v.fraction, weight, add);
  }
}

/// The transpose of `integrate_cells`.
template <typename Voxel, typename T, typename Add>
DRRKIT_SHARED void splat_cells(const AxisRay<T>& ray, const Voxels<Voxel>& voxels, const RaySums<T>& weights,
                               const Add& add) {
  const Planes<Voxel> planes(voxels, ray);
  const int plane_count = voxels.size[ray.axis];
  const auto splat = [&](int plane, int u, int v, const Vec3<T>& point, const Sample<T>& weight) {
    if (plane >= 0) splat_bilinear(planes, plane, u, v, point.y, point.z, weight * (1 - point.x), add);
    if (plane + 1 < plane_count)
      splat_bilinear(planes, plane + 1, u, v, point.y, point.z, weight * point.x, add);
  };
  const Interval<T> span = span_in_grid(ray, voxels.size);
  for_passages(ray, span, voxels.size, [&](const CellPassage<T>& cell) {
    for (const Vec3<T>& point : cell.points)
      splat(cell.plane, cell.u, cell.v, point,
            sample_weights(weights, static_cast<T>(cell.plane) + point.x) * cell.weight);
  });
  DRRKIT_UNROLL(1)
  for (int end = 0; end < 2; ++end) {
    const T place = end == 0 ? ray.low() : ray.high();
    if (!(place >= span.low && place <= span.high)) continue;
    const Cell<T> cp(place, plane_count), cu(mad(place, ray.du, ray.u), planes.u_size),
        cv(mad(place, ray.dv, ray.v), planes.v_size);
    splat(cp.index, cu.index, cv.index, {cp.fraction, cu.fraction, cv.fraction},
          {end == 0 ? weights.at_low : weights.at_high, 0, 0});
  }
}

/// The factors on a ray's sums that give its pixel's tangent, which is linear in them.
template <typename T>
DRRKIT_SHARED RaySums<T> tangent_weights(const AxisRay<T>& ray, const RayTangent<T>& tangent, T weight) {
  const Walk<T> planes{0, 0, 0, 0, 0, 0, 0, 1, false};
  const auto factor = [&](const RaySums<T>& unit) {
    return tangent.of_pixel(ray_derivative(ray, planes, unit, weight), weight * unit.value);
  };
  return {factor({.value = 1}),    factor({.by_u = 1}),   factor({.by_v = 1}),   factor({.moment_u = 1}),
          factor({.moment_v = 1}), factor({.at_low = 1}), factor({.at_high = 1})};
}

/// For each (column, row, view * channels + channel), twice: to measure, and then to add.
template <typename Tangents, typename Rays, typename T>
struct SplatRays {
  DRRKIT_TASK(Tangents::kHeader);
  Rays rays;
  Tangents tangents;
  bool is_tangent, by_cells, measures;
  ImageGradient<T> images;
  int image_width;  ///< of `images`
  VolumeBatch<FixedPointSum> volumes;
  FixedPointScale scale;

  DRRKIT_SHARED void operator()(int column, int row, int image) const {
    const int index = image / volumes.channels, channel = image % volumes.channels;
    const int number = row * rays.width + column;
    if (number >= rays.pixels()) return;
    const T value = images.at(index, channel, number / image_width, number % image_width);
    if (value == 0) return;
    const auto view = load_view<T>(rays, index);
    const AxisRay<T> ray = along_main_axis(view.ray(column, row));
    const Voxels<FixedPointSum> voxels = volumes.seen_by(index, channel);
    const RaySums<T> weights =
        is_tangent ? tangent_weights(ray, tangents.ray(rays, view, index, column, row), ray.step * value)
                   : RaySums<T>{.value = ray.step * value};
    if (measures) {
      const auto planes = static_cast<T>(voxels.size[ray.axis]);
      const T most = 2 * (abs(weights.value) + abs(weights.by_u) + abs(weights.by_v) + abs(weights.at_low) +
                          abs(weights.at_high) + planes * (abs(weights.moment_u) + abs(weights.moment_v)));
      return scale.measure(view.is_valid() ? most : not_a_number());
    }
    const double per_unit = 1 / scale.unit();
    if (!(per_unit > 0)) return;
    const auto add = [&](FixedPointSum& voxel, T amount) { FixedPointScale::add(voxel, amount, per_unit); };
    by_cells ? splat_cells(ray, voxels, weights, add) : splat_planes(ray, voxels, weights, add);
  }
};

}  // namespace drrkit::kernels
