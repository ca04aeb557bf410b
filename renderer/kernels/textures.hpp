// Filling and sampling stacks that are layered float16 textures. The host sees only the arguments.
#pragma once

#include "renderer/kernels/live.hpp"
#include "renderer/kernels/stacks.hpp"

namespace drrkit::kernels {

/// For each (i, j, k) of the volume, with the layer in place of the stack's axis.
template <int kChannels>
struct FillTexture {
  Voxels<const float> voxels;
  Transfer transfer;
  Layering layering;
  int axis, u_axis, v_axis;
  unsigned long long surface;

#ifdef __CUDACC_RTC__
  DRRKIT_SHARED void operator()(int i, int j, int k) const {
    const Vec3<int> at{i, j, k};
    const int layer = at[axis], u = at[u_axis], v = at[v_axis];
    const float* line = voxels.data + u * voxels.strides[u_axis] + v * voxels.strides[v_axis];
    const Index stride = voxels.strides[axis];
    float sums[kChannels] = {};
    const int last = layering.last_plane(layer, voxels.size[axis]);
    for (int plane = layering.first_plane(layer); plane <= last; ++plane) {
      const float value = line[plane * stride];
      const float weight = layering.weight(layer, plane);
      for (int c = 0; c < kChannels; ++c) sums[c] = mad(weight, transfer(value, c), sums[c]);
    }
    if constexpr (kChannels == 1) {
      surf2DLayeredwrite(to_texel(sums[0], layer), surface, 2 * u, v, layer);
    } else {
      surf2DLayeredwrite(make_ushort2(to_texel(sums[0], layer), to_texel(sums[1], layer)), surface, 4 * u, v,
                         layer);
    }
  }
#endif
};

#ifdef __CUDACC_RTC__
// A fetch takes places that are kShift further on, so that a walk can add that once for all its samples.

/// The texture unit's own interpolation, whose weights have eight bits.
struct FilteredFetch {
  static constexpr float kShift = 0.5F;
  unsigned long long texture;

  template <int kChannels>
  DRRKIT_SHARED void operator()(int layer, float u, float v, Sample<float> (&out)[kChannels]) const {
    float f[4];
    asm("tex.level.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}], 0f00000000;"
        : "=f"(f[0]), "=f"(f[1]), "=f"(f[2]), "=f"(f[3])
        : "l"(texture), "r"(layer), "f"(u), "f"(v));
    for (int c = 0; c < kChannels; ++c) out[c] = {f[c], 0, 0};
  }
};

/// One gather for each channel, which returns the four texels and so gives the slopes too. CUDA C has
/// no gather for layered textures, but PTX does.
struct GatheredFetch {
  static constexpr float kShift = 1;
  unsigned long long texture;

  template <int kChannels>
  DRRKIT_SHARED void operator()(int layer, float u, float v, Sample<float> (&out)[kChannels]) const {
    // Aim at the corner that the four texels share, so that the unit cannot round to another four. Adding
    // and taking away 1.5 * 2^23 rounds to a whole number at four times the rate of floorf.
    constexpr float kRound = 12582912;
    const float x = __fadd_rd(u, kRound) - kRound;
    const float y = __fadd_rd(v, kRound) - kRound;
    for (int c = 0; c < kChannels; ++c) {
      float f00, f01, f10, f11;
#define DRRKIT_GATHER(component)                                                    \
  asm("tld4." component ".a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];" \
      : "=f"(f10), "=f"(f11), "=f"(f01), "=f"(f00)                                  \
      : "l"(texture), "r"(layer), "f"(x), "f"(y))
      if (c == 0) DRRKIT_GATHER("r");
      if (c == 1) DRRKIT_GATHER("g");
#undef DRRKIT_GATHER
      out[c] = interpolate(f00, f01, f10, f11, u - x, v - y);
    }
  }
};

DRRKIT_SHARED int warp_least(int x) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(~0U, x);
#else
  for (int offset = 16; offset > 0; offset /= 2) x = smaller(x, __shfl_xor_sync(~0U, x, offset));
  return x;
#endif
}

template <typename Fetch>
DRRKIT_SHARED Walk<float> shifted(Walk<float> walk, const Fetch&) {
  walk.u += Fetch::kShift;
  walk.v += Fetch::kShift;
  return walk;
}

template <int kCount, bool kDerivatives, int kChannels, typename Fetch>
DRRKIT_SHARED void add_layers(int& layer, const Walk<float>& walk, const Fetch& fetch,
                              Sums<float> (&sums)[kChannels]) {
  const auto place = static_cast<float>(layer);
  Sample<float> samples[kCount][kChannels] = {};
  for (int n = 0; n < kCount; ++n) {
    const float at = place + static_cast<float>(n);
    // Skipping a fetch spares the texture unit, which bounds the plain march; with derivatives, arithmetic
    // does.
    if (kDerivatives || (layer + n >= walk.first && layer + n <= walk.last))
      fetch(layer + n, walk.u_at(at), walk.v_at(at), samples[n]);
  }
  for (int n = 0; n < kCount; ++n) {
    for (int c = 0; c < kChannels; ++c)
      sums[c].template add<kDerivatives>(samples[n][c], place + static_cast<float>(n));
  }
  layer += kCount;
}

/// A warp steps through a stack's layers together: the texture unit is at its fastest when neighbours read
/// one layer of one texture. Beyond its own walk a lane finds only zeros.
template <bool kDerivatives, int kChannels, typename Fetch>
DRRKIT_SHARED void march_together(bool takes_part, Walk<float> walk, const Fetch& fetch,
                                  Sums<float> (&sums)[kChannels]) {
  constexpr int kAtOnce = kDerivatives ? (kChannels == 1 ? 6 : 4) : 16;
  int layer = warp_least(takes_part ? walk.first : 1 << 30);
  const int end = 1 - warp_least(takes_part ? -walk.last : 0);
  walk = shifted(walk, fetch);
  if (!takes_part) {
    walk.u = -4;
    walk.du = 0;
  }
  DRRKIT_UNROLL(1)
  while (layer + kAtOnce <= end) add_layers<kAtOnce, kDerivatives>(layer, walk, fetch, sums);
  DRRKIT_UNROLL(1)
  while (layer + 4 <= end) add_layers<4, kDerivatives>(layer, walk, fetch, sums);
  if (layer + 2 <= end) add_layers<2, kDerivatives>(layer, walk, fetch, sums);
  if (layer < end) add_layers<1, kDerivatives>(layer, walk, fetch, sums);
}
#endif

/// For each (column, row, view).
template <typename T, int kChannels, bool kDerivatives>
struct ProjectTextures {
  /// Derivatives take too many registers for large blocks.
  static constexpr int kMostThreads = kDerivatives ? 128 : 512;

  ViewBatch<T> batch;
  StackTable table;
  Targets<T> targets;

#ifdef __CUDACC_RTC__
  static DRRKIT_SHARED auto fetch_from(const Stack& stack) {
    if constexpr (kDerivatives) {
      return GatheredFetch{stack.handle};
    } else {
      return FilteredFetch{stack.handle};
    }
  }

  DRRKIT_SHARED void operator()(int column, int row, int index) const {
    __shared__ View<float> view;
    if (threadIdx.x == 0) view = load_view<float>(batch, index);
    __syncthreads();
    const Route route(table, view, column, row);
    Sums<float> sums[kChannels];
    if (view.fault == Fault::none) {
      // A texture that differs between lanes would cost a loop around every fetch, so the warp takes its
      // stacks in turn. Nearly always it has just one.
      constexpr int kDone = 3 * kMaxStacks;
      const bool is_plain = !route.walk.is_cut && route.walk.first <= route.walk.last;
      int mine = is_plain ? route.ray.axis * kMaxStacks + route.level : kDone;
      for (int turn = warp_least(mine); turn < kDone; turn = warp_least(mine)) {
        const Stack& stack = table.axes[turn / kMaxStacks].stacks[turn % kMaxStacks];
        march_together<kDerivatives>(mine == turn, route.walk, fetch_from(stack), sums);
        if (mine == turn) mine = kDone;
      }
      if (route.walk.is_cut) {
        const auto fetch = fetch_from(table.axes[route.ray.axis].stacks[0]);
        march_cut<kDerivatives>(route.ray, shifted(route.walk, fetch), fetch, sums);
      }
    }
    for (int c = 0; c < kChannels; ++c) {
      write_pixel<kDerivatives>(targets, batch, {static_cast<Index>(index) * kChannels + c, column, row},
                                view, route.ray, route.walk, sums[c], table.scales[c], table.least);
    }
  }
#endif
};

}  // namespace drrkit::kernels
