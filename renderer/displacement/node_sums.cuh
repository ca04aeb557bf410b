// The gradient by a field's nodes. It is summed in fixed point, and so repeats bit for bit.
#pragma once

#include "renderer/displacement/displacement.cuh"

namespace drrkit::kernels {

struct NodeSums {
  FixedPointSum* sums;  ///< laid out as the fields are
  FixedPointScale scale;
};

/// One thread's share of one field's gradient. It adds to the sums only as it leaves a cell, and at `flush`.
template <typename R>
class CellGradient {
 public:
  static constexpr bool kInStep = false;

  template <typename T>
  DRRKIT_SHARED CellGradient(const NodeSums& all, const Displacements<T>& fields, int view)
      : sums_(all.sums + 3 * fields.node_count() * fields.field_of(view)),
        size_(fields.size),
        per_unit_(1 / all.scale.unit()),
        cell_(size_, {}) {}

  /// `gradient` is by the displacement at `place`.
  DRRKIT_SHARED void add(const Vec3<R>& place, const Vec3<R>& gradient) {
    if (gradient.x == 0 && gradient.y == 0 && gradient.z == 0) return;
    const NodeCell<R> cell(size_, place);
    if (cell.first != cell_.first) flush();
    cell_ = cell;
    is_empty_ = false;
    DRRKIT_UNROLL(8)
    for (int corner = 0; corner < 8; ++corner)
      corners_[corner] = mad(gradient, cell.weight(corner), corners_[corner]);
  }

  DRRKIT_SHARED void flush() {
    if (is_empty_) return;
    DRRKIT_UNROLL(8)
    for (int corner = 0; corner < 8; ++corner) {
      DRRKIT_UNROLL(3)
      for (int c = 0; c < 3; ++c)
        FixedPointScale::add(sums_[c * size_.x * size_.y * size_.z + cell_.offset(corner)],
                             corners_[corner][c], per_unit_);
      corners_[corner] = {};
    }
    is_empty_ = true;
  }

 private:
  FixedPointSum* sums_;
  Vec3<int> size_;
  double per_unit_;
  NodeCell<R> cell_;
  Vec3<R> corners_[8] = {};
  bool is_empty_ = true;
};

#ifdef __CUDACC_RTC__
/// The same for a whole warp, whose lanes all call `add` together. It makes one atomic add for each node and
/// component of each cell that they are in.
template <typename R>
class WarpGradient {
 public:
  static constexpr bool kInStep = true;

  template <typename T>
  DRRKIT_SHARED WarpGradient(const NodeSums& all, const Displacements<T>& fields, int view)
      : sums_(all.sums + 3 * fields.node_count() * fields.field_of(view)),
        size_(fields.size),
        per_unit_(1 / all.scale.unit()) {}

  DRRKIT_SHARED void add(const Vec3<R>& place, const Vec3<R>& gradient) {
    const bool has_term = gradient.x != 0 || gradient.y != 0 || gradient.z != 0;
    NodeCell<R> cell(size_, place);
    const int own = cell.first, lane = threadIdx.x % 32;
    for (unsigned left = __ballot_sync(~0U, has_term); left != 0;) {
      cell.first = __shfl_sync(~0U, own, __ffs(left) - 1);
      const bool is_here = has_term && own == cell.first;
      left &= ~__ballot_sync(~0U, is_here);
      const Vec3<R> sum = sum_for_corner(is_here ? gradient : Vec3<R>{}, cell.fractions, lane);
      if (lane < 24) {
        FixedPointScale::add(sums_[lane / 8 * size_.x * size_.y * size_.z + cell.offset(lane % 8)],
                             lane < 8    ? sum.x
                             : lane < 16 ? sum.y
                                         : sum.z,
                             per_unit_);
      }
    }
  }
  DRRKIT_SHARED void flush() {}

 private:
  /// Over all lanes, for the corner `lane % 8`. In each round a lane keeps one side of the cell, and hands
  /// its terms for the other side to the lane that keeps that one.
  static DRRKIT_INLINE Vec3<R> sum_for_corner(const Vec3<R>& gradient, const Vec3<R>& fractions, int lane) {
    const auto from = [](const Vec3<R>& v, int apart) {
      return Vec3<R>{__shfl_xor_sync(~0U, v.x, apart), __shfl_xor_sync(~0U, v.y, apart),
                     __shfl_xor_sync(~0U, v.z, apart)};
    };
    const auto side = [&](int a, int n) {
      return ((lane ^ n) >> a & 1) != 0 ? fractions[a] : 1 - fractions[a];
    };
    Vec3<R> terms[8];  // term n is for the corner lane ^ n
    DRRKIT_UNROLL(8)
    for (int n = 0; n < 8; ++n) terms[n] = gradient * (side(0, n) * side(1, n) * side(2, n));
    DRRKIT_UNROLL(3)
    for (int apart = 4; apart > 0; apart /= 2) {
      DRRKIT_UNROLL(4)
      for (int n = 0; n < apart; ++n) terms[n] = terms[n] + from(terms[n + apart], apart);
    }
    const Vec3<R> half = terms[0] + from(terms[0], 8);
    return half + from(half, 16);
  }

  FixedPointSum* sums_;
  Vec3<int> size_;
  double per_unit_;
};
#else
template <typename R>
using WarpGradient = CellGradient<R>;
#endif

}  // namespace drrkit::kernels
