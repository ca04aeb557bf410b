// The march through a deformed volume. Samples lie where the straight ray meets the voxel planes, as in
// Joseph's method, and each reads the volume where the field points. The field is evaluated at knots, every
// few samples, and is linear between them.
#pragma once

#include "renderer/device/warp.cuh"
#include "renderer/displacement/node_sums.cuh"
#include "renderer/projector/finer_steps.cuh"
#include "renderer/projector/hull.cuh"

namespace drrkit::kernels {

/// How a call's fields bend the rays through one volume.
template <typename T>
struct Bending {
  Displacements<T> fields;
  Affine<T> world_from_index;  ///< the volume's own grid
  Vec3<int> size;
  Hull hull;
  SteppingError error;
  int least_steps[kFieldClasses];  ///< for each plane: a bent ray meets sharp edges at any slope
  bool may_skip[kFieldClasses];    ///< every other plane, as the volume is smooth enough
  /// In mm: how far the pieces between knots may stray from the field on average. With 0 every sample is a
  /// knot.
  float most_stray;
  /// Each value counts by the Jacobian's determinant, less 1: that is the mass that the plain values miss.
  bool by_compression;
};

/// A trilinear sample, and its slopes along (axis, u, v).
template <typename R>
struct VoxelSample {
  R value;
  Vec3<R> slopes;
};

/// One ray. A place is a coordinate along its main axis, and vectors are along (axis, u, v).
template <typename R, typename T>
class BentRay {
 public:
  static constexpr int kAtOnce = 4, kLongestPiece = 16;  ///< in samples

  DRRKIT_SHARED BentRay(const Bending<T>& bending, int view, const AxisRay<R>& straight, int field_class)
      : bending_(bending), ray_(straight), field_(bending.fields.template of_view<R>(view)) {
    const Affine<R> grid = bending.world_from_index.template as<R>(),
                    to_field = field_.field_from_world * grid;
    const Mat3<R> index_from_world = grid.linear.inverse();
    const Vec3<R> reach = bending.fields.reach(view, index_from_world);
    is_valid_ = is_finite(reach.x);
    near_ = bending.hull.span_within(ray_, Vec3<R>{1, 1, 1});
    within_reach_ = bending.hull.span_within(ray_, reach + Vec3<R>{1, 1, 1});
    from_world_ = in_ray_order(index_from_world.transposed()).transposed();
    const Mat3<R> axes = in_ray_order(to_field.linear);
    field_by_u_ = axes.y;
    field_by_v_ = axes.z;
    field_start_ = axes * Vec3<R>{0, ray_.u, ray_.v} + to_field.offset;
    field_slope_ = axes * Vec3<R>{1, ray_.du, ray_.dv};
    size_ = Vec3<int>{bending.size[ray_.axis], bending.size[ray_.u_axis], bending.size[ray_.v_axis]}
                .template as<R>();

    const R cells_per_plane = abs(field_slope_[main_axis(field_slope_)]);
    const int steps =
        larger(larger(steps_for(bending.error.squared(ray_, field_class)), bending.least_steps[field_class]),
               static_cast<int>(clamp(cells_per_plane + R(0.5), R(1), R(kMaxSteps))));
    const bool skips = bending.may_skip[field_class] && 16 * bending.error.squared(ray_, field_class) <= 1 &&
                       4 * cells_per_plane <= 1;
    steps_ = skips ? R(0.5) : static_cast<R>(steps);
    // A chord over `n` cells strays by n² / 12 of the second difference. None spans over half a cell, or a
    // whole one where planes are skipped.
    const float cells = sqrt(12 * bending.most_stray / (bending.fields.roughness(view) + 1e-9F));
    const R room = static_cast<R>(smaller(cells, skips ? 1 : 0.5F)) * steps_ / cells_per_plane;
    piece_ = 1;
    while (piece_ < kLongestPiece && static_cast<R>(2 * piece_) <= room) piece_ *= 2;
  }

  DRRKIT_SHARED bool is_valid() const { return is_valid_; }

  /// Fills the sums as `march` does, for a walk whose layers are the planes. `sample(plane, u, v, out,
  /// wanted)` is as there, and gives zeros unless it is wanted.
  template <bool kDerivatives, int kChannels, typename Sampler>
  DRRKIT_SHARED void march(const Sampler& sample, RaySums<R> (&sums)[kChannels]) const {
    const auto through_field = [&](int c, R knot, const Vec3<R>& at, const Vec3<R>& gradient) {
      Mat3<R> gradients;
      field_.at(at, gradients);
      const Vec3<R> by_place = gradients * gradient;
      sums[c].template add<true>({0, dot(by_place, field_by_u_), dot(by_place, field_by_v_)}, knot);
    };
    // The field jumps to zero at its faces, so the ray is cut there into three parts.
    const Interval<R> inside = in_field();
    DRRKIT_UNROLL(1)
    for (int n = 0; n < 3; ++n) {
      const Interval<R> part = n == 0   ? Interval<R>{ray_.low(), inside.low}
                               : n == 1 ? inside
                                        : Interval<R>{inside.high, ray_.high()};
      if (n != 1 && bending_.by_compression) continue;
      Ends at_ends[kChannels] = {};
      march_part<kDerivatives, false>(part, n == 1, sample, sums, at_ends, through_field);
      for (int c = 0; c < kChannels && kDerivatives; ++c) {
        part.low > ray_.low() ? add_face(part.low, -at_ends[c].low, sums[c])
                              : static_cast<void>(sums[c].at_low += at_ends[c].low);
        part.high < ray_.high() ? add_face(part.high, at_ends[c].high, sums[c])
                                : static_cast<void>(sums[c].at_high += at_ends[c].high);
      }
    }
  }

  /// Calls `visit(place in the field, gradient by the displacement there)` for the sum of one channel. With
  /// `kInStep`, all lanes of a warp call this, and make each visit together.
  template <bool kInStep, typename Sampler, typename Visit>
  DRRKIT_SHARED void backward(bool is_active, const Sampler& sample, const Visit& visit) const {
    RaySums<R> sums[1];
    Ends at_ends[1] = {};
    march_part<true, kInStep>(
        is_active ? in_field() : Interval<R>{0, 0}, true, sample, sums, at_ends,
        [&](int, R, const Vec3<R>& at, const Vec3<R>& gradient) { visit(at, gradient); });
  }

 private:
  /// The values at the two ends of a part.
  struct Ends {
    R low, high;
  };
  struct PieceSums {
    R value;
    Vec3<R> slopes, moments;  ///< the latter times each sample's number in the piece
  };
  /// What the field does at a place, or a gradient by that.
  struct Knot {
    Vec3<R> shift;
    R weight;
  };

  DRRKIT_SHARED Mat3<R> in_ray_order(const Mat3<R>& m) const {
    return {m.column(ray_.axis), m.column(ray_.u_axis), m.column(ray_.v_axis)};
  }
  DRRKIT_SHARED Vec3<R> in_field(R place) const { return mad(field_slope_, place, field_start_); }

  /// The part of the ray that the field covers. If there is none, it lies at the ray's high end.
  DRRKIT_SHARED Interval<R> in_field() const {
    Interval<R> span{ray_.low(), ray_.high()};
    for (int a = 0; a < 3; ++a)
      span.clip(field_start_[a], field_slope_[a], R(-0.5), static_cast<R>(field_.size[a]) - R(0.5));
    return span.low < span.high ? span : Interval<R>{ray_.high(), ray_.high()};
  }

  /// A cut at one of the field's faces slides as the ray moves. `by_place` is the sum's derivative in it.
  DRRKIT_SHARED void add_face(R place, R by_place, RaySums<R>& sums) const {
    if (by_place == 0) return;
    const Vec3<R> size = field_.size.template as<R>(), off = in_field(place) * 2 + Vec3<R>{1, 1, 1} - size;
    const int face = main_axis(Vec3<R>{off.x / size.x, off.y / size.y, off.z / size.z});
    if (field_slope_[face] == 0) return;
    sums.template add<true>(
        Sample<R>{0, field_by_u_[face], field_by_v_[face]} * (-by_place / field_slope_[face]), place);
  }

  DRRKIT_SHARED Knot knot_at(R place, bool is_bent) const {
    if (!is_bent) return {{}, 1};
    return {from_world_ * field_.at(in_field(place)),
            bending_.by_compression ? field_.smooth_jacobian(in_field(place)).determinant() - 1 : 1};
  }

  /// Takes the gradient by a knot to those by the displacements that it was made of.
  template <typename Visit>
  DRRKIT_SHARED void leave_knot(int channel, R place, const Knot& gradient, const Visit& visit) const {
    const Vec3<R> at = in_field(place);
    Mat3<R> by_slopes{};
    if (bending_.by_compression && gradient.weight != 0) {
      const Mat3<R> m = field_.smooth_jacobian(at);
      by_slopes = Mat3<R>{cross(m.y, m.z), cross(m.z, m.x), cross(m.x, m.y)} *
                  field_.field_from_world.linear.transposed() * gradient.weight;
    }
    DRRKIT_UNROLL(1)
    for (int n = bending_.by_compression ? 0 : 6; n < 7; ++n) {
      const R sign = n % 2 == 0 ? 1 : -1;
      visit(channel, place, at + field_.half_step(n / 2) * sign,
            n < 6 ? by_slopes.column(n / 2) * sign : from_world_.transposed() * gradient.shift);
    }
  }

  template <int kChannels, typename Sampler>
  DRRKIT_SHARED void sample_at(const Vec3<R>& at, const Sampler& sample,
                               VoxelSample<R> (&out)[kChannels]) const {
    const bool wanted =
        at.x > -1 && size_.x > at.x && at.y > -1 && size_.y > at.y && at.z > -1 && size_.z > at.z;
    const int plane = wanted ? static_cast<int>(at.x + 1) - 1 : 0;
    const R fraction = wanted ? at.x - static_cast<R>(plane) : 0;
    Sample<R> near[kChannels], far[kChannels];
    // Rounding may carry a place just short of the end onto it.
    sample(plane, at.y, at.z, near, wanted && plane >= 0 && static_cast<R>(plane) < size_.x);
    sample(plane + 1, at.y, at.z, far, wanted && static_cast<R>(plane + 1) < size_.x);
    for (int c = 0; c < kChannels; ++c) out[c] = between(near[c], far[c], fraction);
  }

  static DRRKIT_SHARED VoxelSample<R> between(const Sample<R>& near, const Sample<R>& far, R fraction) {
    const R rise = far.value - near.value;
    return {mad(fraction, rise, near.value),
            {rise, mad(fraction, far.by_u - near.by_u, near.by_u),
             mad(fraction, far.by_v - near.by_v, near.by_v)}};
  }

  DRRKIT_SHARED Vec3<R> straight_at(R place) const {
    return {place, mad(place, ray_.du, ray_.u), mad(place, ray_.dv, ray_.v)};
  }

  /// Sums a whole piece from `a` to `b` in the volume, if none of its samples needs a check of its own.
  template <bool kDerivatives, int kChannels, typename Sampler>
  DRRKIT_SHARED bool sum_plain_piece(const Vec3<R>& a, const Vec3<R>& b, const Sampler& sample,
                                     PieceSums (&sums)[kChannels]) const {
    const Vec3<R> low{smaller(a.x, b.x), smaller(a.y, b.y), smaller(a.z, b.z)},
        high{larger(a.x, b.x), larger(a.y, b.y), larger(a.z, b.z)};
    if (high.x <= -1 || high.y <= -1 || high.z <= -1 || low.x >= size_.x || low.y >= size_.y ||
        low.z >= size_.z)
      return true;
    constexpr R kMargin = 0.01;  // for rounding
    const bool is_inside = low.x > kMargin && high.x < size_.x - 1 - kMargin && low.y > kMargin - 1 &&
                           high.y < size_.y - kMargin && low.z > kMargin - 1 && high.z < size_.z - kMargin;
    if (!is_inside || piece_ < kAtOnce) return false;
    const Vec3<R> stride = (b - a) * (1 / static_cast<R>(piece_));
    DRRKIT_UNROLL(1)
    for (int base = 0; base < piece_; base += kAtOnce) {
      const Vec3<R> start = mad(stride, static_cast<R>(base), a);
      Sample<R> near[kAtOnce][kChannels], far[kAtOnce][kChannels];
      R fractions[kAtOnce];
      DRRKIT_UNROLL(4)
      for (int n = 0; n < kAtOnce; ++n) {
        const Vec3<R> at = mad(stride, static_cast<R>(n), start);
        const int plane = static_cast<int>(at.x);
        fractions[n] = at.x - static_cast<R>(plane);
        sample(plane, at.y, at.z, near[n], true);
        sample(plane + 1, at.y, at.z, far[n], true);
      }
      DRRKIT_UNROLL(4)
      for (int n = 0; n < kAtOnce; ++n) {
        for (int c = 0; c < kChannels; ++c) {
          const VoxelSample<R> s = between(near[n][c], far[n][c], fractions[n]);
          sums[c].value += s.value;
          if constexpr (kDerivatives) {
            sums[c].slopes = sums[c].slopes + s.slopes;
            sums[c].moments = mad(s.slopes, static_cast<R>(base + n), sums[c].moments);
          }
        }
      }
    }
    return true;
  }

  /// Adds one part, and to `at_ends` the values at its two ends. `visit` is as for leave_knot.
  template <bool kDerivatives, bool kInStep, int kChannels, typename Sampler, typename Visit>
  DRRKIT_SHARED void march_part(const Interval<R>& part, bool is_bent, const Sampler& sample,
                                RaySums<R> (&sums)[kChannels], Ends (&at_ends)[kChannels],
                                const Visit& visit) const {
    const Interval<R> content = is_bent ? within_reach_ : near_;
    const R step = 1 / steps_, per_piece = 1 / static_cast<R>(piece_);
    const R low = at_least(content.low, part.low - step), high = at_most(content.high, part.high + step);
    const bool has_work = part.low < part.high && low <= high;
    if (!is_valid_ || (!has_work && !kInStep)) return;
    // Knots lie at whole multiples of a piece, so that no sample depends on where the march begins.
    const auto piece_of = [&](R place) {
      return saturated(floor(clamp(place * steps_, R(-1e7), R(1e7)) * per_piece));
    };
    const auto place_of = [&](int piece, int n) { return static_cast<R>(piece * piece_ + n) * step; };
    constexpr int kNever = 1 << 29;
    const int first = has_work ? piece_of(low) : kNever, last = has_work ? piece_of(high) : -kNever;
    int begin = first - 1, end = last + (kDerivatives ? 1 : 0);
#ifdef __CUDACC_RTC__
    if constexpr (kInStep) begin = warp_min(begin), end = warp_max(end);
#endif
    Knot near{}, by_near[kChannels] = {};
    // The turns before the first piece and after the last one only reach and leave their knots.
    DRRKIT_UNROLL(1)
    for (int piece = begin; piece <= end; ++piece) {
      const Knot far = knot_at(place_of(piece + 1, 0), is_bent);
      const bool is_cut = place_of(piece, -1) < part.low || place_of(piece + 1, 0) > part.high;
      int count = piece >= first && piece <= last ? piece_ : 0;
      Knot by_far[kChannels] = {};
      if (PieceSums plain[kChannels] = {};
          count > 0 && !is_cut && !bending_.by_compression &&
          sum_plain_piece<kDerivatives>(straight_at(place_of(piece, 0)) + near.shift,
                                        straight_at(place_of(piece + 1, 0)) + far.shift, sample, plain)) {
        count = 0;
        for (int c = 0; c < kChannels; ++c) {
          const Vec3<R> to_far = plain[c].moments * (step * per_piece),
                        to_near = plain[c].slopes * step - to_far;
          sums[c].template add<kDerivatives>({plain[c].value * step, to_near.y, to_near.z},
                                             place_of(piece, 0));
          if constexpr (kDerivatives) {
            sums[c].template add<true>({0, to_far.y, to_far.z}, place_of(piece + 1, 0));
            by_near[c].shift = by_near[c].shift + to_near;
            by_far[c].shift = to_far;
          }
        }
      }
      DRRKIT_UNROLL(1)
      for (int n = 0; n < count; ++n) {
        const R place = place_of(piece, n), fraction = static_cast<R>(n) * per_piece;
        VoxelSample<R> samples[kChannels];
        sample_at(straight_at(place) + mad(far.shift - near.shift, fraction, near.shift), sample, samples);
        const R weight = mad(far.weight - near.weight, fraction, near.weight);
        const R from = (part.low - place) * steps_, to = (part.high - place) * steps_;
        const R length = is_cut ? step * share_between(from, to, R(0)) : step;
        for (int c = 0; c < kChannels; ++c) {
          const VoxelSample<R>& s = samples[c];
          sums[c].template add<kDerivatives>(Sample<R>{s.value, s.slopes.y, s.slopes.z} * (weight * length),
                                             place);
          if constexpr (kDerivatives) {
            by_near[c] = {mad(s.slopes, weight * length * (1 - fraction), by_near[c].shift),
                          mad(s.value, length * (1 - fraction), by_near[c].weight)};
            by_far[c] = {mad(s.slopes, weight * length * fraction, by_far[c].shift),
                         mad(s.value, length * fraction, by_far[c].weight)};
            if (!is_cut) continue;
            at_ends[c].low = mad(tent(from) * weight, s.value, at_ends[c].low);
            at_ends[c].high = mad(tent(to) * weight, s.value, at_ends[c].high);
          }
        }
      }
      for (int c = 0; c < kChannels && kDerivatives; ++c) {
        if (is_bent) leave_knot(c, place_of(piece, 0), by_near[c], visit);
        by_near[c] = by_far[c];
      }
      near = far;
    }
  }

  const Bending<T>& bending_;
  const AxisRay<R>& ray_;
  Displacement<R, T> field_;
  Mat3<R> from_world_;
  Vec3<R> field_start_, field_slope_;  ///< the ray in the field's index space
  Vec3<R> field_by_u_, field_by_v_;
  Vec3<R> size_;
  Interval<R> near_, within_reach_;  ///< where the straight ray, and the bent one, may find anything
  R steps_;                          ///< for each plane
  int piece_;                        ///< samples from one knot to the next
  bool is_valid_;
};

/// NVRTC takes no generic lambdas, so these two stand for them.
template <bool kDerivatives, typename Ray, typename Sums>
struct MarchBent {
  const Ray& ray;
  Sums& sums;
  bool is_active;

  template <typename Sampler>
  DRRKIT_SHARED void operator()(const Sampler& sample, bool is_own = true) const {
    if (is_active && is_own) ray.template march<kDerivatives>(sample, sums);
  }
};

/// Adds to the field's gradient, from the weights of a ray's channels.
template <typename R, typename T, int kChannels, typename Gradient = CellGradient<R>>
struct MarchBentBackward {
  const BentRay<R, T>& ray;
  const R (&weights)[kChannels];
  Gradient& gradient;

  template <typename Sampler>
  DRRKIT_SHARED void operator()(const Sampler& sample, bool is_own = true) const {
    const auto weighed = [&](int plane, R u, R v, Sample<R>(&out)[1], bool wanted) {
      Sample<R> all[kChannels];
      sample(plane, u, v, all, wanted);
      out[0] = {};
      for (int c = 0; c < kChannels; ++c) {
        out[0] = {mad(weights[c], all[c].value, out[0].value), mad(weights[c], all[c].by_u, out[0].by_u),
                  mad(weights[c], all[c].by_v, out[0].by_v)};
      }
    };
    ray.template backward<Gradient::kInStep>(
        is_own && (weights[0] != 0 || weights[kChannels - 1] != 0), weighed,
        [&](const Vec3<R>& place, const Vec3<R>& by_field) { gradient.add(place, by_field); });
    gradient.flush();
  }
};

}  // namespace drrkit::kernels
