// Reading and writing a layered float16 texture.
#pragma once

#include "renderer/device/launch.cuh"
#include "renderer/projector/live.cuh"
#include "renderer/projector/stacks.cuh"
#include "renderer/projector/warp_march.cuh"

namespace drrkit::kernels {

#ifdef __CUDACC_RTC__
// A fetch takes places that are kShift further on, so that a walk can add that once for all its samples. One
// that is not `wanted` gives zeros, and spares the texture unit.

/// The texture unit's own interpolation, whose weights have eight bits.
struct FilteredFetch {
  static constexpr float kShift = 0.5F;
  unsigned long long texture;

  template <int kChannels>
  DRRKIT_SHARED void operator()(int layer, float u, float v, Sample<float> (&out)[kChannels],
                                bool wanted = true) const {
    float f[4] = {};
    if (wanted) {
      asm("tex.level.a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}], 0f00000000;"
          : "=f"(f[0]), "=f"(f[1]), "=f"(f[2]), "=f"(f[3])
          : "l"(texture), "r"(layer), "f"(u), "f"(v));
    }
    for (int c = 0; c < kChannels; ++c) out[c] = {f[c], 0, 0};
  }

  template <int kChannels>
  DRRKIT_SHARED void in_interior(int layer, float u, float v, Sample<float> (&out)[kChannels]) const {
    (*this)(layer, u, v, out);
  }
};

/// One gather for each channel, which returns the four texels and so gives the slopes too. CUDA C has
/// no gather for layered textures, but PTX does.
struct GatheredFetch {
  static constexpr float kShift = 1;
  unsigned long long texture;

  template <int kChannels>
  DRRKIT_SHARED void operator()(int layer, float u, float v, Sample<float> (&out)[kChannels],
                                bool wanted = true) const {
    // Aim at the corner that the four texels share, so that the unit cannot round to another four.
    const float x = __fadd_rd(u, kRoundToWhole) - kRoundToWhole;
    const float y = __fadd_rd(v, kRoundToWhole) - kRoundToWhole;
    for (int c = 0; c < kChannels; ++c) {
      float f00 = 0, f01 = 0, f10 = 0, f11 = 0;
#define DRRKIT_GATHER(component)                                                    \
  asm("tld4." component ".a2d.v4.f32.f32 {%0, %1, %2, %3}, [%4, {%5, %6, %7, %7}];" \
      : "=f"(f10), "=f"(f11), "=f"(f01), "=f"(f00)                                  \
      : "l"(texture), "r"(layer), "f"(x), "f"(y))
      if (wanted && c == 0) DRRKIT_GATHER("r");
      if (wanted && c == 1) DRRKIT_GATHER("g");
#undef DRRKIT_GATHER
      out[c] = interpolate(f00, f01, f10, f11, u - x, v - y);
    }
  }

  template <int kChannels>
  DRRKIT_SHARED void in_interior(int layer, float u, float v, Sample<float> (&out)[kChannels]) const {
    (*this)(layer, u, v, out);
  }
};

template <bool kGathers>
DRRKIT_SHARED auto fetch_from(const Stack& stack) {
  if constexpr (kGathers) {
    return GatheredFetch{stack.handle};
  } else {
    return FilteredFetch{stack.handle};
  }
}

template <int kChannels>
DRRKIT_SHARED void write_texel(const float (&values)[kChannels], unsigned long long surface, int u, int v,
                               int layer) {
  if constexpr (kChannels == 1) {
    surf2DLayeredwrite(to_texel(values[0], layer), surface, 2 * u, v, layer);
  } else {
    surf2DLayeredwrite(make_ushort2(to_texel(values[0], layer), to_texel(values[1], layer)), surface, 4 * u,
                       v, layer);
  }
}

template <typename Fetch>
DRRKIT_SHARED Walk<float> shifted(Walk<float> walk, const Fetch&) {
  walk.u += Fetch::kShift;
  walk.v += Fetch::kShift;
  return walk;
}

#endif

}  // namespace drrkit::kernels
