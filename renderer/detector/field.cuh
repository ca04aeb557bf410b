// The beam as it would reach the detector with nothing in its way.
#pragma once

#include "renderer/rays/pinhole.cuh"

namespace drrkit::kernels {

/// What a collimator's blades let through.
constexpr float kLeakage = 1e-4F;

/// The share of a pixel that is lit, if its centre lies `distance` pixels within a straight edge whose
/// penumbra is that wide. It is the integral of a trapezoid.
template <typename T>
DRRKIT_SHARED T lit_share(T distance, T penumbra) {
  const T wide = larger(T(1), penumbra), narrow = smaller(T(1), penumbra);
  const T to_end = (wide + narrow) / 2 - abs(distance);
  const T dark = to_end <= 0       ? 0
                 : to_end < narrow ? to_end * to_end / (2 * wide * narrow)
                                   : (to_end - narrow / 2) / wide;
  return distance > 0 ? 1 - dark : dark;
}

/// Blades that turn and cast a penumbra, and an image intensifier's round field.
template <typename T>
struct FieldShape {
  Varying<T> blades[4];  ///< these five are as in Detector and Physics, with 0 for none
  Varying<T> blade_angle, focal_spot, round_field, vignetting;
  Varying<T> blade_distance;

  struct Light {
    T open;   ///< the share of the pixel that the beam reaches
    T shade;  ///< the vignetting's factor
  };

  DRRKIT_SHARED Light at(const PinholeRays<T>& rays, T column, T row, int view) const {
    // Lengths are in pixels' widths, from the middle of the image.
    const T focal_length = abs(rays.intrinsics.at(view, 0, 0)),
            aspect = focal_length / abs(rays.intrinsics.at(view, 1, 1));
    const auto width = static_cast<T>(rays.width), height = static_cast<T>(rays.height) * aspect;
    const T x = column + T(0.5) - width / 2, y = (row + T(0.5)) * aspect - height / 2;
    const T penumbra =
        focal_spot(view) * focal_length * larger(T(0), 1 / blade_distance(view) - 1 / rays.sdd_of(view));

    const T angle = blade_angle(view) * T(3.141592653589793 / 180), cosine = cos(angle), sine = sin(angle);
    const auto between = [&](int near, T place, T size) {
      const auto past = [&](T reach, T from_side) {
        return reach > 0 ? lit_share(from_side - reach * size, penumbra) : 1;
      };
      return larger(T(0), past(blades[near](view), size / 2 + place) +
                              past(blades[near + 2](view), size / 2 - place) - 1);
    };
    Light light{between(0, cosine * x + sine * y, width) * between(1, cosine * y - sine * x, height), 1};

    const T diameter = round_field(view), radius = (diameter > 0 ? diameter : 1) * smaller(width, height) / 2;
    const T squared = x * x + y * y;
    if (diameter > 0) light.open *= lit_share(radius - sqrt(squared), penumbra);
    if (vignetting(view) > 0) light.shade = exp(log(1 - vignetting(view)) * squared / (radius * radius));
    return light;
  }
};

/// A display's black borders.
template <typename T>
struct Shutter {
  Varying<T> reach[4];  ///< as in Display

  DRRKIT_SHARED bool shows(T column, T row, const ImageBatch& size, int view) const {
    const T x = (column + T(0.5)) / static_cast<T>(size.width),
            y = (row + T(0.5)) / static_cast<T>(size.height);
    const auto hides = [&](int side, T from_it) {
      return reach[side](view) > 0 && from_it < reach[side](view);
    };
    return !(hides(0, x) || hides(1, y) || hides(2, 1 - x) || hides(3, 1 - y));
  }
};

template <typename T>
struct OpenBeam {
  static constexpr const char* kHeader = __FILE__;
  PinholeRays<T> rays;
  T left, top, right, bottom;  ///< the edges of sharp, square blades, in pixels from the image's corner
  bool is_collimated, falls_off;
  bool is_shaped;  ///< `shape` stands in for those blades
  FieldShape<T> shape;
  Varying<T> falloff;  ///< if it `falls_off`: 1 in the views that do, and 0 in the others
  Shutter<T> shutter;

  /// Whether a place in the image is in the beam, and is shown.
  DRRKIT_SHARED bool contains(double column, double row, int view) const {
    return column + 0.5 >= left && column + 0.5 <= right && row + 0.5 >= top && row + 0.5 <= bottom &&
           shutter.shows(static_cast<T>(column), static_cast<T>(row), rays, view) &&
           (!is_shaped || shape.at(rays, static_cast<T>(column), static_cast<T>(row), view).open >= T(0.5));
  }

  /// Relative to the middle of the open image.
  DRRKIT_SHARED T operator()(int column, int row, int view) const {
    const auto x = static_cast<T>(column), y = static_cast<T>(row);
    T strength = 1;
    if (is_shaped) {
      const auto [open, shade] = shape.at(rays, x, y, view);
      strength = larger<T>(open * shade, kLeakage);
    } else if (is_collimated) {
      const T open = larger(T(0), smaller(x + 1, right) - larger(x, left)) *
                     larger(T(0), smaller(y + 1, bottom) - larger(y, top));
      strength = larger<T>(open, kLeakage);
    }
    if (falls_off && falloff(view) != 0) {
      // The inverse square of the distance, times the cosine of the ray's angle to the detector.
      const T ratio = rays.squared_distance(view, static_cast<T>(rays.width - 1) / 2,
                                            static_cast<T>(rays.height - 1) / 2) /
                      rays.squared_distance(view, x, y);
      strength *= ratio * sqrt(ratio);
    }
    return strength;
  }
};

}  // namespace drrkit::kernels
