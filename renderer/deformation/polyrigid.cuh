// Bones that move rigidly, and soft tissue that follows. The motion is undone in small steps, and each blends
// the bones' own steps by the distances to where the bones then are. So a bone stays rigid however far it
// goes, and the tissue between bones flows, and neither tears nor folds.
#pragma once

#include "renderer/deformation/parameters.cuh"

namespace drrkit::kernels {

constexpr int kMaxBones = 32, kBoneSteps = 8;

struct Skeleton {
  int count;
  const Vec3<double>* joints;
  /// On the grid: the mm to each bone's rigid zone, negative within it, and last to that of the bones at
  /// rest.
  const float* distances;
  float least_gap;  ///< a blend is never narrower
};

/// A bone's rotation after some of the steps.
template <typename T>
struct BoneTurn {
  Mat3<T> rotation;
  Mat3<T> from_torque;  ///< from a gradient by a small further turn to that by the bone's degrees

  /// Rodrigues's formula, and the left Jacobian of the rotations.
  static DRRKIT_SHARED BoneTurn after(int steps, const Vec3<T>& degrees) {
    const double per_degree = 0.017453292519943295 * steps / kBoneSteps;
    const Vec3<double> w = degrees.template as<double>() * per_degree;
    const double square = dot(w, w), angle = sqrt(square);
    const bool is_small = square < 1e-6;
    const double a = is_small ? 1 - square / 6 : sin(angle) / angle;
    const double b = is_small ? 0.5 - square / 24 : (1 - cos(angle)) / square;
    const double c = is_small ? 1.0 / 6 : (1 - a) / square;
    const Mat3<double> one{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
        skew{{0, w.z, -w.y}, {-w.z, 0, w.x}, {w.y, -w.x, 0}};
    return {(one + skew * a + skew * skew * b).as<T>(),
            ((one + skew * b + skew * skew * c).transposed() * per_degree).as<T>()};
  }
};

template <typename T>
struct Polyrigid {
  const Skeleton& skeleton;
  const ModelGrid& grid;
  const T* parameters;
  const BoneTurn<T>* turns;  ///< [bone, kBoneSteps + 1]

  /// What one bone makes of a point in one step.
  struct Pull {
    Vec3<T> arm;         ///< from the joint to the point, as the CT has them
    Vec3<T> target;      ///< where the bone alone would take it
    Vec3<T> outward;     ///< the gradient of the distance
    Vec3<T> blend;       ///< where the later bones would take it
    T distance, others;  ///< to the bone, and to the nearest later one
    T share, slope;      ///< the later ones' share, and its slope in distance / gap
    DRRKIT_SHARED T gap(T least) const { return larger(least, distance + others); }
  };

  DRRKIT_SHARED const BoneTurn<T>& turn(int bone, int steps) const {
    return turns[bone * (kBoneSteps + 1) + steps];
  }
  DRRKIT_SHARED Vec3<T> joint(int bone, int steps) const {
    return mad(three_at(parameters + kFirstBone + kBoneParameters * bone + 3),
               static_cast<T>(steps) / kBoneSteps, skeleton.joints[bone].as<T>());
  }
  DRRKIT_INLINE T distance(int bone, const Vec3<T>& point, Vec3<T>& outward) const {
    const T value = grid.sample(skeleton.distances + static_cast<Index>(bone) * grid.node_count(),
                                grid.size.z, point, outward);
    if (value <= 0) outward = {};
    return larger(T(0), value);
  }

  /// Undoes step number `steps`, and tells `keep(bone, pull)`. Each bone is blended over the later ones.
  template <typename Keep>
  DRRKIT_SHARED Vec3<T> undo(int steps, const Vec3<T>& x, Vec3<T>& from_rest, const Keep& keep) const {
    Vec3<T> blend = x;
    T others = distance(skeleton.count, x, from_rest);
    DRRKIT_UNROLL(1)
    for (int bone = skeleton.count - 1; bone >= 0; --bone) {
      Pull pull{};
      pull.arm = turn(bone, steps).rotation.transposed() * (x - joint(bone, steps));
      pull.target = turn(bone, steps - 1).rotation * pull.arm + joint(bone, steps - 1);
      pull.distance = distance(bone, pull.arm + joint(bone, 0), pull.outward);
      pull.blend = blend;
      pull.others = others;
      pull.share = smoothstep(pull.distance / pull.gap(skeleton.least_gap), pull.slope);
      keep(bone, pull);
      blend = mad(blend - pull.target, pull.share, pull.target);
      others = smaller(others, pull.distance);
    }
    return blend;
  }
  DRRKIT_SHARED Vec3<T> undo(int steps, const Vec3<T>& x) const {
    Vec3<T> unused;
    return undo(steps, x, unused, [](int, const Pull&) {});
  }

  DRRKIT_SHARED Vec3<T> forward(Vec3<T> x) const {
    DRRKIT_UNROLL(1)
    for (int steps = kBoneSteps; steps > 0 && skeleton.count > 0; --steps) x = undo(steps, x);
    return x;
  }

  DRRKIT_SHARED Vec3<T> backward(const Vec3<T>& x, Vec3<T> by_x, const ParameterGradient<T>& gradient) const {
    if (skeleton.count == 0) return by_x;
    Vec3<T> path[kBoneSteps + 1];
    path[kBoneSteps] = x;
    DRRKIT_UNROLL(1)
    for (int steps = kBoneSteps; steps > 1; --steps) path[steps - 1] = undo(steps, path[steps]);
    DRRKIT_UNROLL(1)
    for (int steps = 1; steps <= kBoneSteps; ++steps)
      by_x = step_backward(steps, path[steps], by_x, gradient);
    return by_x;
  }

  DRRKIT_SHARED Vec3<T> step_backward(int steps, const Vec3<T>& x, Vec3<T> by_blend,
                                      const ParameterGradient<T>& gradient) const {
    Pull pulls[kMaxBones];
    Vec3<T> from_rest, by_x{};
    undo(steps, x, from_rest, [&](int bone, const Pull& pull) { pulls[bone] = pull; });
    T by_others = 0;
    DRRKIT_UNROLL(1)
    for (int bone = 0; bone < skeleton.count; ++bone) {
      const Pull& pull = pulls[bone];
      const T gap = pull.gap(skeleton.least_gap),
              by_ratio = dot(by_blend, pull.blend - pull.target) * pull.slope / gap;
      const T by_gap = gap > skeleton.least_gap ? -by_ratio * pull.distance / gap : 0;
      const bool is_nearest = pull.distance < pull.others;
      const T by_distance = by_ratio + by_gap + (is_nearest ? by_others : 0);
      by_others = by_gap + (is_nearest ? 0 : by_others);
      const Vec3<T> by_target = by_blend * (1 - pull.share);
      by_blend = by_blend * pull.share;

      const BoneTurn<T>&from = turn(bone, steps), &to = turn(bone, steps - 1);
      const Vec3<T> by_point =
          from.rotation * mad(pull.outward, by_distance, to.rotation.transposed() * by_target);
      by_x = by_x + by_point;
      const int first = kFirstBone + kBoneParameters * bone;
      gradient.add(first, to.from_torque * cross(to.rotation * pull.arm, by_target) -
                              from.from_torque * cross(from.rotation * pull.arm, by_point));
      gradient.add(first + 3, (by_target * static_cast<T>(steps - 1) - by_point * static_cast<T>(steps)) *
                                  (T(1) / kBoneSteps));
    }
    return mad(from_rest, by_others, by_x + by_blend);
  }
};

}  // namespace drrkit::kernels
