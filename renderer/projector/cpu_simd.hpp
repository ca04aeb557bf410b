// The CPU's inner loop: a packet of rays through one stack, side by side in SIMD lanes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "renderer/projector/sheared.cuh"

namespace drrkit::cpu {

inline float value_of(std::uint16_t texel) {
  return kernels::float_of((texel & 0x8000U) << 16 | (texel & 0x7fffU) << 13) * 0x1p112F;
}

/// One channel of a stack in host memory, which is float16 [layer, channel, v, u]. Two texels of zeros
/// surround each plane, so that a clamped sample beyond it has neither value nor slope.
struct Layers {
  static constexpr int kBorder = 2;

  std::uint16_t* data;
  int u_size, v_size;  ///< without the border
  int channels;
  float u_drift = 0, v_drift = 0;  ///< of a sheared tile

  static Layers of(const kernels::StackTable& table, int axis, int level, int channels, int channel) {
    Layers layers{reinterpret_cast<std::uint16_t*>(table.axes[axis].stacks[level].handle),
                  table.size[kernels::u_axis_of(axis)], table.size[kernels::v_axis_of(axis)], channels};
    layers.data += channel * layers.plane_texels();
    return layers;
  }
  /// A sheared stack's tiles follow one another.
  static Layers of(const kernels::ShearedStack& stack, int u_slope, int v_slope, int channels, int channel) {
    Layers layers{reinterpret_cast<std::uint16_t*>(stack.handle),
                  stack.u.size,
                  stack.v.size,
                  channels,
                  stack.u.drift(u_slope),
                  stack.v.drift(v_slope)};
    layers.data = layers.plane((v_slope * stack.u.count + u_slope) * stack.layering.layers) +
                  channel * layers.plane_texels();
    return layers;
  }
  std::ptrdiff_t row_texels() const { return u_size + 2 * kBorder; }
  std::ptrdiff_t plane_texels() const { return row_texels() * (v_size + 2 * kBorder); }
  std::uint16_t* plane(int layer) const { return data + plane_texels() * channels * layer; }
  std::uint16_t* texel(int layer, int u, int v) const {
    return plane(layer) + (v + kBorder) * row_texels() + u + kBorder;
  }
};

/// Rays that neither the source nor the detector cuts, and their sums.
struct RayPacket {
  static constexpr int kMaxRays = 1024;
  static constexpr int kWidestVector = 16;
  template <typename T>
  using Column = T[kMaxRays + kWidestVector];

  int count;
  Column<int> first, last;
  Column<float> u, v, du, dv;
  Column<float> value, by_u, by_v, moment_u, moment_v;

  /// Returns the ray's number.
  int add(const kernels::Walk<float>& walk) {
    first[count] = walk.first;
    last[count] = walk.last;
    u[count] = walk.u;
    v[count] = walk.v;
    du[count] = walk.du;
    dv[count] = walk.dv;
    return count++;
  }
};

/// Fills the sums; without `derivatives`, only `value`. It uses the best instructions that this CPU has.
void march_packet(const Layers& layers, RayPacket& packet, bool derivatives);

/// The name of those instructions.
const char* instruction_set();

}  // namespace drrkit::cpu
