#include "renderer/cpu/lanes.hpp"

#include <algorithm>
#include <limits>

// Highway compiles this file once for each instruction set, by including it again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "renderer/cpu/lanes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace drrkit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using FloatTag = hn::CappedTag<float, Lanes::kWidestVector>;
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

/// One vector of rays through the layers [begin, end). Beyond its own range a ray finds only zeros, so no
/// lane needs a mask.
template <bool kDerivatives>
HWY_INLINE void march_vector(const Layers& layers, Lanes& lanes, int at, int begin, int end) {
  const FloatTag f;
  const IntTag i;
  const Floats border = hn::Set(f, Layers::kBorder);
  const Floats u0 = hn::Add(hn::LoadU(f, lanes.u + at), border), du = hn::LoadU(f, lanes.du + at);
  const Floats v0 = hn::Add(hn::LoadU(f, lanes.v + at), border), dv = hn::LoadU(f, lanes.dv + at);
  const Floats u_limit = hn::Set(f, static_cast<float>(layers.u_size + Layers::kBorder));
  const Floats v_limit = hn::Set(f, static_cast<float>(layers.v_size + Layers::kBorder));
  const Ints row_texels = hn::Set(i, static_cast<std::int32_t>(layers.row_texels()));
  Floats value = hn::LoadU(f, lanes.value + at);
  Floats by_u = hn::LoadU(f, lanes.by_u + at), moment_u = hn::LoadU(f, lanes.moment_u + at);
  Floats by_v = hn::LoadU(f, lanes.by_v + at), moment_v = hn::LoadU(f, lanes.moment_v + at);

  for (int layer = begin; layer < end; ++layer) {
    const Floats place = hn::Set(f, static_cast<float>(layer));
    const Floats u = hn::Min(hn::Max(hn::MulAdd(place, du, u0), hn::Zero(f)), u_limit);
    const Floats v = hn::Min(hn::Max(hn::MulAdd(place, dv, v0), hn::Zero(f)), v_limit);
    const Ints column = hn::ConvertTo(i, u), row = hn::ConvertTo(i, v);
    const Floats along_u = hn::Sub(u, hn::ConvertTo(f, column)), along_v = hn::Sub(v, hn::ConvertTo(f, row));

    // One 32-bit load brings a texel and its neighbour along u.
    const Ints bytes = hn::ShiftLeft<1>(hn::Add(hn::Mul(row, row_texels), column));
    const std::uint16_t* plane = layers.plane(layer);
    const Ints near_pair = hn::GatherOffset(i, reinterpret_cast<const std::int32_t*>(plane), bytes);
    const Ints far_pair =
        hn::GatherOffset(i, reinterpret_cast<const std::int32_t*>(plane + layers.row_texels()), bytes);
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
    }
  }
  hn::StoreU(value, f, lanes.value + at);
  if constexpr (kDerivatives) {
    hn::StoreU(by_u, f, lanes.by_u + at);
    hn::StoreU(by_v, f, lanes.by_v + at);
    hn::StoreU(moment_u, f, lanes.moment_u + at);
    hn::StoreU(moment_v, f, lanes.moment_v + at);
  }
}

/// All rays advance a few layers at a time, so that each texel comes from memory once.
void march_all(const Layers& layers, Lanes& lanes, bool derivatives) {
  constexpr int kLayersAtOnce = 16;
  const int width = static_cast<int>(hn::Lanes(FloatTag()));
  int begins[Lanes::kMaxRays];
  int ends[Lanes::kMaxRays];
  for (int at = 0; at < lanes.count; at += width) {
    const int stop = std::min(lanes.count, at + width);
    begins[at] = *std::min_element(lanes.first + at, lanes.first + stop);
    ends[at] = *std::max_element(lanes.last + at, lanes.last + stop) + 1;
  }
  const int end = *std::max_element(lanes.last, lanes.last + lanes.count) + 1;
  for (int from = *std::min_element(lanes.first, lanes.first + lanes.count); from < end;
       from += kLayersAtOnce) {
    for (int at = 0; at < lanes.count; at += width) {
      const int first = std::max(from, begins[at]);
      const int stop = std::min(from + kLayersAtOnce, ends[at]);
      if (first >= stop) continue;
      derivatives ? march_vector<true>(layers, lanes, at, first, stop)
                  : march_vector<false>(layers, lanes, at, first, stop);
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

void march_lanes(const Layers& layers, Lanes& lanes, bool derivatives) {
  for (float* column : {lanes.u, lanes.v, lanes.du, lanes.dv})
    std::fill_n(column + lanes.count, Lanes::kWidestVector, 0);
  for (float* column : {lanes.value, lanes.by_u, lanes.by_v, lanes.moment_u, lanes.moment_v}) {
    std::fill_n(column, lanes.count + Lanes::kWidestVector, 0);
  }
  HWY_DYNAMIC_DISPATCH(march_all)(layers, lanes, derivatives);
}

const char* instruction_set() {
  return HWY_DYNAMIC_DISPATCH(target_name)();
}

}  // namespace drrkit::cpu
#endif
