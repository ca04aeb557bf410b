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
    // Between the slices k.index - 1 and k.index. Beyond the ends are zeros, which have no slope.
    const InnerCell<float> k(clamp((axis == 2 ? place : v) + 1, -1.0F, static_cast<float>(slices + 1)));
    // A ray across the slices needs only the one that it is in.
    const unsigned end = !wanted ? 0 : axis == 2 ? clamp(plane + 1, 0, slices) : slices;
    // A quad's fetch takes a turn for each layer that it reads. So one fetch is from the even layer and one
    // from the odd, and neighbours that are a layer apart share one of the two.
    const int even_layer = k.index & ~1, odd_layer = (k.index - 1) | 1;
    Sample<float> even[kChannels], odd[kChannels];
    fetch(even_layer, i, j, even, static_cast<unsigned>(even_layer) < end);
    fetch(odd_layer, i, j, odd, static_cast<unsigned>(odd_layer) < end);
    const bool is_odd_next = odd_layer > even_layer;
    const float odd_share = is_odd_next ? k.fraction : 1 - k.fraction;
    const auto blend = [&](float of_even, float of_odd) { return mad(odd_share, of_odd - of_even, of_even); };
    for (int c = 0; c < kChannels; ++c) {
      const float by_i = blend(even[c].by_u, odd[c].by_u), by_j = blend(even[c].by_v, odd[c].by_v);
      const float by_k = (is_odd_next ? 1 : -1) * (odd[c].value - even[c].value);
      out[c] = {blend(even[c].value, odd[c].value), axis == 0 ? by_j : by_i, axis == 2 ? by_j : by_k};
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
