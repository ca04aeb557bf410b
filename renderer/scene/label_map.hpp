#pragma once

#include <optional>
#include <span>
#include <vector>

#include "renderer/device/queue.hpp"
#include "renderer/scene/label_map.cuh"
#include "renderer/scene/region.hpp"

namespace drrkit {

/// Structures that do not overlap, in one map. A march through it gives all their lengths, where their own
/// volumes would take a march each.
class LabelMap {
 public:
  /// A region that is not empty, and the first of its two channels among a call's paths.
  struct Member {
    Region region;
    int first_channel;
  };

  /// Takes those that overlap no smaller one. Nothing if they are under `fewest`, or need over `most_bytes`.
  static std::optional<LabelMap> of(const Queue& queue, std::span<const Member> members, std::size_t fewest,
                                    std::size_t most_bytes);

  bool has(int first_channel) const { return std::ranges::count(first_channels_, first_channel) > 0; }
  const Grid& grid() const { return grid_; }
  std::size_t bytes() const { return bytes_of(grid_); }

  /// `rays` go through `grid()`. A length that is over `enough` mm may come out as any other over that.
  template <typename T>
  void march(const Queue& queue, const kernels::PinholeRays<T>& rays, T enough, T* paths) const {
    const auto count = static_cast<int>(first_channels_.size());
    const kernels::MarchLabels<T> task{rays, map_, first_channels_on_device_.get(), count, enough, paths};
    constexpr int kFewRays = 1 << 17;  // a GPU has more threads than these
    if (!queue.on_gpu() || rays.pixels() * rays.count > kFewRays) return queue.for_pixels(task, rays);
    const kernels::MarchLabelsInParts<T> in_parts{task};
    queue.for_thread_blocks_on_gpu(in_parts, in_parts.blocks());
  }

 private:
  LabelMap(const Queue& queue, const Grid& grid, std::span<const unsigned char> labels,
           std::vector<int> first_channels);
  static std::size_t bytes_of(const Grid& grid);

  Grid grid_;
  std::vector<int> first_channels_;
  Buffer<int> first_channels_on_device_;
  Buffer<unsigned char> memory_;
  kernels::LabelVoxels map_;
};

}  // namespace drrkit
