// What the lanes of a GPU's warp do together.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

/// The lanes of a warp that are in step where this is made. Each of them must call `sync`.
struct ActiveLanes {
#ifdef __CUDACC_RTC__
  unsigned lanes = __activemask();
  DRRKIT_SHARED void sync() const {
    __syncwarp(lanes);
  }
#else
  void sync() const {}
#endif
};

#ifdef __CUDACC_RTC__
/// These two need all lanes of the warp, as a for_cells_in_warps launch has them.
DRRKIT_SHARED int warp_min(int x) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(~0U, x);
#else
  for (int offset = 16; offset > 0; offset /= 2) x = smaller(x, __shfl_xor_sync(~0U, x, offset));
  return x;
#endif
}

DRRKIT_SHARED int warp_max(int x) {
  return -warp_min(-x);
}
#endif

}  // namespace drrkit::kernels
