#include "renderer/projector/sheared.hpp"

#include "renderer/projector/channels.hpp"
#include "renderer/projector/cpu_sheared_march.hpp"
#include "renderer/projector/cpu_stacks.hpp"
#include "renderer/projector/probes.cuh"
#include "renderer/projector/sheared_textures.cuh"
#include "renderer/rays/pinhole.cuh"

namespace drrkit {
namespace {

cuda::TextureShape atlas_of(const kernels::ShearedStack& stack, int channels) {
  return {stack.u.count * stack.u.size, stack.v.count * stack.v.size, stack.layering.layers, channels};
}

}  // namespace

std::optional<std::size_t> ShearedStacks::bytes_of(const Queue& queue, const kernels::ShearedStack& stack,
                                                   int channels) {
  constexpr int kMostSlopes = 255;
  if (std::max(stack.u.count, stack.v.count) > kMostSlopes) return std::nullopt;
  if (!queue.on_gpu()) {
    return cpu::stack_bytes(stack.u.size, stack.v.size, stack.layering.layers * stack.u.count * stack.v.count,
                            channels);
  }
  const cuda::TextureShape shape = atlas_of(stack, channels);
  return shape.fits(queue.device().index()) ? std::optional(shape.bytes()) : std::nullopt;
}

void ShearedStacks::add(const Queue& queue, const kernels::StackTable& plain, int channels, int axis,
                        kernels::ShearedStack stack) {
  const std::size_t bytes = bytes_of(queue, stack, channels).value();
  if (queue.on_gpu()) {
    const cuda::Texture& texture = textures_.emplace_back(atlas_of(stack, channels));
    stack.handle = texture.for_reading();
    // The first slope is the steepest.
    const auto lines = [&](const kernels::Shears& shears) {
      return kernels::ShearedLines(shears, 0, stack.layering.layers).count;
    };
    with_channels(channels, [&](auto count) {
      const kernels::FillSheared<count> fill{stack, plain.axes[axis].stacks[0].handle, plain.size[axis],
                                             texture.for_writing()};
      queue.for_cells_on_gpu(fill, lines(stack.u), lines(stack.v),
                             kernels::Index{stack.u.count} * stack.v.count);
    });
    queue.wait();
  } else {
    stack.handle =
        reinterpret_cast<std::uintptr_t>(host_stacks_.emplace_back(cpu::allocate_zeros(bytes)).get());
    cpu::fill_sheared(plain, axis, channels, stack);
  }
  table_.axes[axis] = stack;
  bytes_ += bytes;
}

template <typename Kind, typename T>
void ShearedStacks::render(const Queue& queue, const kernels::StackTable& plain, int channels,
                           const Kind& rays, const kernels::MarchOutputs<T>& outputs) const {
  if (!queue.on_gpu()) return cpu::project_sheared(plain, table_, channels, rays, outputs);
  // Where most marches are short, a thread takes up to four pixels, as long as the threads still fill a GPU.
  constexpr int kFewLayers = 64;
  const auto short_axes = std::ranges::count_if(table_.axes, [](const kernels::ShearedStack& stack) {
    return stack.u.count > 0 && stack.layering.layers <= kFewLayers;
  });
  const auto each = static_cast<int>(
      std::clamp<kernels::Index>(rays.pixels() * rays.count >> 20, 1, short_axes >= 2 ? 4 : 1));
  const int apart = ((rays.width - 1) / (each * kernels::kTileWidth) + 1) * kernels::kTileWidth;
  with_channels_of<Kind>(channels, [&](auto count) {
    queue.for_cells_in_warps_on_gpu(
        kernels::ProjectSheared<Kind, T, count>{rays, plain, table_, outputs, apart}, apart, rays.height,
        rays.count);
  });
}

#define DRRKIT_INSTANTIATE(Kind, T)                                                               \
  template void ShearedStacks::render(const Queue&, const kernels::StackTable&, int, const Kind&, \
                                      const kernels::MarchOutputs<T>&) const
DRRKIT_INSTANTIATE(kernels::PinholeRays<float>, float);
DRRKIT_INSTANTIATE(kernels::PinholeRays<double>, double);
DRRKIT_INSTANTIATE(kernels::FreeRays<float>, float);
DRRKIT_INSTANTIATE(kernels::FreeRays<double>, double);
DRRKIT_INSTANTIATE(kernels::ProbeRays, float);
#undef DRRKIT_INSTANTIATE

}  // namespace drrkit
