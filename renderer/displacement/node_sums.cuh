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
    const Peers peers(sums_ + cell_.first);
    DRRKIT_UNROLL(8)
    for (int corner = 0; corner < 8; ++corner) {
      DRRKIT_UNROLL(3)
      for (int c = 0; c < 3; ++c) {
        peers.add(sums_[c * size_.x * size_.y * size_.z + cell_.offset(corner)],
                  static_cast<Index>(clamp(corners_[corner][c] * per_unit_, -0x1p51, 0x1p51)));
      }
      corners_[corner] = {};
    }
    is_empty_ = true;
  }

 private:
  /// The lanes of a warp that leave the same cell at the same time. They make one atomic add together.
  struct Peers {
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 800
    unsigned lanes;
    DRRKIT_SHARED explicit Peers(const void* cell)
        : lanes(__match_any_sync(__activemask(), reinterpret_cast<unsigned long long>(cell))) {}
    DRRKIT_SHARED void add(FixedPointSum& sum, Index term) const {
      const Index high = __reduce_add_sync(lanes, static_cast<int>(term >> 26));
      const Index low = __reduce_add_sync(lanes, static_cast<unsigned>(term) & 0x3ffffffU);
      if (threadIdx.x % 32 + 1 == __ffs(lanes)) sum.add(high * (1 << 26) + low);
    }
#else
    DRRKIT_SHARED explicit Peers(const void*) {}
    DRRKIT_SHARED void add(FixedPointSum& sum, Index term) const {
      sum.add(term);
    }
#endif
  };

  FixedPointSum* sums_;
  Vec3<int> size_;
  double per_unit_;
  NodeCell<R> cell_;
  Vec3<R> corners_[8] = {};
  bool is_empty_ = true;
};

}  // namespace drrkit::kernels
