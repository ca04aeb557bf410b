// The march through sheared stacks on the CPU.
#pragma once

#include <algorithm>
#include <numeric>

#include "renderer/projector/cpu_march.hpp"

namespace drrkit::cpu {

/// Renders the tile's pixels that a sheared stack serves, and returns which those are.
template <typename Rays, typename T>
TilePixels render_sheared(const kernels::StackTable& table, const kernels::ShearedTable& sheared,
                          int channels, const Rays& rays, const kernels::MarchOutputs<T>& outputs,
                          const Tile& tile) {
  struct Pixel {
    int column, row;
    kernels::AxisRay<float> ray;
    kernels::ShearedWalk own;

    int packet() const { return (own.v_slope << 16 | own.u_slope) << 2 | ray.axis; }
  };
  const auto view = load_view<float>(rays, tile.z);
  const int field = field_class(view, rays, table.size);
  if (!suits_shear(sheared, view, rays, field)) return {};
  std::vector<Pixel> pixels;
  pixels.reserve(RayPacket::kMaxRays);
  std::vector<int> packets;
  TilePixels served;
  for (int row = tile.y_begin; row < tile.y_end; ++row) {
    for (int column = tile.x_begin; column < tile.x_end; ++column) {
      const kernels::AxisRay<float> ray = along_main_axis(view.ray(column, row));
      const kernels::ShearedWalk own(table, sheared.axes[ray.axis], ray, field, true);
      if (!own.is_served || own.walk.last < own.walk.first) continue;
      served.set(pixel_in(tile, column, row));
      const int packet = pixels.emplace_back(Pixel{column, row, ray, own}).packet();
      if (std::ranges::find(packets, packet) == packets.end()) packets.push_back(packet);
    }
  }
  const auto packet = std::make_unique_for_overwrite<RayPacket>();
  for (const int which : packets) {
    const Pixel* members[RayPacket::kMaxRays];
    packet->count = 0;
    for (const Pixel& pixel : pixels) {
      if (pixel.packet() == which) members[packet->add(pixel.own.walk)] = &pixel;
    }
    for (int channel = 0; channel < channels && packet->count > 0; ++channel) {
      const Pixel& first = *members[0];
      march_packet(
          Layers::of(sheared.axes[first.ray.axis], first.own.u_slope, first.own.v_slope, channels, channel),
          *packet, false);
      for (int i = 0; i < packet->count; ++i) {
        const auto& [column, row, ray, own] = *members[i];
        kernels::write_pixel<false>(outputs, rays, {kernels::Index{tile.z} * channels + channel, column, row},
                                    view, ray, own.walk, {.value = packet->value[i]}, table.scales[channel],
                                    table.min_value);
      }
    }
  }
  return served;
}

template <typename Rays, typename T>
void project_sheared(const kernels::StackTable& table, const kernels::ShearedTable& sheared, int channels,
                     const Rays& rays, const kernels::MarchOutputs<T>& outputs) {
  for_tiles(rays.width, rays.height, rays.count, [&](const Tile& tile) {
    TileRenderer<false, Rays, T>(table, channels, rays, outputs, tile.z)
        .render(tile, render_sheared(table, sheared, channels, rays, outputs, tile));
  });
}

}  // namespace drrkit::cpu
