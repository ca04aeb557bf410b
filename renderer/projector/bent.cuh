// Images of a deformed volume, and their gradient by the field.
//
// The tasks take any `Source` of planes, which has `Real`, `kChannels`, `swaps`, `scale(channel)` and
// `with_planes(ray, channel, body)`. That calls `body` with the sampler of the channels from `channel` on. It
// may do so several times, with a second argument that says whether the sampler is this ray's.
#pragma once

#include "renderer/projector/bent_ray.cuh"
#include "renderer/projector/texture_fetch.cuh"

namespace drrkit::kernels {

/// A float32 copy.
template <typename T>
struct VoxelSource {
  using Real = T;
  static constexpr int kChannels = 1, swaps = 0;
  VolumeBatch<const float> volumes;

  DRRKIT_SHARED float scale(int) const { return 1; }
  template <typename Body>
  DRRKIT_SHARED void with_planes(const AxisRay<T>& ray, int channel, const Body& body) const {
    body(Planes<const float>(volumes.at(0, channel), ray));
  }
};

/// The first stack of each axis, which has every plane.
template <int kCount, bool kGathers>
struct TextureSource {
  using Real = float;
  static constexpr int kChannels = kCount;
  unsigned long long textures[3];
  int swaps;
  float scales[kMaxChannels];

#ifdef __CUDACC_RTC__
  DRRKIT_SHARED float scale(int channel) const {
    return scales[channel];
  }
  template <typename Fetch, typename Body>
  static DRRKIT_SHARED void with_fetch(const Fetch& fetch, bool is_own, const Body& body) {
    body([&](int plane, float u, float v, Sample<float>(&out)[kCount],
             bool wanted) { fetch(plane, u + Fetch::kShift, v + Fetch::kShift, out, wanted); },
         is_own);
  }
  template <typename Body>
  DRRKIT_SHARED void with_planes(const AxisRay<float>& ray, int, const Body& body) const {
    // A texture that differs between lanes would cost a loop around every fetch.
    int mine = ray.axis;
    for (int axis = warp_min(mine); axis < 3; axis = warp_min(mine)) {
      if constexpr (kGathers) {
        with_fetch(GatheredFetch{textures[axis]}, mine == axis, body);
      } else {
        with_fetch(FilteredFetch{textures[axis]}, mine == axis, body);
      }
      if (mine == axis) mine = 3;
    }
  }
#endif
};

/// What both tasks take. They are for each (column, row, view * groups + group), in a for_cells_in_warps
/// launch. A group is as many channels as the source gives at once.
template <typename Rays, typename T, typename Source>
struct BentImages {
  Rays rays;
  Bending<T> bending;
  Source source;
  int groups;
};

template <typename Rays, typename T, typename Source, bool kDerivatives>
struct ProjectBent {
  DRRKIT_TASK(Rays::kHeader);
  static constexpr int kMaxThreads = 128, kMinBlocks = sizeof(typename Source::Real) == 4 ? 4 : 0;

  BentImages<Rays, T, Source> images;
  MarchOutputs<T> outputs;

  DRRKIT_SHARED void operator()(int column, int row, int image) const {
    using R = typename Source::Real;
    constexpr int kChannels = Source::kChannels;
    const auto& [rays, bending, source, groups] = images;
    const int index = image / groups, channel = image % groups * kChannels;
    const auto view = load_view<R>(rays, index);
    const AxisRay<R> ray = along_main_axis(view.ray(column, row), source.swaps);
    const BentRay<R, T> bent(bending, index, ray, field_class(view, rays, bending.size));
    RaySums<R> sums[kChannels];
    source.with_planes(ray, channel,
                       MarchBent<kDerivatives, BentRay<R, T>, decltype(sums)>{bent, sums, view.is_valid()});
    for (int c = 0; c < kChannels; ++c) {
      write_pixel<kDerivatives>(outputs, rays, {static_cast<Index>(image) * kChannels + c, column, row}, view,
                                ray, Walk<R>{0, 0, 0, 0, 0, 0, 0, 1, false}, sums[c],
                                static_cast<R>(bent.is_valid() ? source.scale(channel + c) : not_a_number()),
                                static_cast<R>(not_a_number()));
    }
  }
};

/// For each (column, row, view): a bound on all that its ray adds to one of the field's sums.
template <typename Rays, typename T>
struct BoundBentGradient {
  DRRKIT_TASK(Rays::kHeader);
  /// For the slope of a determinant, which has no bound of its own: a stretch of eight along two axes.
  static constexpr float kMostCofactor = 64;

  Rays rays;
  Bending<T> bending;
  ImageGradient<T> by_images;
  int channels;
  float peaks[kMaxChannels];  ///< each channel's largest magnitude
  FixedPointScale scale;

  DRRKIT_SHARED void operator()(int column, int row, int index) const {
    const auto total = [](const Mat3<T>& m) {
      return dot(absolute(m.x) + absolute(m.y) + absolute(m.z), Vec3<T>{1, 1, 1});
    };
    const auto view = load_view<T>(rays, index);
    const Mat3<T> index_from_world = bending.world_from_index.linear.inverse();
    T slope = 2 * total(index_from_world) + 0 * bending.fields.reach(index, index_from_world).x;
    if (bending.by_compression)
      slope =
          kMostCofactor * (slope + total(bending.fields.template of_view<T>(index).field_from_world.linear));
    T weight = view.is_valid() ? 0 : not_a_number();
    for (int c = 0; c < channels; ++c) weight += abs(by_images.at(index, c, row, column)) * peaks[c];
    scale.measure(static_cast<double>(weight) * slope * view.ray(column, row).length);
  }
};

template <typename Rays, typename T, typename Source>
struct BentBackward {
  DRRKIT_TASK(Rays::kHeader);
  static constexpr int kMaxThreads = 128, kMinBlocks = sizeof(typename Source::Real) == 4 ? 4 : 0;

  BentImages<Rays, T, Source> images;
  ImageGradient<T> by_images;
  NodeSums sums;

  DRRKIT_SHARED void operator()(int column, int row, int image) const {
    using R = typename Source::Real;
    constexpr int kChannels = Source::kChannels;
    const auto& [rays, bending, source, groups] = images;
    const int index = image / groups, channel = image % groups * kChannels;
    const auto view = load_view<R>(rays, index);
    const AxisRay<R> ray = along_main_axis(view.ray(column, row), source.swaps);
    const BentRay<R, T> bent(bending, index, ray, field_class(view, rays, bending.size));
    R weights[kChannels] = {};
    for (int c = 0; c < kChannels && view.is_valid() && is_own_pixel(column, row); ++c)
      weights[c] = static_cast<R>(by_images.at(index, channel + c, row, column)) * ray.step *
                   source.scale(channel + c);
    WarpGradient<R> gradient(sums, bending.fields, index);
    source.with_planes(ray, channel,
                       MarchBentBackward<R, T, kChannels, WarpGradient<R>>{bent, weights, gradient});
  }
};

}  // namespace drrkit::kernels
