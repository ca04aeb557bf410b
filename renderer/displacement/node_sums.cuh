// The gradient by a field's nodes. It is summed in fixed point, and so repeats bit for bit.
#pragma once

#include "renderer/displacement/displacement.cuh"

namespace drrkit::kernels {

struct NodeSums {
  /// With at least this many terms to a sum, one term has 52 bits or fewer.
  static constexpr double kFewestTerms = 1 << 11;

  FixedPointSum* sums;  ///< laid out as the fields are
  FixedPointScale scale;
};

/// One thread's share of one field's gradient. It adds to the sums only as it leaves a cell, and at `flush`.
template <typename R>
class CellGradient {
 public:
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
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    // The lanes of a warp that leave the same cell at the same time make one atomic add together. Every lane
    // takes part in each cell's sum, since a sum over some lanes alone is several times as slow.
    const unsigned lanes = __activemask();
    for (unsigned left = lanes; left != 0;) {
      const int leader = __ffs(left) - 1;
      const auto cell = reinterpret_cast<unsigned long long>(sums_ + cell_.first);
      const bool is_peer = __shfl_sync(lanes, cell, leader) == cell;
      left &= ~__ballot_sync(lanes, is_peer);
      for_terms([&](FixedPointSum& sum, Index own) {
        const Index term = is_peer ? own : 0;
        const Index high = __reduce_add_sync(lanes, static_cast<int>(term >> 26));
        const Index low = __reduce_add_sync(lanes, static_cast<unsigned>(term) & 0x3ffffffU);
        if (threadIdx.x % 32 == leader) sum.add(high * (1 << 26) + low);
      });
    }
#else
    for_terms([](FixedPointSum& sum, Index term) { sum.add(term); });
#endif
    for (Vec3<R>& corner : corners_) corner = {};
    is_empty_ = true;
  }

 private:
  template <typename Visit>
  DRRKIT_INLINE void for_terms(const Visit& visit) const {
    DRRKIT_UNROLL(8)
    for (int corner = 0; corner < 8; ++corner) {
      DRRKIT_UNROLL(3)
      for (int c = 0; c < 3; ++c) {
        visit(sums_[c * size_.x * size_.y * size_.z + cell_.offset(corner)],
              static_cast<Index>(clamp(corners_[corner][c] * per_unit_, -0x1p51, 0x1p51)));
      }
    }
  }

  FixedPointSum* sums_;
  Vec3<int> size_;
  double per_unit_;
  NodeCell<R> cell_;
  Vec3<R> corners_[8] = {};
  bool is_empty_ = true;
};

}  // namespace drrkit::kernels
