// One pixel's march through stacks that are textures.
#pragma once

#include "renderer/projector/texture_fetch.cuh"

namespace drrkit::kernels {

#ifdef __CUDACC_RTC__
/// All lanes of a warp call it, and those that are wanted write their pixel.
template <int kChannels, bool kDerivatives, typename Rays, typename T, typename View>
DRRKIT_SHARED void march_textures(const Rays& rays, const StackTable& table, const MarchOutputs<T>& outputs,
                                  const View& view, const int& index, int column, int row,
                                  bool is_wanted = true) {
  const StackWalk stack_walk(table, view.ray(column, row), field_class(view, rays, table.size),
                             view.is_valid() && is_wanted);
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
      const auto fetch = fetch_from<kDerivatives>(stack);
      march_warp<kAtOnce, kDerivatives>(mine == next, shifted(whole, fetch), whole, fetch, sums);
      if (mine == next) mine = kDone;
    }
    const auto fetch = fetch_from<kDerivatives>(table.axes[stack_walk.ray.axis].stacks[0]);
    if (!is_fine)
      march_ends<kDerivatives>(stack_walk.ray, shifted(stack_walk.walk, fetch), whole, fetch, sums);
    mine = is_fine && stack_walk.walk.first <= stack_walk.walk.last ? stack_walk.ray.axis : kDone;
    for (int next = warp_min(mine); next < kDone; next = warp_min(mine)) {
      const auto planes = fetch_from<kDerivatives>(table.axes[next].stacks[0]);
      // The lanes keep to one plane at a time. Beyond its own range a ray finds only zeros.
      Walk<float> walk = shifted(stack_walk.walk, planes);
      walk.first = warp_min(mine == next ? walk.first : 1 << 30);
      walk.last = warp_max(mine == next ? walk.last : -1);
      if (mine != next) continue;
      march_finely<kDerivatives>(stack_walk.ray, walk, stack_walk.steps, planes, sums);
      mine = kDone;
    }
  }
  for (int c = 0; c < kChannels && is_wanted; ++c) {
    write_pixel<kDerivatives>(outputs, rays, {static_cast<Index>(index) * kChannels + c, column, row}, view,
                              stack_walk.ray, stack_walk.walk, sums[c], table.scales[c], table.min_value);
  }
}
#endif

}  // namespace drrkit::kernels
