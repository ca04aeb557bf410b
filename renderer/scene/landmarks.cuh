// Where landmarks fall in the images, and the way back from a loss's gradient by that.
#pragma once

#include "renderer/detector/field.cuh"
#include "renderer/displacement/node_sums.cuh"
#include "renderer/rays/pinhole_backward.cuh"

namespace drrkit::kernels {

struct ObjectPoint {
  Vec3<double> position;
  Index object;
};

template <typename T>
struct Landmarks {
  PinholeRays<T> rays;  ///< with a grid that is the world's own
  Index object_stride;  ///< among the motions
  const ObjectPoint* points;
  int count;
  int bodies;  ///< the objects that the fields deform
  Displacements<T> fields;

  DRRKIT_SHARED PinholeRays<T> rays_through(Index object) const {
    return rays.of_object(object, object_stride);
  }
  DRRKIT_SHARED bool is_deformed(int n) const { return fields.is_on() && points[n].object < bodies; }
  /// Before its object's motion.
  DRRKIT_SHARED Vec3<double> position(int n, int view) const {
    return is_deformed(n) ? fields.template of_view<double>(view).inverse(points[n].position)
                          : points[n].position;
  }
};

/// For each landmark of each view.
template <typename T>
struct ProjectLandmarks {
  DRRKIT_TASK();
  Landmarks<T> landmarks;
  OpenBeam<T> field;
  T* pixels;  ///< [view, landmark, 2]; either may be null
  unsigned char* in_view;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto n = static_cast<int>(item % landmarks.count), index = static_cast<int>(item / landmarks.count);
    const PinholeView<double> view =
        load_view<double>(landmarks.rays_through(landmarks.points[n].object), index);
    const Vec3<double> h = view.index_from_pixel.inverse() * (landmarks.position(n, index) - view.source);
    const double scale = view.is_valid() && h.z > 0 ? 1 / h.z : not_a_number();
    const double column = h.x * scale + view.middle_column, row = h.y * scale + view.middle_row;
    if (pixels != nullptr) {
      pixels[2 * item] = static_cast<T>(column);
      pixels[2 * item + 1] = static_cast<T>(row);
    }
    if (in_view != nullptr) in_view[item] = h.z <= 1 && field.contains(column, row, index);
  }
};

/// A loss's derivative in the ray that meets a point, from its gradient by that ray's pixel.
template <typename T>
struct PointDerivative {
  Vec3<T> pixel{};
  RayDerivative<T> ray{};
  bool is_seen;

  DRRKIT_SHARED PointDerivative(const PinholeView<T>& view, const Vec3<T>& point, const T* by_pixel) {
    const Mat3<T> pixel_from_index = view.index_from_pixel.inverse();
    const Vec3<T> h = pixel_from_index * (point - view.source);
    is_seen = h.z > 0;
    if (!is_seen) return;
    // The ray meets the point at h.z of its length.
    pixel = h * (1 / h.z);
    ray.by_direction = pixel_from_index.transposed() *
                       Vec3<T>{-by_pixel[0], -by_pixel[1], by_pixel[0] * pixel.x + by_pixel[1] * pixel.y};
    ray.by_source = ray.by_direction * (1 / h.z);
  }
};

/// A sum over each view's landmarks, for those of one object.
template <typename T>
struct LandmarksBackward : PinholeBackward<T> {
  DRRKIT_TASK();
  int object;
  Landmarks<T> landmarks;
  const T* by_pixels;  ///< [view, landmark, 2]

  DRRKIT_SHARED void add(int index, int first, int end, int stride,
                         T (&sums)[PinholeBackward<T>::kTerms]) const {
    const PinholeView<T> view = load_view<T>(this->rays, index);
    for (int n = first; n < end; n += stride) {
      if (landmarks.points[n].object != object) continue;
      const PointDerivative<T> point(view, landmarks.position(n, index).template as<T>(),
                                     by_pixels + 2 * (static_cast<Index>(index) * landmarks.count + n));
      if (point.is_seen) this->add_ray(view, point.pixel, 1, point.ray, 0, sums);
    }
  }
};

/// For each landmark of each view: once to measure the sums' scale, and once to add to them.
template <typename T>
struct LandmarksFieldBackward {
  DRRKIT_TASK();
  Landmarks<T> landmarks;
  const T* by_pixels;
  NodeSums sums;
  bool measures;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto n = static_cast<int>(item % landmarks.count), index = static_cast<int>(item / landmarks.count);
    if (!landmarks.is_deformed(n)) return;
    const Vec3<double> position = landmarks.position(n, index);
    const Displacement<double, T> field = landmarks.fields.template of_view<double>(index);
    const Vec3<double> place = field.field_from_world * position;
    const PointDerivative<T> point(load_view<T>(landmarks.rays_through(landmarks.points[n].object), index),
                                   position.as<T>(), by_pixels + 2 * item);
    if (!point.is_seen || !field.covers(place)) return;
    // A longer displacement moves the point back, by the inverse Jacobian, which is as if the source moved
    // on.
    Mat3<double> gradients;
    field.at(place, gradients);
    const Vec3<double> by_field = field.jacobian(gradients.transposed()).inverse().transposed() *
                                  point.ray.by_source.template as<double>();
    if (measures) return sums.scale.measure(sqrt(dot(by_field, by_field)));
    CellGradient<double> gradient(sums, landmarks.fields, index);
    gradient.add(place, by_field);
    gradient.flush();
  }
};

}  // namespace drrkit::kernels
