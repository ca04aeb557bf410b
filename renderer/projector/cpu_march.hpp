// The march through stacks on the CPU, a tile of rays at a time.
#pragma once

#include <bit>
#include <bitset>
#include <memory>

#include "renderer/device/dispatch.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/projector/cpu_simd.hpp"
#include "renderer/projector/slices.cuh"

namespace drrkit::cpu {

static_assert(3 * (kernels::kMaxStacks + kernels::kMaxSteps + 1) <= 64, "each kind of packet has a bit");
static_assert(Tile::kWidth * Tile::kHeight <= RayPacket::kMaxRays);

using TilePixels = std::bitset<RayPacket::kMaxRays>;
inline int pixel_in(const Tile& tile, int column, int row) {
  return (row - tile.y_begin) * Tile::kWidth + column - tile.x_begin;
}

/// Samples one at a time, for the few rays that start or end inside the volume.
struct LayerSampler {
  static constexpr float kShift = 0;
  Layers layers;

  void operator()(int layer, float u, float v, kernels::Sample<float> (&out)[1], bool wanted = true) const {
    out[0] = {};
    if (!wanted) return;
    const kernels::Cell<float> cu(u, layers.u_size), cv(v, layers.v_size);
    const std::uint16_t* near = layers.texel(layer, cu.index, cv.index);
    const std::uint16_t* far = near + layers.row_texels();
    out[0] = kernels::interpolate(value_of(near[0]), value_of(near[1]), value_of(far[0]), value_of(far[1]),
                                  cu.fraction, cv.fraction);
  }
};

template <bool kDerivatives>
[[gnu::noinline]] kernels::RaySums<float> march_slices(const Layers& layers, int slices,
                                                       const kernels::StackWalk& own) {
  kernels::RaySums<float> sums[1];
  kernels::march_finely<kDerivatives>(own.ray, own.walk, own.steps,
                                      kernels::SliceSampler<LayerSampler>{{layers}, own.ray.axis, slices},
                                      sums);
  return sums[0];
}

template <bool kDerivatives, typename Rays, typename T>
class TileRenderer {
 public:
  TileRenderer(const kernels::StackTable& table, int channels, const Rays& rays,
               const kernels::MarchOutputs<T>& outputs, int index)
      : table_(table),
        channels_(channels),
        rays_(rays),
        outputs_(outputs),
        index_(index),
        view_(load_view<float>(rays, index)) {}

  void render(const Tile& tile, const TilePixels& done = {}) {
    std::vector<Pixel> pending;
    pending.reserve(RayPacket::kMaxRays);
    const int field = field_class(view_, rays_, table_.size);
    std::uint64_t packets_used = 0;
    for (int row = tile.y_begin; row < tile.y_end; ++row) {
      for (int column = tile.x_begin; column < tile.x_end; ++column) {
        if (done[pixel_in(tile, column, row)]) continue;
        const Pixel pixel{column, row, StackWalk(table_, view_.ray(column, row), field, view_.is_valid())};
        if (table_.has_only_slices()) {
          render_from_slices(pixel);
        } else if (pixel.stack_walk.walk.is_cut || pixel.stack_walk.walk.last < pixel.stack_walk.walk.first) {
          render_alone(pixel);
        } else {
          pending.push_back(pixel);
          packets_used |= std::uint64_t{1} << packet_of(pixel.stack_walk);
        }
      }
    }
    for (; packets_used != 0; packets_used &= packets_used - 1)
      render_packet(pending, std::countr_zero(packets_used));
  }

 private:
  using StackWalk = kernels::StackWalk;
  struct Pixel {
    int column, row;
    StackWalk stack_walk;
  };

  /// Rays go together if they take the same steps through the same stack.
  static int packet_of(const StackWalk& stack_walk) {
    return stack_walk.ray.axis +
           3 * (stack_walk.steps > 1 ? kernels::kMaxStacks + stack_walk.steps : stack_walk.level);
  }

  Layers layers_of(const StackWalk& stack_walk, int channel) const {
    return Layers::of(table_, stack_walk.ray.axis, stack_walk.level, channels_, channel);
  }

  void write(const Pixel& pixel, int channel, const kernels::RaySums<float>& sums) const {
    const kernels::PixelIndex place{static_cast<kernels::Index>(index_) * channels_ + channel, pixel.column,
                                    pixel.row};
    kernels::write_pixel<kDerivatives>(outputs_, rays_, place, view_, pixel.stack_walk.ray,
                                       pixel.stack_walk.walk, sums, table_.scales[channel], table_.min_value);
  }

  void render_alone(const Pixel& pixel) const {
    const auto& [ray, level, steps, walk] = pixel.stack_walk;
    for (int channel = 0; channel < channels_; ++channel) {
      const LayerSampler sampler{layers_of(pixel.stack_walk, channel)};
      kernels::RaySums<float> sums[1];
      steps > 1 ? kernels::march_finely<kDerivatives>(ray, walk, steps, sampler, sums)
                : kernels::march<kDerivatives>(ray, walk, sampler, sums);
      write(pixel, channel, sums[0]);
    }
  }

  void render_from_slices(const Pixel& pixel) const {
    for (int channel = 0; channel < channels_; ++channel)
      write(pixel, channel,
            march_slices<kDerivatives>(Layers::of(table_, 2, 0, channels_, channel), table_.size.z,
                                       pixel.stack_walk));
  }

  void render_packet(const std::vector<Pixel>& pending, int which) const {
    const auto packet = std::make_unique_for_overwrite<RayPacket>();
    const Pixel* pixels[RayPacket::kMaxRays];
    packet->count = 0;
    for (const Pixel& pixel : pending) {
      if (packet_of(pixel.stack_walk) == which) pixels[packet->add(pixel.stack_walk.walk)] = &pixel;
    }
    const int count = packet->count;
    for (int channel = 0; channel < channels_ && count > 0; ++channel) {
      const int steps = pixels[0]->stack_walk.steps;
      std::vector<kernels::RaySums<float>> sums(count);
      for (int number = 1 - steps; number < steps; ++number) {
        const kernels::Substep substep(number, steps);
        for (int i = 0; i < count; ++i) {
          packet->u[i] = pixels[i]->stack_walk.walk.u_at(substep.offset);
          packet->v[i] = pixels[i]->stack_walk.walk.v_at(substep.offset);
        }
        march_packet(layers_of(pixels[0]->stack_walk, channel), *packet, kDerivatives);
        for (int i = 0; i < count; ++i) {
          sums[i].add_shifted(
              {packet->value[i], packet->by_u[i], packet->by_v[i], packet->moment_u[i], packet->moment_v[i]},
              substep.offset, substep.weight);
        }
      }
      for (int i = 0; i < count; ++i) write(*pixels[i], channel, sums[i]);
    }
  }

  const kernels::StackTable& table_;
  int channels_;
  const Rays& rays_;
  const kernels::MarchOutputs<T>& outputs_;
  int index_;
  decltype(load_view<float>(rays_, 0)) view_;
};

template <typename Rays, typename T>
void project_stacks(const kernels::StackTable& table, int channels, const Rays& rays,
                    const kernels::MarchOutputs<T>& outputs) {
  with_flag(outputs.wants_derivatives(), [&](auto derivatives) {
    for_tiles(rays.width, rays.height, rays.count, [&](const Tile& tile) {
      TileRenderer<derivatives, Rays, T>(table, channels, rays, outputs, tile.z).render(tile);
    });
  });
}

}  // namespace drrkit::cpu
