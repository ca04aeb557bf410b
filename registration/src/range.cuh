// How far a body may move from where it starts.
#pragma once

#include "registration/src/features.cuh"

namespace drrkit::kernels {

/// The motion that turns about `pivot` by about |turn| radians, and then shifts. Cayley's map needs no sine,
/// and agrees with the exponential to second order.
DRRKIT_SHARED Affine<double> small_motion(const Vec3<double>& shift, const Vec3<double>& turn,
                                          const Vec3<double>& pivot) {
  const Vec3<double> half = turn * 0.5;
  const double scale = 2 / (1 + dot(half, half));
  const auto turned = [&](const Vec3<double>& v) {
    const Vec3<double> across = cross(half, v);
    return v + (across + cross(half, across)) * scale;
  };
  return {{turned({1, 0, 0}), turned({0, 1, 0}), turned({0, 0, 1})}, pivot - turned(pivot) + shift};
}

/// The degrees of freedom are the shifts of the body's centre along `axes`, and small_motion's turns about
/// them.
struct MotionRange {
  static constexpr double kUnbounded = 1e30;
  static constexpr int kDepth = 2;

  Affine<double> start;
  Mat3<double> axes;
  Vec3<double> centre;  ///< of the body, unmoved
  /// A start may be off by a turn about any point of the body, and so each radian allows this many more mm.
  double lever;
  double limits[kMotionParameters];  ///< each way. 0 holds that degree of freedom

  /// Where a motion lies in the range.
  struct Place {
    double offsets[kMotionParameters], limits[kMotionParameters];

    DRRKIT_SHARED bool is_at_limit(int freedom) const {
      constexpr double kNearlyAll = 0.9999;  // a confined motion lies on the edge only up to rounding
      return abs(offsets[freedom]) >= kNearlyAll * limits[freedom];
    }
  };

  DRRKIT_SHARED Place place_of(const Affine<double>& motion) const {
    const Mat3<double> r = motion.linear * start.linear.transposed();
    const double trace = r.x.x + r.y.y + r.z.z, chord = sqrt(larger(3 - trace, 0.0));
    const Vec3<double> shift = axes.transposed() * (motion * centre - start * centre);
    const Vec3<double> turn = axes.transposed() * Vec3<double>{r.y.z - r.z.y, r.z.x - r.x.z, r.x.y - r.y.x} *
                              (2 / larger(1 + trace, 1e-9));
    Place place;
    for (int a = 0; a < 3; ++a) {
      place.offsets[a] = shift[a];
      place.offsets[3 + a] = turn[a];
      place.limits[a] = limits[a] > 0 ? limits[a] + lever * chord : 0;
      place.limits[3 + a] = limits[3 + a];
    }
    return place;
  }

  /// Moves a motion that lies outside the range onto its edge. Returns whether it did.
  DRRKIT_SHARED bool confine(Affine<double>& motion) const {
    const Place place = place_of(motion);
    double kept[kMotionParameters];
    bool is_outside = false, turns = false;
    for (int d = 0; d < kMotionParameters; ++d) {
      kept[d] = clamp(place.offsets[d], -place.limits[d], place.limits[d]);
      is_outside |= kept[d] != place.offsets[d];
      turns |= d >= 3 && kept[d] != place.offsets[d];
    }
    if (!is_outside) return false;
    if (turns)
      motion.linear =
          small_motion({}, axes * Vec3<double>{kept[3], kept[4], kept[5]}, {}).linear * start.linear;
    motion.offset = start * centre + axes * Vec3<double>{kept[0], kept[1], kept[2]} - motion.linear * centre;
    return true;
  }
};

}  // namespace drrkit::kernels
