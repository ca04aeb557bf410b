// The march through a volume that keeps only its slices, which is the smallest that it can be.
#pragma once

#include "renderer/projector/texture_fetch.cuh"

namespace drrkit::kernels {

/// Samples the planes across any axis from the stack across the last, by blending two of its layers.
template <typename Fetch>
struct SliceSampler {
  Fetch fetch;
  int axis, slices;

  template <int kChannels>
  DRRKIT_SHARED void operator()(int plane, float u, float v, Sample<float> (&out)[kChannels],
                                bool wanted = true) const {
    const auto place = static_cast<float>(plane);
    const float i = (axis == 0 ? place : u) + Fetch::kShift;
    const float j = (axis == 0 ? u : axis == 1 ? place : v) + Fetch::kShift;
    // With a slice of zeros at each end, beyond which there is no slope.
    const Cell<float> k((axis == 2 ? place : v) + 1, slices + 2);
    Sample<float> near[kChannels], far[kChannels];
    fetch(k.index - 1, i, j, near, wanted && k.index >= 1 && k.index <= slices);
    fetch(k.index, i, j, far, wanted && k.index >= 0 && k.index < slices && axis != 2);
    for (int c = 0; c < kChannels; ++c) {
      const float by_k = far[c].value - near[c].value;
      const float near_slope = axis == 0 ? near[c].by_v : near[c].by_u;
      const float far_slope = axis == 0 ? far[c].by_v : far[c].by_u;
      out[c] = {mad(k.fraction, by_k, near[c].value), mad(k.fraction, far_slope - near_slope, near_slope),
                axis == 2 ? near[c].by_v : by_k};
    }
  }

  template <int kChannels>
  DRRKIT_SHARED void in_interior(int plane, float u, float v, Sample<float> (&out)[kChannels]) const {
    (*this)(plane, u, v, out);
  }
};

/// For each (column, row, view), on a GPU.
template <typename Rays, typename T, int kChannels, bool kDerivatives>
struct ProjectSlices {
  DRRKIT_TASK(Rays::kHeader);
  static constexpr int kMaxThreads = 128;
  static constexpr int kMinBlocks = kDerivatives ? 0 : 4;  // so that one view of 256x256 runs at once

  Rays rays;
  StackTable table;
  MarchOutputs<T> outputs;

#ifdef __CUDACC_RTC__
  DRRKIT_SHARED void operator()(int column, int row, int index) const {
    const auto& view = load_block_view<float>(rays, index);
    const StackWalk own(table, view.ray(column, row), field_class(view, rays, table.size), view.is_valid());
    const auto fetch = fetch_from<kDerivatives>(table.axes[2].stacks[0]);
    const SliceSampler<decltype(fetch)> sample{fetch, own.ray.axis, table.size.z};
    const Walk<float> whole = whole_planes(own.ray, own.walk);
    RaySums<float> sums[kChannels];
    if (view.is_valid()) {
      constexpr int kAtOnce = kDerivatives ? 2 : 16;
      march_warp<kAtOnce, kDerivatives>(own.steps == 1 && whole.first <= whole.last, whole, whole, sample,
                                        sums);
      own.steps == 1 ? march_ends<kDerivatives>(own.ray, own.walk, whole, sample, sums)
                     : march_finely<kDerivatives>(own.ray, own.walk, own.steps, sample, sums);
    }
    for (int c = 0; c < kChannels; ++c) {
      write_pixel<kDerivatives>(outputs, rays, {static_cast<Index>(index) * kChannels + c, column, row}, view,
                                own.ray, own.walk, sums[c], table.scales[c], table.min_value);
    }
  }
#endif
};

}  // namespace drrkit::kernels
