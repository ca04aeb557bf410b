#include <algorithm>
#include <cmath>

#include "renderer/projector/cpu_simd.hpp"
#include "renderer/projector/cpu_stacks.hpp"
#include "support/parallel.hpp"

// Highway compiles this file once for each instruction set, by including it again.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "renderer/projector/cpu_build_sheared.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace drrkit::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using kernels::CubicTaps;

/// Follows one sheared line along v through the planes, and fills its row in the tiles of all slopes along u.
class LineBuilder {
 public:
  LineBuilder(const kernels::ShearedStack& stack, const Layers& thin, int v_slope, int line)
      : stack_(stack),
        thin_(thin),
        v_slope_(v_slope),
        line_(line),
        padding_(2 * static_cast<int>(std::abs(stack.u.first) + stack.u.step) + 2 * RayPacket::kWidestVector),
        width_(stack.u.size + 2 * padding_),
        voxels_(thin.row_texels()),
        rows_(width_ * stack.layering.thickness),
        sums_(width_ * 4 * stack.u.count) {}

  void build(int planes, int channel) {
    int last_filled = -1;
    for (int layer = 0; layer <= stack_.layering.layers; ++layer) {
      const auto [first, last] = planes_after(stack_.layering, layer, planes);
      bool has_values = false;
      for (int plane = first; plane <= last; ++plane) has_values |= read_row(plane, row(plane - first));
      if (has_values) last_filled = layer + 2;
      for (int u_slope = 0; u_slope < stack_.u.count; ++u_slope) {
        if (has_values) add_planes(u_slope, layer, first, last);
        if (layer - 1 <= last_filled) finish(u_slope, layer - 1, channel);
      }
    }
  }

 private:
  float* row(int number) { return &rows_[number * width_ + padding_]; }
  float* sums(int u_slope, int layer) { return &sums_[(4 * u_slope + (layer & 3)) * width_ + padding_]; }
  static int moved(int layer, float drift) {
    return static_cast<int>(kernels::whole_drift(static_cast<float>(layer), drift));
  }

  /// The plane's values on this line, at the texels along u. False if the line misses the plane.
  bool read_row(int plane, float* out) {
    const CubicTaps taps(stack_.layering, plane, stack_.v.drift(v_slope_));
    const auto voxel_of = [&](int tap) {
      return static_cast<float>(line_ + taps.first + tap - stack_.v.offset) /
             static_cast<float>(stack_.v.density);
    };
    std::ranges::fill(voxels_, 0);
    float* const voxels = voxels_.data();
    bool hits = false;
    for (int v = std::max(0, static_cast<int>(voxel_of(0)));
         v < thin_.v_size && static_cast<float>(v) < voxel_of(CubicTaps::kCount - 1) + 1; ++v) {
      float weight = 0;
      for (int tap = 0; tap < CubicTaps::kCount; ++tap)
        weight += taps.weights[tap] * kernels::tent(voxel_of(tap) - static_cast<float>(v));
      const std::uint16_t* texels = thin_.texel(plane, -Layers::kBorder, v);
      for (std::size_t u = 0, end = voxels_.size(); u < end; ++u) voxels[u] += weight * value_of(texels[u]);
      hits = true;
    }
    const int density = stack_.u.density, offset = stack_.u.offset;
    const int first = std::max(-1, -offset / density),
              end = std::min(thin_.u_size, (stack_.u.size - offset) / density);
    const float* const from = voxels + Layers::kBorder;
    if (density == 1) {
      std::copy(from + first, from + end, out + offset + first);
    } else {
      for (std::ptrdiff_t u = first; u < end; ++u) {
        out[offset + 2 * u] = from[u];
        out[offset + 2 * u + 1] = (from[u] + from[u + 1]) / 2;
      }
    }
    return hits;
  }

  /// Shifts the rows along u, and adds them to the four layers that share them.
  void add_planes(int u_slope, int layer, int first, int last) {
    const float drift = stack_.u.drift(u_slope);
    struct Plane {
      const float* values;
      float taps[CubicTaps::kCount], shares[4];
    } planes[kernels::ShearedStack::kThickest];
    for (int plane = first; plane <= last; ++plane) {
      const CubicTaps taps(stack_.layering, plane, drift);
      Plane& own = planes[plane - first];
      own.values = row(plane - first) + taps.first - moved(layer, drift);
      std::ranges::copy(taps.weights, own.taps);
      for (int n = 0; n < 4; ++n) own.shares[n] = stack_.layering.weight(layer - 1 + n, plane);
    }
    float* layers[4];
    for (int n = 0; n < 4; ++n)
      layers[n] = sums(u_slope, layer - 1 + n) + moved(layer - 1 + n, drift) - moved(layer, drift);
    const hn::CappedTag<float, RayPacket::kWidestVector> f;
    for (int x = 0, end = stack_.u.size; x < end; x += static_cast<int>(hn::Lanes(f))) {
      hn::Vec<decltype(f)> totals[4];
      for (int n = 0; n < 4; ++n) totals[n] = hn::LoadU(f, layers[n] + x);
      for (const Plane* plane = planes; plane <= planes + (last - first); ++plane) {
        auto value = hn::Zero(f);
        for (int n = 0; n < CubicTaps::kCount; ++n)
          value = hn::MulAdd(hn::Set(f, plane->taps[n]), hn::LoadU(f, plane->values + x + n), value);
        for (int n = 0; n < 4; ++n) totals[n] = hn::MulAdd(hn::Set(f, plane->shares[n]), value, totals[n]);
      }
      for (int n = 0; n < 4; ++n) hn::StoreU(totals[n], f, layers[n] + x);
    }
  }

  void finish(int u_slope, int layer, int channel) {
    float* const done = sums(u_slope, layer);
    const int v = line_ + moved(layer, stack_.v.drift(v_slope_));
    if (layer >= 0 && v >= 0 && v < stack_.v.size) {
      std::uint16_t* texels =
          Layers::of(stack_, u_slope, v_slope_, thin_.channels, channel).texel(layer, 0, v);
      for (int u = 0, end = stack_.u.size; u < end; ++u) texels[u] = kernels::to_texel(done[u], layer);
    }
    std::fill_n(done - padding_, width_, 0);
  }

  const kernels::ShearedStack& stack_;
  Layers thin_;
  int v_slope_, line_, padding_;
  std::size_t width_;
  std::vector<float> voxels_, rows_, sums_;
};

void build_line(const kernels::ShearedStack& stack, const Layers& thin, int planes, int channel, int v_slope,
                int line) {
  LineBuilder(stack, thin, v_slope, line).build(planes, channel);
}

}  // namespace drrkit::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace drrkit::cpu {

HWY_EXPORT(build_line);

void fill_sheared(const kernels::StackTable& table, int axis, int channels,
                  const kernels::ShearedStack& stack) {
  for (int v_slope = 0; v_slope < stack.v.count; ++v_slope) {
    const kernels::ShearedLines lines(stack.v, v_slope, stack.layering.layers);
    parallel_for(lines.count, [&](std::size_t line) {
      for (int channel = 0; channel < channels; ++channel) {
        HWY_DYNAMIC_DISPATCH(build_line)
        (stack, Layers::of(table, axis, 0, channels, channel), table.size[axis], channel, v_slope,
         lines.first + static_cast<int>(line));
      }
    });
  }
}

}  // namespace drrkit::cpu
#endif
