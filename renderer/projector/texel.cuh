// From a volume's values to the 16-bit texels of a stack of layers.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

constexpr int kMaxChannels = 2;

/// gain * (x + offset), kept within [low, high].
struct Ramp {
  float offset, gain, low, high;

  DRRKIT_SHARED float operator()(float x) const { return clamp(gain * (x + offset), low, high); }
};

/// How a voxel's value becomes the channels that rays add up.
struct Transfer {
  int channels;
  Ramp ramps[kMaxChannels];
  float units[kMaxChannels];  ///< the factor that takes a channel to the output's unit, per mm

  bool is_nested = false;  ///< the second channel is a part of the first, and never more than it

  DRRKIT_SHARED float operator()(float x, int channel) const {
    const float value = ramps[channel](x);
    return channel > 0 && is_nested ? smaller(value, larger(0.0F, ramps[0](x))) : value;
  }
};

/// For each voxel: its channels as plain numbers in the output's unit, [channel, voxel].
struct ApplyTransfer {
  DRRKIT_TASK();
  const float* values;
  float* channels;  ///< may be `values`
  Index count;
  Transfer transfer;

  DRRKIT_SHARED void operator()(Index voxel) const {
    const float value = values[voxel];
    for (int c = 0; c < transfer.channels; ++c)
      channels[c * count + voxel] = transfer(value, c) * transfer.units[c];
  }
};

/// The weight of cubic interpolation at a distance `x`, which is not negative.
DRRKIT_SHARED float catmull_rom(float x) {
  const float inner = mad(mad(1.5F, x, -2.5F), x * x, 1.0F);
  const float outer_lobe = mad(mad(mad(-0.5F, x, 2.5F), x, -4.0F), x, 2.0F);
  return x < 1 ? inner : x < 2 ? outer_lobe : 0;
}

/// Where the layers of one stack lie along their axis.
struct Layering {
  int thickness;  ///< planes to a layer
  int layers;
  float origin;  ///< the place of layer 0

  /// Thick layers lie symmetrically about the volume's middle, so that a flipped copy has the same ones.
  static DRRKIT_SHARED Layering of(int planes, int thickness) {
    if (thickness == 1) return {1, planes, 0};
    const int layers = (planes - 2 + thickness) / thickness + 3;
    return {thickness, layers, static_cast<float>(planes - 1 - (layers - 1) * thickness) / 2};
  }

  /// How far from a layer a plane can be, and still be part of it.
  DRRKIT_SHARED int reach() const { return thickness == 1 ? 0 : 2 * thickness; }
  DRRKIT_SHARED float place(int layer) const { return origin + static_cast<float>(layer * thickness); }
  DRRKIT_SHARED int first_plane(int layer) const {
    return larger(0, static_cast<int>(place(layer)) - reach());
  }
  DRRKIT_SHARED int last_plane(int layer, int planes) const {
    return smaller(planes - 1, static_cast<int>(place(layer)) + reach());
  }

  /// A ray should meet each plane at its own (u, v), but samples only where it meets the layers. Sharing
  /// each plane among four layers with Catmull-Rom weights interpolates that missing sample to third
  /// order; a plain mean of the planes would take the nearest layer's.
  DRRKIT_SHARED float weight(int layer, int plane) const {
    const float per_plane = 1 / static_cast<float>(thickness);
    return catmull_rom(abs(static_cast<float>(plane) - place(layer)) * per_plane) * per_plane;
  }
};

/// The largest magnitude to store. It leaves float16 room for the overshoot of Layering::weight.
constexpr float kTexelRange = 16384;

/// `x` as a float16, without subnormals. The rounding threshold changes from layer to layer, so that its
/// errors cancel along a ray: rounding to nearest would bias a uniform material by up to 5e-4.
DRRKIT_SHARED unsigned short to_texel(float x, int layer) {
  const unsigned dither = (static_cast<unsigned>(layer) * 0x9E3779B9U + 0x80000000U) >> 19;
  const unsigned bits = bits_of(x);
  const int magnitude = static_cast<int>(((bits & 0x7fffffffU) + dither) >> 13) - (112 << 10);
  return static_cast<unsigned short>(magnitude < 1 << 10 ? 0 : magnitude | ((bits >> 16) & 0x8000U));
}

}  // namespace drrkit::kernels
