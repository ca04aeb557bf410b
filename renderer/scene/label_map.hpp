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
    int block;
  };

  /// Takes those that overlap no smaller one. Nothing if they are under `fewest`, or need over `most_bytes`.
  static std::optional<LabelMap> of(const Queue& queue, std::span<const Member> members, std::size_t fewest,
                                    std::size_t most_bytes);

  bool has(int block) const { return std::ranges::count(blocks_, block) > 0; }
  const Grid& grid() const { return grid_; }
  std::size_t bytes() const { return bytes_of(grid_); }

  /// `rays` go through `grid()`.
  template <typename T>
  void march(const Queue& queue, const kernels::PinholeRays<T>& rays, T* paths) const {
    const auto launch = [&](int parts) {
      queue.for_cells(kernels::MarchLabels<T>{rays, map_, blocks_on_device_.get(),
                                              static_cast<int>(blocks_.size()), paths, parts},
                      rays.width, rays.height, kernels::Index{rays.count} * std::max(parts, 1));
    };
    // With too few rays to fill a GPU, each would wait for its own reads.
    const bool splits = queue.on_gpu() && rays.pixels() * rays.count <= 1 << 17;
    if (splits) launch(0);
    launch(splits ? 4 : 1);
  }

 private:
  LabelMap(const Queue& queue, const Grid& grid, std::span<const unsigned char> labels,
           std::vector<int> blocks);
  static std::size_t bytes_of(const Grid& grid);

  Grid grid_;
  std::vector<int> blocks_;
  Buffer<int> blocks_on_device_;
  Buffer<unsigned char> memory_;
  kernels::LabelVoxels map_;
};

}  // namespace drrkit
