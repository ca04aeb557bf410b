// Filling and sampling stacks that are layered float16 textures. The host sees only the arguments.
#pragma once

#include "renderer/device/launch.cuh"
#include "renderer/projector/live.cuh"
#include "renderer/projector/stacks.cuh"
#include "renderer/projector/texture_march.cuh"

namespace drrkit::kernels {

/// For each (i, j, k) of the volume, with the layer in place of the stack's axis.
template <int kChannels>
struct FillTexture {
  DRRKIT_TASK();
  Voxels<const float> voxels;
  Transfer transfer;
  Layering layering;
  int axis, u_axis, v_axis;
  unsigned long long surface;

#ifdef __CUDACC_RTC__
  DRRKIT_SHARED void operator()(int i, int j, int k) const {
    const Vec3<int> at{i, j, k};
    const int layer = at[axis], u = at[u_axis], v = at[v_axis];
    const float* line = voxels.data + u * voxels.strides[u_axis] + v * voxels.strides[v_axis];
    const Index stride = voxels.strides[axis];
    float sums[kChannels] = {};
    const int last = layering.last_plane(layer, voxels.size[axis]);
    for (int plane = layering.first_plane(layer); plane <= last; ++plane) {
      const float value = line[plane * stride];
      const float weight = layering.weight(layer, plane);
      for (int c = 0; c < kChannels; ++c) sums[c] = mad(weight, transfer(value, c), sums[c]);
    }
    write_texel(sums, surface, u, v, layer);
  }
#endif
};

/// For each (column, row, view), with the views in an order of its own.
template <typename Rays, typename T, int kChannels, bool kDerivatives>
struct ProjectTextures {
  DRRKIT_TASK(Rays::kHeader);
  /// Derivatives take too many registers for large blocks.
  static constexpr int kMaxThreads = kDerivatives ? 128 : 512;
  static constexpr int kMinBlocks = !kDerivatives ? 2 : kChannels == 1 ? 5 : 0;

  Rays rays;
  StackTable table;
  MarchOutputs<T> outputs;

#ifdef __CUDACC_RTC__
  DRRKIT_SHARED void operator()(int column, int row, int rank) const {
    __shared__ int index;
    // A pass with derivatives has only two stacks for each axis, and gains nothing.
    const bool sorts = !kDerivatives && rays.count > kImagesAtOnce && threadIdx.x < 64;
    const int chosen = sorts ? sorted_view(rays, rank) : rank;
    if (threadIdx.x == 0) index = chosen;
    const auto& view = load_block_view<float>(rays, chosen);
    march_textures<kChannels, kDerivatives>(rays, table, outputs, view, index, column, row);
  }
#endif
};

}  // namespace drrkit::kernels
