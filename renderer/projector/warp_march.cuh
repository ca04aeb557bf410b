// The march as a GPU's warp does it, in a for_cells_in_warps launch.
#pragma once

#include "renderer/device/warp.cuh"
#include "renderer/projector/march.cuh"

namespace drrkit::kernels {

#ifdef __CUDACC_RTC__
/// The view that has this rank in the order of work, for all of a warp. Views that look along the same axis
/// at about the same slope read the same stack, so taking them one after another keeps it in the cache. They
/// are sorted in sets of 64.
template <typename Rays>
DRRKIT_SHARED int sorted_view(const Rays& rays, int rank) {
  const int first = rank & ~63;
  const auto key_of = [&](int member) {
    const auto [axis, cosine] = heading(rays, smaller(first + member, rays.count - 1));
    const int slope_bin = static_cast<int>(clamp(128 * cosine - 64, 0.0F, 63.0F));
    return (first + member < rays.count ? axis : 3) << 12 | slope_bin << 6 | member;
  };
  const int one = key_of(threadIdx.x % 32), other = key_of(threadIdx.x % 32 + 32);
  // The greatest key that has no more than rank - first below it, bit by bit.
  int key = 0;
  DRRKIT_UNROLL(14)
  for (int bit = 1 << 13; bit > 0; bit /= 2) {
    const int below =
        __popc(__ballot_sync(~0U, one < key + bit)) + __popc(__ballot_sync(~0U, other < key + bit));
    if (below <= rank - first) key += bit;
  }
  return first + key % 64;
}

/// Has kCount fetches under way at once. Unless `kInterior`, a lane skips those beyond its walk.
template <int kCount, bool kInterior, bool kDerivatives, int kChannels, typename T, typename Fetch>
DRRKIT_SHARED void add_layers(int layer, const Walk<T>& walk, const Fetch& fetch,
                              RaySums<T> (&sums)[kChannels]) {
  const auto place = static_cast<T>(layer);
  Sample<T> samples[kCount][kChannels];
  for (int n = 0; n < kCount; ++n) {
    const T at = place + static_cast<T>(n);
    if constexpr (kInterior) {
      fetch.in_interior(layer + n, walk.u_at(at), walk.v_at(at), samples[n]);
    } else {
      fetch(layer + n, walk.u_at(at), walk.v_at(at), samples[n],
            n >= walk.first - layer && n <= walk.last - layer);
    }
  }
  for (int n = 0; n < kCount; ++n) {
    for (int c = 0; c < kChannels; ++c)
      sums[c].template add<kDerivatives>(samples[n][c], place + static_cast<T>(n));
  }
}

/// A warp steps through the layers together, so that neighbours read neighbouring memory. Where all of
/// its lanes are in the `interior` of their walks, it checks nothing.
template <int kAtOnce, bool kDerivatives, int kChannels, typename T, typename Fetch>
DRRKIT_SHARED void march_warp(bool is_active, Walk<T> walk, const Walk<T>& interior, const Fetch& fetch,
                              RaySums<T> (&sums)[kChannels]) {
  if (!is_active) {
    walk.first = 1 << 30;
    walk.last = -1;
  }
  const int first = warp_min(walk.first), last = warp_max(walk.last);
  const int first_of_all = warp_max(interior.first), last_of_all = warp_min(is_active ? interior.last : -1);
  DRRKIT_UNROLL(1)
  for (int layer = first; layer <= last; layer += kAtOnce) {
    if (layer >= first_of_all && layer + kAtOnce - 1 <= last_of_all) {
      add_layers<kAtOnce, true, kDerivatives>(layer, walk, fetch, sums);
    } else {
      add_layers<kAtOnce, false, kDerivatives>(layer, walk, fetch, sums);
    }
  }
}
#endif

}  // namespace drrkit::kernels
