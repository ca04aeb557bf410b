// Displacement fields in the caller's memory: their values, their slopes and their inverse.
#pragma once

#include "renderer/device/bilinear.cuh"
#include "renderer/device/fixed_point.cuh"
#include "renderer/rays/ray.cuh"

namespace drrkit::kernels {

/// The cell of a grid about a place, which is first moved to within the outermost nodes.
template <typename R>
struct NodeCell {
  int first = 0;      ///< the offset of its lowest corner
  Vec3<int> strides;  ///< to the others
  Vec3<R> fractions;
  Vec3<R> unclamped;  ///< 1 along the axes on which the place was within the nodes, and else 0

  DRRKIT_INLINE NodeCell(const Vec3<int>& size, const Vec3<R>& at) {
    const auto along = [&](int count, int stride, R place, int& step, R& fraction, R& is_unclamped) {
      const R kept = clamp(place, R(0), static_cast<R>(count - 1));
      const int index = smaller(static_cast<int>(kept), larger(count - 2, 0));
      first += index * stride;
      step = count > 1 ? stride : 0;
      fraction = kept - static_cast<R>(index);
      is_unclamped = kept == place ? 1 : 0;
    };
    along(size.x, 1, at.x, strides.x, fractions.x, unclamped.x);
    along(size.y, size.x, at.y, strides.y, fractions.y, unclamped.y);
    along(size.z, size.x * size.y, at.z, strides.z, fractions.z, unclamped.z);
  }

  /// Bits 0, 1 and 2 of a corner's number are its steps along i, j and k.
  DRRKIT_SHARED int offset(int corner) const {
    return first + (corner & 1) * strides.x + (corner >> 1 & 1) * strides.y + (corner >> 2) * strides.z;
  }
  DRRKIT_SHARED R weight(int corner) const {
    const auto along = [&](int a) { return (corner >> a & 1) != 0 ? fractions[a] : 1 - fractions[a]; };
    return along(0) * along(1) * along(2);
  }

  /// The trilinear value of a dense array, and its slopes. Those that go unused cost nothing.
  template <typename Stored>
  DRRKIT_INLINE R sample(const Stored* values, Vec3<R>& slopes) const {
    R rows[4], rises[4];
    DRRKIT_UNROLL(4)
    for (int n = 0; n < 4; ++n) {
      const auto low = static_cast<R>(values[offset(2 * n)]);
      rises[n] = static_cast<R>(values[offset(2 * n + 1)]) - low;
      rows[n] = mad(fractions.x, rises[n], low);
    }
    const Sample<R> across = interpolate(rows[0], rows[1], rows[2], rows[3], fractions.y, fractions.z);
    slopes = {
        unclamped.x * interpolate(rises[0], rises[1], rises[2], rises[3], fractions.y, fractions.z).value,
        unclamped.y * across.by_u, unclamped.z * across.by_v};
    return across.value;
  }
};

/// The `x` that `map(x, jacobian)` takes nearest to `point`, by Newton's method with backtracking.
template <typename R, typename Map>
DRRKIT_SHARED Vec3<R> solve_for(const Vec3<R>& point, R tolerance, const Map& map) {
  constexpr int kMostTrials = 200;
  Vec3<R> x = point, step{};
  R miss = 1e30;
  DRRKIT_UNROLL(1)
  for (int trial = 0; trial < kMostTrials && miss > tolerance; ++trial) {
    Mat3<R> jacobian;
    const Vec3<R> residual = map(x + step, jacobian) - point;
    if (!(sqrt(dot(residual, residual)) < miss)) {
      step = step * R(0.5);
      continue;
    }
    x = x + step;
    miss = sqrt(dot(residual, residual));
    step = (jacobian.determinant() > 0 ? jacobian.inverse() * residual : residual) * -1;
  }
  return x;
}

/// One field, worked out in the type `R`. Places are in its index space, and displacements in the world's mm.
template <typename R, typename T>
struct Displacement {
  const T* values;  ///< [3, k, j, i]
  Vec3<int> size;
  Affine<R> field_from_world;

  DRRKIT_SHARED int node_count() const { return size.x * size.y * size.z; }
  /// Whether a place is within half a step of the nodes. Beyond that the field is zero, but `at` goes on
  /// with the outermost values.
  DRRKIT_SHARED bool covers(const Vec3<R>& place) const {
    const Vec3<R> off = absolute(place - (size.as<R>() - Vec3<R>{1, 1, 1}) * R(0.5)) * 2;
    return off.x <= static_cast<R>(size.x) && off.y <= static_cast<R>(size.y) &&
           off.z <= static_cast<R>(size.z);
  }

  /// Column `c` of `gradients` is the gradient of component `c`.
  DRRKIT_INLINE Vec3<R> at(const Vec3<R>& place, Mat3<R>& gradients) const {
    const NodeCell<R> cell(size, place);
    return {cell.sample(values, gradients.x), cell.sample(values + node_count(), gradients.y),
            cell.sample(values + 2 * node_count(), gradients.z)};
  }
  DRRKIT_INLINE Vec3<R> at(const Vec3<R>& place) const {
    Mat3<R> unused;
    return at(place, unused);
  }
  DRRKIT_SHARED Vec3<R> in_world(const Vec3<R>& point) const {
    const Vec3<R> place = field_from_world * point;
    return covers(place) ? at(place) : Vec3<R>{};
  }

  /// That of `x + u(x)` in the world, from the field's slopes along its own axes.
  DRRKIT_SHARED Mat3<R> jacobian(const Mat3<R>& slopes) const {
    return Mat3<R>{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}} + slopes * field_from_world.linear;
  }
  static DRRKIT_SHARED Vec3<R> half_step(int axis) {
    return {axis == 0 ? R(0.5) : 0, axis == 1 ? R(0.5) : 0, axis == 2 ? R(0.5) : 0};
  }
  /// From differences over one step, so that it does not jump from cell to cell.
  DRRKIT_SHARED Mat3<R> smooth_jacobian(const Vec3<R>& place) const {
    Mat3<R> slopes{};
    DRRKIT_UNROLL(1)
    for (int n = 0; n < 6; ++n) {
      const Vec3<R> off = half_step(n / 2) * (n % 2 == 0 ? 1 : -1);
      slopes = slopes + outer(at(place + off), off * 2);
    }
    return jacobian(slopes);
  }

  /// The `x` with `x + u(x) = point`. NaN if it finds none.
  DRRKIT_SHARED Vec3<R> inverse(const Vec3<R>& point) const {
    constexpr R kTolerance = 1e-7, kMostMiss = 1e-3;  // mm: where the search stops, and what it may leave
    if (!covers(field_from_world * point)) return point;
    const Vec3<R> x = solve_for(point, kTolerance, [&](const Vec3<R>& trial, Mat3<R>& slope) {
      const Vec3<R> source = trial + at(field_from_world * trial, slope);
      slope = jacobian(slope.transposed());
      return source;
    });
    const Vec3<R> miss = x + in_world(x) - point;
    return dot(miss, miss) < kMostMiss * kMostMiss ? x : x * not_a_number();
  }
};

/// The fields of a call: one for all views, or one for each. There are none if `values` is null.
template <typename T>
struct Displacements {
  static constexpr int kMeasures = 4;
  /// In mm²: the fixed-point unit of a squared second difference, and a cap that keeps one within 32 bits.
  static constexpr T kSquareUnit = 0x1p-16, kMostSquare = 0x1p14;

  const T* values = nullptr;
  Vec3<int> size{};
  int count = 0;
  Matrices<T> world_from_field{};
  /// [field, kMeasures]: the bits of each component's largest magnitude, and the sum of the squares of all
  /// second differences.
  FixedPointSum* measures = nullptr;

  DRRKIT_SHARED bool is_on() const { return values != nullptr; }
  DRRKIT_SHARED Index node_count() const { return static_cast<Index>(size.x) * size.y * size.z; }
  DRRKIT_SHARED Index field_of(int view) const { return count == 1 ? 0 : view; }

  template <typename R>
  DRRKIT_SHARED Displacement<R, T> of_view(int view) const {
    return {values + 3 * node_count() * field_of(view), size,
            inverse_of(world_from_field.affine(view).template as<R>())};
  }

  /// The farthest that a view's field moves anything along each of a grid's axes. NaN if it is not valid.
  template <typename R>
  DRRKIT_SHARED Vec3<R> reach(int view, const Mat3<R>& index_from_world) const {
    const Affine<T> placement = world_from_field.affine(view);
    const bool is_placed =
        is_regular(placement.linear, placement.offset) && world_from_field.ends_in_unit_row(view, 4);
    const auto along = [&](int a) {
      return absolute(index_from_world.column(a)) *
             static_cast<R>(double_of(measures[kMeasures * field_of(view) + a].value));
    };
    return (along(0) + along(1) + along(2)) * (is_placed ? 1 : not_a_number());
  }

  /// The rms length of a second difference along one axis, in mm.
  DRRKIT_SHARED float roughness(int view) const {
    const auto sum = static_cast<float>(measures[kMeasures * field_of(view) + 3].value);
    return sqrt(sum * static_cast<float>(kSquareUnit) / static_cast<float>(3 * node_count()));
  }
};

/// For each of the `threads` that share a field, for each field. `measures` is zero at first.
template <typename T>
struct MeasureDisplacements {
  DRRKIT_TASK();
  Displacements<T> fields;
  Index threads;

  DRRKIT_SHARED void operator()(Index item) const {
    const int nodes = static_cast<int>(fields.node_count());
    const Vec3<int> size = fields.size, strides{1, size.x, size.x * size.y};
    FixedPointSum* measures = fields.measures + item / threads * fields.kMeasures;
    unsigned long long squares = 0;
    for (int c = 0; c < 3; ++c) {
      const T* values = fields.values + (item / threads * 3 + c) * nodes;
      T most = 0, nan_if_not_finite = 0;
      for (auto node = static_cast<int>(item % threads); node < nodes; node += static_cast<int>(threads)) {
        const Vec3<int> at{node % size.x, node / size.x % size.y, node / strides.z};
        T square = 0;
        DRRKIT_UNROLL(3)
        for (int a = 0; a < 3; ++a) {
          if (at[a] == 0 || at[a] == size[a] - 1) continue;
          const T difference = values[node - strides[a]] + values[node + strides[a]] - 2 * values[node];
          square = mad(difference, difference, square);
        }
        squares += static_cast<unsigned>((square < fields.kMostSquare ? square : fields.kMostSquare) /
                                         fields.kSquareUnit);
        most = larger(most, abs(values[node]));
        nan_if_not_finite += values[node] * 0;
      }
      FixedPointScale{measures + c, 1}.measure(most + nan_if_not_finite);
    }
    measures[3].add(squares);
  }
};

}  // namespace drrkit::kernels
