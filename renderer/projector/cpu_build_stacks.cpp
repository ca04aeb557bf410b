#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <span>

#include "renderer/projector/cpu_simd.hpp"
#include "renderer/projector/cpu_stacks.hpp"
#include "support/parallel.hpp"

namespace drrkit::cpu {
namespace {

/// Row `v` of every plane across `axis`, as [plane, u].
std::vector<float> read_rows(const kernels::Voxels<const float>& voxels, const kernels::Transfer& transfer,
                             int channel, int axis, int v) {
  const int u_axis = kernels::u_axis_of(axis);
  const int planes = voxels.size[axis];
  const int width = voxels.size[u_axis];
  const float* slice = voxels.data + v * voxels.strides[kernels::v_axis_of(axis)];
  std::vector<float> rows(static_cast<std::size_t>(planes) * width);
  if (axis == 0) {
    constexpr int kBlock = 8;  // transposed in blocks, whose rows stay in the cache
    for (int block = 0; block < width; block += kBlock) {
      const int end = std::min(width, block + kBlock);
      for (std::ptrdiff_t plane = 0; plane < planes; ++plane) {
        for (int u = block; u < end; ++u) rows[plane * width + u] = slice[plane + u * voxels.strides.y];
      }
    }
  } else {
    for (std::ptrdiff_t plane = 0; plane < planes; ++plane) {
      std::copy_n(slice + plane * voxels.strides[axis], width, &rows[plane * width]);
    }
  }
  // A copy, which the compiler can see that the stores do not change.
  const kernels::Transfer local = transfer;
  for (float& value : rows) value = local(value, channel);
  return rows;
}

void write_rows(const std::vector<float>& rows, const kernels::Layering& layering, const Layers& layers,
                int v) {
  const std::size_t width = layers.u_size;
  const int planes = static_cast<int>(rows.size() / width);
  std::vector<float> sums(width);
  for (int layer = 0; layer < layering.layers; ++layer) {
    std::fill(sums.begin(), sums.end(), 0);
    for (int plane = layering.first_plane(layer); plane <= layering.last_plane(layer, planes); ++plane) {
      const float weight = layering.weight(layer, plane);
      if (weight == 0) continue;
      for (std::size_t u = 0; u < width; ++u) sums[u] += weight * rows[plane * width + u];
    }
    std::uint16_t* texels = layers.texel(layer, 0, v);
    for (std::size_t u = 0; u < width; ++u) texels[u] = kernels::to_texel(sums[u], layer);
  }
}

}  // namespace

std::shared_ptr<void> allocate_zeros(std::size_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  madvise(memory, bytes, MADV_HUGEPAGE);
  return {memory, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

std::optional<std::size_t> stack_bytes(int u, int v, int layers, int channels) {
  const std::size_t plane = sizeof(std::uint16_t) * Layers{nullptr, u, v, channels}.plane_texels();
  if (plane >= std::size_t{1} << 31) return std::nullopt;  // a lane's offsets are 32-bit
  return plane * channels * layers;
}

std::vector<std::shared_ptr<void>> build_stacks(const kernels::Voxels<const float>& voxels,
                                                const kernels::Transfer& transfer,
                                                kernels::StackTable& table) {
  std::vector<std::shared_ptr<void>> memory;
  for (int axis = 0; axis < 3; ++axis) {
    const std::span stacks(table.axes[axis].stacks, table.axes[axis].count);
    if (stacks.empty()) continue;
    const int width = voxels.size[kernels::u_axis_of(axis)];
    const int height = voxels.size[kernels::v_axis_of(axis)];
    for (kernels::Stack& stack : stacks) {
      memory.push_back(
          allocate_zeros(stack_bytes(width, height, stack.layering.layers, transfer.channels).value()));
      stack.handle = reinterpret_cast<std::uintptr_t>(memory.back().get());
    }
    parallel_for(height, [&](std::size_t v) {
      for (int channel = 0; channel < transfer.channels; ++channel) {
        const std::vector<float> rows = read_rows(voxels, transfer, channel, axis, static_cast<int>(v));
        for (int level = 0; level < table.axes[axis].count; ++level) {
          write_rows(rows, stacks[level].layering, Layers::of(table, axis, level, transfer.channels, channel),
                     static_cast<int>(v));
        }
      }
    });
  }
  return memory;
}

}  // namespace drrkit::cpu
