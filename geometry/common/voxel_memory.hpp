// Host memory for volumes. The system takes longer to map and clear its pages than a reader takes to fill
// them.
#pragma once

#include <cstddef>
#include <vector>

#include "drrkit/api.hpp"

namespace drrkit {

/// A vector with capacity for `count` values, in large pages. It may hold any values of an earlier volume, so
/// clear or assign it, or resize it and then write them all.
DRRKIT_API std::vector<float> room_for_voxels(std::size_t count);

/// Frees the memory, or keeps it for room_for_voxels while a VoxelRecycling lives.
DRRKIT_API void release_voxels(std::vector<float> voxels) noexcept;

/// Marks a task that loads a volume and then drops it. While such tasks overlap, the later ones use the
/// earlier ones' memory. When the last ends, all of it is freed.
class DRRKIT_API VoxelRecycling {
 public:
  VoxelRecycling();
  VoxelRecycling(const VoxelRecycling&) = delete;
  VoxelRecycling& operator=(const VoxelRecycling&) = delete;
  ~VoxelRecycling();
};

}  // namespace drrkit
