#include "renderer/projector/cpu_simd.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

// Highway compiles this file once for each instruction set, by including it again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "renderer/projector/cpu_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace drrkit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::CappedTag<float, RayPacket::kWidestVector>;
using IntTag = hn::RebindToSigned<FloatTag>;
using Floats = hn::Vec<FloatTag>;
using Ints = hn::Vec<IntTag>;

/// The float16 in the upper half of each lane. Stacks hold no subnormals, so moving the bits and
/// correcting the exponent's bias is all there is to do.
HWY_INLINE Floats upper_half(Ints pair) {
  const Ints moved =
      hn::And(hn::ShiftRight<3>(pair), hn::Set(IntTag(), static_cast<std::int32_t>(0x8FFFE000U)));
  return hn::Mul(hn::BitCast(FloatTag(), moved), hn::Set(FloatTag(), 0x1p112F));
}

constexpr int kLayersAtOnce = 16;

/// The samples of one vector of rays in up to kLayersAtOnce layers, [layer, lane]. They are placed, fetched
/// and added in three loops: plain loads then beat a gather instruction, which is slow on most CPUs.
struct Samples {
  static constexpr int kCount = kLayersAtOnce * RayPacket::kWidestVector;
  HWY_ALIGN std::int32_t texel[kCount];  ///< within its plane
  HWY_ALIGN float along_u[kCount];
  HWY_ALIGN float along_v[kCount];
  HWY_ALIGN std::int32_t near_pair[kCount];  ///< that texel and its neighbour along u
  HWY_ALIGN std::int32_t far_pair[kCount];   ///< the same, one step along v
};

/// Beyond its own range a ray finds only zeros, so no lane needs a mask.
template <bool kSheared>
HWY_INLINE void place_samples(const Layers& layers, const RayPacket& packet, int at, int begin, int end,
                              Samples& samples) {
  const FloatTag f;
  const IntTag i;
  const Floats border = hn::Set(f, Layers::kBorder);
  const Floats u0 = hn::Add(hn::LoadU(f, packet.u + at), border), du = hn::LoadU(f, packet.du + at);
  const Floats v0 = hn::Add(hn::LoadU(f, packet.v + at), border), dv = hn::LoadU(f, packet.dv + at);
  const Floats u_limit = hn::Set(f, static_cast<float>(layers.u_size + Layers::kBorder));
  const Floats v_limit = hn::Set(f, static_cast<float>(layers.v_size + Layers::kBorder));
  const Ints row_texels = hn::Set(i, static_cast<std::int32_t>(layers.row_texels()));
  // Adding 2^23 leaves a whole number in the low bits, without the range checks of a conversion.
  const Floats shift = hn::Set(f, 0x1p23F);
  const auto whole = [&](Floats x) HWY_ATTR {
    return hn::Xor(hn::BitCast(i, hn::Add(x, shift)), hn::BitCast(i, shift));
  };
  Floats place = hn::Set(f, static_cast<float>(begin));
  for (std::size_t n = 0; n < (end - begin) * hn::Lanes(f); n += hn::Lanes(f)) {
    Floats u = hn::MulAdd(place, du, u0), v = hn::MulAdd(place, dv, v0);
    if constexpr (kSheared) {
      u = hn::Add(u, hn::Round(hn::Mul(place, hn::Set(f, layers.u_drift))));
      v = hn::Add(v, hn::Round(hn::Mul(place, hn::Set(f, layers.v_drift))));
    }
    u = hn::Min(hn::Max(u, hn::Zero(f)), u_limit);
    v = hn::Min(hn::Max(v, hn::Zero(f)), v_limit);
    const Floats column = hn::Floor(u), row = hn::Floor(v);
    hn::Store(hn::Add(hn::Mul(whole(row), row_texels), whole(column)), i, samples.texel + n);
    hn::Store(hn::Sub(u, column), f, samples.along_u + n);
    hn::Store(hn::Sub(v, row), f, samples.along_v + n);
    place = hn::Add(place, hn::Set(f, 1));
  }
}

/// `ahead` is about how many texels further on the first lane will be in the next round.
HWY_INLINE void fetch_samples(const Layers& layers, int begin, int end, std::ptrdiff_t ahead,
                              Samples& samples) {
  const std::size_t width = hn::Lanes(FloatTag());
  const std::ptrdiff_t row = layers.row_texels(), stride = layers.plane_texels() * layers.channels;
  const std::uint16_t* near = layers.plane(begin);
  for (std::size_t first = 0; first < (end - begin) * width; first += width, near += stride) {
    const std::uint16_t* far = near + row;
    // Each layer is in another page, where the CPU does not look ahead by itself.
    const auto next = reinterpret_cast<std::uintptr_t>(near) + sizeof(*near) * (samples.texel[first] + ahead);
    __builtin_prefetch(reinterpret_cast<const void*>(next));
    __builtin_prefetch(reinterpret_cast<const void*>(next + sizeof(*near) * row));
    for (std::size_t n = first; n < first + width; ++n) {
      const std::int32_t texel = samples.texel[n];
      std::memcpy(samples.near_pair + n, near + texel, sizeof(std::int32_t));
      std::memcpy(samples.far_pair + n, far + texel, sizeof(std::int32_t));
    }
  }
}

template <bool kDerivatives>
HWY_INLINE void add_samples(const Samples& samples, int begin, int end, RayPacket& packet, int at) {
  const FloatTag f;
  const IntTag i;
  Floats value = hn::LoadU(f, packet.value + at);
  Floats by_u = hn::LoadU(f, packet.by_u + at), moment_u = hn::LoadU(f, packet.moment_u + at);
  Floats by_v = hn::LoadU(f, packet.by_v + at), moment_v = hn::LoadU(f, packet.moment_v + at);
  Floats place = hn::Set(f, static_cast<float>(begin));
  for (std::size_t n = 0; n < (end - begin) * hn::Lanes(f); n += hn::Lanes(f)) {
    const Ints near_pair = hn::Load(i, samples.near_pair + n), far_pair = hn::Load(i, samples.far_pair + n);
    const Floats along_u = hn::Load(f, samples.along_u + n), along_v = hn::Load(f, samples.along_v + n);
    const Floats f00 = upper_half(hn::ShiftLeft<16>(near_pair)),
                 f10 = upper_half(hn::ShiftLeft<16>(far_pair));
    const Floats near_slope = hn::Sub(upper_half(near_pair), f00),
                 far_slope = hn::Sub(upper_half(far_pair), f10);
    const Floats near = hn::MulAdd(along_u, near_slope, f00);
    const Floats slope_v = hn::Sub(hn::MulAdd(along_u, far_slope, f10), near);
    value = hn::Add(value, hn::MulAdd(along_v, slope_v, near));
    if constexpr (kDerivatives) {
      const Floats slope_u = hn::MulAdd(along_v, hn::Sub(far_slope, near_slope), near_slope);
      by_u = hn::Add(by_u, slope_u);
      by_v = hn::Add(by_v, slope_v);
      moment_u = hn::MulAdd(place, slope_u, moment_u);
      moment_v = hn::MulAdd(place, slope_v, moment_v);
      place = hn::Add(place, hn::Set(f, 1));
    }
  }
  hn::StoreU(value, f, packet.value + at);
  if constexpr (kDerivatives) {
    hn::StoreU(by_u, f, packet.by_u + at);
    hn::StoreU(by_v, f, packet.by_v + at);
    hn::StoreU(moment_u, f, packet.moment_u + at);
    hn::StoreU(moment_v, f, packet.moment_v + at);
  }
}

/// All rays advance a few layers at a time, so that each texel comes from memory once.
void march_all(const Layers& layers, RayPacket& packet, bool derivatives) {
  Samples samples;
  const int width = static_cast<int>(hn::Lanes(FloatTag()));
  int begins[RayPacket::kMaxRays];
  int ends[RayPacket::kMaxRays];
  for (int at = 0; at < packet.count; at += width) {
    const int stop = std::min(packet.count, at + width);
    begins[at] = *std::min_element(packet.first + at, packet.first + stop);
    ends[at] = *std::max_element(packet.last + at, packet.last + stop) + 1;
  }
  const int end = *std::max_element(packet.last, packet.last + packet.count) + 1;
  for (int from = *std::min_element(packet.first, packet.first + packet.count); from < end;
       from += kLayersAtOnce) {
    for (int at = 0; at < packet.count; at += width) {
      const int first = std::max(from, begins[at]);
      const int stop = std::min(from + kLayersAtOnce, ends[at]);
      if (first >= stop) continue;
      // The slope of a ray that misses may be anything.
      const auto moved = [](float slope) {
        return std::abs(slope) < 1e4F ? static_cast<std::ptrdiff_t>(kLayersAtOnce * slope) : 0;
      };
      const std::ptrdiff_t ahead = kLayersAtOnce * layers.plane_texels() * layers.channels +
                                   moved(packet.dv[at] + layers.v_drift) * layers.row_texels() +
                                   moved(packet.du[at] + layers.u_drift);
      layers.u_drift != 0 || layers.v_drift != 0
          ? place_samples<true>(layers, packet, at, first, stop, samples)
          : place_samples<false>(layers, packet, at, first, stop, samples);
      fetch_samples(layers, first, stop, ahead, samples);
      derivatives ? add_samples<true>(samples, first, stop, packet, at)
                  : add_samples<false>(samples, first, stop, packet, at);
    }
  }
}

const char* target_name() {
  return hwy::TargetName(HWY_TARGET);
}

}  // namespace drrkit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace drrkit::cpu {

HWY_EXPORT(march_all);
HWY_EXPORT(target_name);

void march_packet(const Layers& layers, RayPacket& packet, bool derivatives) {
  for (float* column : {packet.u, packet.v, packet.du, packet.dv})
    std::fill_n(column + packet.count, RayPacket::kWidestVector, 0);
  for (float* column : {packet.value, packet.by_u, packet.by_v, packet.moment_u, packet.moment_v}) {
    std::fill_n(column, packet.count + RayPacket::kWidestVector, 0);
  }
  HWY_DYNAMIC_DISPATCH(march_all)(layers, packet, derivatives);
}

const char* instruction_set() {
  return HWY_DYNAMIC_DISPATCH(target_name)();
}

}  // namespace drrkit::cpu
#endif
