// Filling and sampling stacks that are layered float16 textures. The host sees only the arguments.
#pragma once

#include "renderer/device/launch.cuh"
#include "renderer/projector/live.cuh"
#include "renderer/projector/stacks.cuh"
#include "renderer/projector/texture_fetch.cuh"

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
    if constexpr (kChannels == 1) {
      surf2DLayeredwrite(to_texel(sums[0], layer), surface, 2 * u, v, layer);
    } else {
      surf2DLayeredwrite(make_ushort2(to_texel(sums[0], layer), to_texel(sums[1], layer)), surface, 4 * u, v,
                         layer);
    }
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
  static DRRKIT_SHARED auto fetch_from(const Stack& stack) {
    if constexpr (kDerivatives) {
      return GatheredFetch{stack.handle};
    } else {
      return FilteredFetch{stack.handle};
    }
  }

  DRRKIT_SHARED void operator()(int column, int row, int rank) const {
    __shared__ int index;
    // A pass with derivatives has only two stacks for each axis, and gains nothing.
    const bool sorts = !kDerivatives && rays.count > kImagesAtOnce && threadIdx.x < 64;
    const int chosen = sorts ? sorted_view(rays, rank) : rank;
    if (threadIdx.x == 0) index = chosen;
    const auto& view = load_block_view<float>(rays, chosen);
    const StackWalk stack_walk(table, view.ray(column, row), field_class(view, rays, table.size),
                               view.is_valid());
    RaySums<float> sums[kChannels];
    if (view.is_valid()) {
      // A texture that differs between lanes would cost a loop around every fetch, so the warp takes its
      // stacks in turn. Nearly always it has just one.
      constexpr int kAtOnce = kChannels == 1 ? (kDerivatives ? 6 : 16) : (kDerivatives ? 4 : 8);
      constexpr int kDone = 3 * kMaxStacks;
      const Walk<float> whole = whole_planes(stack_walk.ray, stack_walk.walk);
      const bool is_fine = stack_walk.steps > 1;
      int mine =
          whole.first <= whole.last && !is_fine ? stack_walk.ray.axis * kMaxStacks + stack_walk.level : kDone;
      for (int next = warp_min(mine); next < kDone; next = warp_min(mine)) {
        const Stack& stack = table.axes[next / kMaxStacks].stacks[next % kMaxStacks];
        const auto fetch = fetch_from(stack);
        march_warp<kAtOnce, kDerivatives>(mine == next, shifted(whole, fetch), whole, fetch, sums);
        if (mine == next) mine = kDone;
      }
      const auto fetch = fetch_from(table.axes[stack_walk.ray.axis].stacks[0]);
      if (!is_fine)
        march_ends<kDerivatives>(stack_walk.ray, shifted(stack_walk.walk, fetch), whole, fetch, sums);
      mine = is_fine && stack_walk.walk.first <= stack_walk.walk.last ? stack_walk.ray.axis : kDone;
      for (int next = warp_min(mine); next < kDone; next = warp_min(mine)) {
        const auto planes = fetch_from(table.axes[next].stacks[0]);
        // The lanes keep to one plane at a time. Beyond its own range a ray finds only zeros.
        Walk<float> walk = shifted(stack_walk.walk, planes);
        walk.first = warp_min(mine == next ? walk.first : 1 << 30);
        walk.last = warp_max(mine == next ? walk.last : -1);
        if (mine != next) continue;
        march_finely<kDerivatives>(stack_walk.ray, walk, stack_walk.steps, planes, sums);
        mine = kDone;
      }
    }
    for (int c = 0; c < kChannels; ++c) {
      write_pixel<kDerivatives>(outputs, rays, {static_cast<Index>(index) * kChannels + c, column, row}, view,
                                stack_walk.ray, stack_walk.walk, sums[c], table.scales[c], table.min_value);
    }
  }
#endif
};

}  // namespace drrkit::kernels
