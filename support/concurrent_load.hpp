// What threads with a ConcurrentLoad share: the cores, and volumes' memory. The system takes longer to map
// and clear a volume's pages than a reader takes to fill them.
#pragma once

#include <cstddef>
#include <vector>

namespace drrkit {

/// The threads among which this one shares the cores, itself included.
std::size_t concurrent_load_count();

/// A vector with capacity for `count` values, in large pages. It may hold any values of an earlier volume, so
/// clear or assign it, or resize it and then write them all.
std::vector<float> room_for_voxels(std::size_t count);

/// Frees the memory, or under a ConcurrentLoad keeps it for room_for_voxels.
void release_voxels(std::vector<float> voxels) noexcept;

}  // namespace drrkit
