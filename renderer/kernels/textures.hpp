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
/// The texture unit's own interpolation, whose weights have eight bits.
struct FilteredFetch {
  unsigned long long texture;

  template <int kChannels>
  DRRKIT_SHARED void operator()(int layer, float u, float v, Sample<float> (&out)[kChannels]) const {
    float f[4];
    asm("tex.level.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}], 0f00000000;"
        : "=f"(f[0]), "=f"(f[1]), "=f"(f[2]), "=f"(f[3])
        : "l"(texture), "r"(layer), "f"(u + 0.5F), "f"(v + 0.5F));
    for (int c = 0; c < kChannels; ++c) out[c] = {f[c], 0, 0};
  }
};

/// One gather for each channel, which returns the four texels and so gives the slopes too. CUDA C has
/// no gather for layered textures, but PTX does.
struct GatheredFetch {
  unsigned long long texture;

  template <int kChannels>
  DRRKIT_SHARED void operator()(int layer, float u, float v, Sample<float> (&out)[kChannels]) const {
    // Aim at the corner that the four texels share, so that the unit cannot round to another four. Adding
    // and taking away 1.5 * 2^23 rounds to a whole number at four times the rate of floorf.
    constexpr float kRound = 12582912;
    const float x = (u + 0.5F + kRound) - kRound;
    const float y = (v + 0.5F + kRound) - kRound;
    for (int c = 0; c < kChannels; ++c) {
      float f00, f01, f10, f11;
#define DRRKIT_GATHER(component)                                                    \
  asm("tld4." component ".a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];" \
      : "=f"(f10), "=f"(f11), "=f"(f01), "=f"(f00)                                  \
      : "l"(texture), "r"(layer), "f"(x), "f"(y))
      if (c == 0) DRRKIT_GATHER("r");
      if (c == 1) DRRKIT_GATHER("g");
#undef DRRKIT_GATHER
      out[c] = interpolate(f00, f01, f10, f11, u - x + 1, v - y + 1);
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

/// A warp steps through a stack's layers together, and each lane adds the samples of its own walk. The
/// texture unit is at its fastest when neighbours read one layer of one texture.
template <bool kDerivatives, int kChannels, typename Fetch>
DRRKIT_SHARED void march_together(bool takes_part, const Walk<float>& walk, const Fetch& fetch,
                                  Sums<float> (&sums)[kChannels]) {
  constexpr int kAtOnce = kDerivatives ? 4 / kChannels : 8;
  const unsigned count = takes_part ? walk.last - walk.first + 1 : 0;
  const int first = warp_least(takes_part ? walk.first : 1 << 30);
  const int last = -warp_least(takes_part ? -walk.last : 0);
  float place = static_cast<float>(first);
  DRRKIT_UNROLL(1)
  for (int layer = first; layer <= last; layer += kAtOnce, place += kAtOnce) {
    Sample<float> samples[kAtOnce][kChannels];
    for (int n = 0; n < kAtOnce; ++n) {
      // Beyond the texture's edge there are only zeros, and no memory to wait for.
      const bool is_mine = static_cast<unsigned>(layer + n - walk.first) < count;
      const float at = place + static_cast<float>(n);
      fetch(layer + n, is_mine ? walk.u_at(at) : -4, walk.v_at(at), samples[n]);
    }
    for (int n = 0; n < kAtOnce; ++n) {
      for (int c = 0; c < kChannels; ++c)
        sums[c].template add<kDerivatives>(samples[n][c], place + static_cast<float>(n));
    }
  }
}
#endif

/// For each (column, row, view).
template <typename T, int kChannels, bool kDerivatives>
struct ProjectTextures {
  static constexpr bool kWholeBlocks = true;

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
        march_cut<kDerivatives>(route.ray, route.walk, fetch_from(table.axes[route.ray.axis].stacks[0]),
                                sums);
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
