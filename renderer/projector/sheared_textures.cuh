// Filling and sampling sheared stacks on a GPU. The host sees only the arguments.
#pragma once

#include "renderer/projector/sheared.cuh"
#include "renderer/projector/texture_march.cuh"

namespace drrkit::kernels {

/// For each (line along u, line along v, tile): it follows that line through the planes.
template <int kChannels>
struct FillSheared {
  DRRKIT_TASK();
  ShearedStack stack;
  unsigned long long thin;  ///< the texture that has every plane
  int planes;
  unsigned long long surface;

#ifdef __CUDACC_RTC__
  /// The two inner taps have one sign, so one filtered fetch serves both.
  struct Fetches {
    float places[3], weights[3];

    DRRKIT_SHARED Fetches(const Shears& shears, int line, const CubicTaps& taps) {
      const float inner = taps.weights[1] + taps.weights[2];
      const float offsets[3] = {0, mad(taps.weights[2], quick_inverse(inner), 1.0F), 3};
      for (int n = 0; n < 3; ++n) {
        places[n] = mad(static_cast<float>(line + taps.first - shears.offset) + offsets[n],
                        quick_inverse(static_cast<float>(shears.density)), FilteredFetch::kShift);
        weights[n] = n == 1 ? inner : taps.weights[3 * n / 2];
      }
    }
  };

  DRRKIT_SHARED void add_plane(int plane, const Fetches& u, const Fetches& v, int layer,
                               float (&sums)[4][kChannels]) const {
    float values[kChannels] = {};
    DRRKIT_UNROLL(9)
    for (int n = 0; n < 9; ++n) {
      Sample<float> samples[kChannels];
      FilteredFetch{thin}(plane, u.places[n % 3], v.places[n / 3], samples);
      for (int c = 0; c < kChannels; ++c)
        values[c] = mad(u.weights[n % 3] * v.weights[n / 3], samples[c].value, values[c]);
    }
    DRRKIT_UNROLL(4)
    for (int n = 0; n < 4; ++n) {
      const float weight = stack.layering.weight(layer - 1 + n, plane);
      for (int c = 0; c < kChannels; ++c) sums[n][c] = mad(weight, values[c], sums[n][c]);
    }
  }

  DRRKIT_SHARED void operator()(int x, int y, int tile) const {
    const Layering& layering = stack.layering;
    const int u_slope = tile % stack.u.count, v_slope = tile / stack.u.count;
    const float u_drift = stack.u.drift(u_slope), v_drift = stack.v.drift(v_slope);
    const int u_line = x + ShearedLines(stack.u, u_slope, layering.layers).first;
    const int v_line = y + ShearedLines(stack.v, v_slope, layering.layers).first;
    float sums[4][kChannels] = {};
    int last_u = -1, last_v = -1;
    const auto is_in_tile = [&](int u, int v) {
      return u >= 0 && u < stack.u.size && v >= 0 && v < stack.v.size;
    };
    for (int layer = 0; layer <= layering.layers; ++layer) {
      const int u = u_line + static_cast<int>(whole_drift(static_cast<float>(layer), u_drift));
      const int v = v_line + static_cast<int>(whole_drift(static_cast<float>(layer), v_drift));
      const Interval<int> between = planes_after(layering, layer, planes);
      for (int plane = between.low; plane <= between.high && is_in_tile(u, v); ++plane) {
        add_plane(plane, Fetches(stack.u, u_line, CubicTaps(layering, plane, u_drift)),
                  Fetches(stack.v, v_line, CubicTaps(layering, plane, v_drift)), layer, sums);
      }
      if (is_in_tile(last_u, last_v))
        write_texel(sums[0], surface, u_slope * stack.u.size + last_u, v_slope * stack.v.size + last_v,
                    layer - 1);
      last_u = u;
      last_v = v;
      DRRKIT_UNROLL(4)
      for (int n = 0; n < 4; ++n) {
        for (int c = 0; c < kChannels; ++c) sums[n][c] = n < 3 ? sums[(n + 1) % 4][c] : 0;
      }
    }
  }
#endif
};

/// For each (column < columns_apart, row, view). Rays that no sheared stack serves take the plain ones.
template <typename Rays, typename T, int kChannels>
struct ProjectSheared {
  DRRKIT_TASK(Rays::kHeader);
  static constexpr int kMaxThreads = 256;
  static constexpr int kMinBlocks = 4;

  Rays rays;
  StackTable table;
  ShearedTable sheared;
  MarchOutputs<T> outputs;
  /// A thread goes on to the pixel this far along its row. The march is so short that a block would otherwise
  /// spend much of its time waiting for its view.
  int columns_apart;

#ifdef __CUDACC_RTC__
  struct Fetch {
    FilteredFetch texture;
    float u_drift, v_drift;

    DRRKIT_SHARED void operator()(int layer, float u, float v, Sample<float> (&out)[kChannels],
                                  bool wanted) const {
      const auto place = static_cast<float>(layer);
      texture(layer, u + whole_drift(place, u_drift), v + whole_drift(place, v_drift), out, wanted);
    }
    DRRKIT_SHARED void in_interior(int layer, float u, float v, Sample<float> (&out)[kChannels]) const {
      (*this)(layer, u, v, out, true);
    }
  };

  DRRKIT_SHARED void operator()(int column, int row, int index) const {
    const auto& view = load_block_view<float>(rays, index);
    const int field = field_class(view, rays, table.size);
    const bool suits = suits_shear(sheared, view, rays, field);
    DRRKIT_UNROLL(1)
    for (; column / kTileWidth * kTileWidth < rays.width; column += columns_apart)
      march_pixel(view, field, suits, smaller(column, rays.width - 1), row, index);
  }

  template <typename View>
  DRRKIT_SHARED void march_pixel(const View& view, int field, bool suits, int column, int row,
                                 int index) const {
    const AxisRay<float> ray = along_main_axis(view.ray(column, row), table.swaps);
    const ShearedWalk own(table, sheared.axes[ray.axis], ray, field, suits);
    RaySums<float> sums[kChannels];
    int mine = own.walk.first <= own.walk.last ? ray.axis : 3;
    for (int next = warp_min(mine); next < 3; next = warp_min(mine)) {
      const ShearedStack& stack = sheared.axes[next];
      const Fetch fetch{{stack.handle}, stack.u.drift(own.u_slope), stack.v.drift(own.v_slope)};
      Walk<float> walk = shifted(own.walk, fetch.texture);
      walk.u += static_cast<float>(own.u_slope * stack.u.size);
      walk.v += static_cast<float>(own.v_slope * stack.v.size);
      march_warp<8, false>(mine == next, walk, walk, fetch, sums);
      if (mine == next) mine = 3;
    }
    for (int c = 0; c < kChannels && own.is_served; ++c) {
      write_pixel<false>(outputs, rays, {static_cast<Index>(index) * kChannels + c, column, row}, view, ray,
                         own.walk, sums[c], table.scales[c], table.min_value);
    }
    if (warp_min(own.is_served ? 1 : 0) == 0)
      march_textures<kChannels, false>(rays, table, outputs, view, index, column, row, !own.is_served);
  }
#endif
};

}  // namespace drrkit::kernels
