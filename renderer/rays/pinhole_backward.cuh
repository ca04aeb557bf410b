// From the derivatives of a pinhole's rays to the gradients of its matrices.
#pragma once

#include "renderer/rays/pinhole.cuh"

namespace drrkit::kernels {

/// The base of a Queue::sum over rays: its terms, and the way from those to the gradients of each view.
template <typename T>
struct PinholeBackward {
  using Real = T;
  static constexpr int kTerms = 18;

  PinholeRays<T> rays;
  T* by_world_from_camera;  ///< each of the three may be null
  T* by_intrinsics;
  T* by_world_from_index;   ///< or by the motion, if the batch has those
  int objects = 1;          ///< the 4x4 matrices from one view's in `by_world_from_index` to the next one's
  bool accumulate = false;  ///< add to what the three hold

  /// A copy whose `by_world_from_index` is that of one object.
  DRRKIT_SHARED PinholeBackward of_object(int object) const {
    PinholeBackward copy = *this;
    if (by_world_from_index != nullptr) copy.by_world_from_index += 16 * object;
    return copy;
  }

  /// Takes a gradient by `views.depth_of(view, point)` to those by the pose and the motion.
  DRRKIT_SHARED void write_depth_gradient(const PinholeRays<T>& views, int view, const Vec3<T>& point,
                                          double by_depth) const {
    const Vec3<double> by_point = views.world_from_camera.column(view, 2).template as<double>() * by_depth;
    const Vec3<double> from_source = views.from_source(view, point).template as<double>();
    write_gradient(by_world_from_camera, view, 3, 4, {outer(from_source, {0, 0, by_depth}), by_point * -1.0},
                   accumulate);
    write_gradient(by_world_from_index, Index{view} * objects, 3, 4,
                   {outer(by_point, point.template as<double>()), by_point}, accumulate);
  }

  /// A ray's direction is linear in its pixel, so three kinds of moment hold all that is needed: by the
  /// source; by the direction, times the pixel; and by the squared length, times the pixel twice.
  static DRRKIT_SHARED void add_ray(const PinholeView<T>& view, int column, int row, T weight,
                                    const RayDerivative<T>& ray, T value, T (&sums)[kTerms]) {
    add_ray(view, view.pixel(column, row), weight, ray, value, sums);
  }
  /// The same for any place in the image.
  static DRRKIT_SHARED void add_ray(const PinholeView<T>& view, const Vec3<T>& pixel, T weight,
                                    const RayDerivative<T>& ray, T value, T (&sums)[kTerms]) {
    const Vec3<T> world = view.world_from_pixel * pixel;
    const T by_length = weight * value * quick_inverse(dot(world, world));
    for (int a = 0; a < 3; ++a) {
      sums[a] = mad(weight, ray.by_source[a], sums[a]);
      const T by_direction = weight * ray.by_direction[a];
      for (int b = 0; b < 3; ++b) sums[3 + 3 * b + a] = mad(by_direction, pixel[b], sums[3 + 3 * b + a]);
      sums[12 + a] = mad(by_length, pixel[a] * pixel[a], sums[12 + a]);
      sums[15 + a] = mad(by_length, pixel[a] * pixel[(a + 1) % 3], sums[15 + a]);
    }
  }

  DRRKIT_SHARED void finish(int index, const double (&s)[kTerms]) const {
    const PinholeView<double> view = load_view<double>(rays, index);
    const Vec3<double> by_source{s[0], s[1], s[2]};
    const Mat3<double> by_direction{{s[3], s[4], s[5]}, {s[6], s[7], s[8]}, {s[9], s[10], s[11]}};
    const Mat3<double> by_length{{s[12], s[15], s[17]}, {s[15], s[13], s[16]}, {s[17], s[16], s[14]}};

    const Mat3<double> to_world = view.index_from_world.transposed();
    const Vec3<double> by_position = to_world * by_source;
    const Mat3<double> by_world_from_pixel = to_world * by_direction + view.world_from_pixel * by_length;
    const Mat3<double> by_rotation = by_world_from_pixel * view.camera_from_pixel.transposed();
    write_gradient(by_world_from_camera, index, 3, 4, {by_rotation, by_position}, accumulate);

    const Mat3<double> by_k = view.camera_from_pixel.transposed() * view.rotation.transposed() * by_rotation;
    write_gradient(by_intrinsics, index, 2, 3, {by_k * (-rays.supersampling / view.sdd), {}}, accumulate);

    Mat3<double> by_axes =
        to_world * (by_direction * view.index_from_pixel.transposed() + outer(by_source, view.source));
    if (rays.has_motions) {
      const Affine<double> grid = rays.fixed_world_from_index.template as<double>();
      by_axes = by_axes * grid.linear.transposed() + outer(by_position, grid.offset);
    }
    write_gradient(by_world_from_index, static_cast<Index>(index) * objects, 3, 4,
                   {by_axes * -1.0, by_position * -1.0}, accumulate);
  }
};

/// A sum over each view's pixels, of the ray derivatives that a march stored.
template <typename T>
struct VolumeRaysBackward : PinholeBackward<T> {
  DRRKIT_TASK();
  int channels;
  const T* ray_derivatives;
  ImageGradient<T> gradient;

  DRRKIT_SHARED void add(int index, int first, int end, int stride,
                         T (&sums)[PinholeBackward<T>::kTerms]) const {
    const PinholeView<T> view = load_view<T>(this->rays, index);
    const Index pixels = this->rays.pixels();
    for (int channel = 0; channel < channels; ++channel) {
      DRRKIT_UNROLL(4)
      for (int at = first; at < end; at += stride) {
        const int row = at / this->rays.width, column = at % this->rays.width;
        const StoredDerivative<T> stored(ray_derivatives, static_cast<Index>(index) * channels + channel,
                                         pixels, at);
        this->add_ray(view, column, row, gradient.at(index, channel, row, column), stored.ray, stored.value,
                      sums);
      }
    }
  }
};

}  // namespace drrkit::kernels
