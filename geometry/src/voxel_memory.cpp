#include "geometry/common/voxel_memory.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>

namespace drrkit {
namespace {

/// The allocator serves smaller arrays well enough.
constexpr std::size_t kFewestLargeValues = 1 << 20;
/// A CT, its label map and two structures.
constexpr std::size_t kSparesForEachTask = 4;

struct SpareVoxels {
  std::mutex mutex;
  std::size_t tasks = 0;
  /// One slot for each array that may be kept. The empty ones have no capacity.
  std::vector<std::vector<float>> slots;
};

SpareVoxels& spare_voxels() {
  static SpareVoxels* spares = [] {
    // A forked child has none of the threads that may hold the lock, and so starts anew.
    pthread_atfork(nullptr, nullptr, [] { spares = new SpareVoxels; });
    return new SpareVoxels;
  }();
  return *spares;
}

/// The smallest that fits, unless half of it would be wasted.
std::vector<float> take_spare(std::size_t count) {
  SpareVoxels& spares = spare_voxels();
  const std::lock_guard lock(spares.mutex);
  const auto excess = [&](const std::vector<float>& slot) {
    return slot.capacity() < count ? SIZE_MAX : slot.capacity() - count;
  };
  const auto best = std::ranges::min_element(spares.slots, {}, excess);
  return best != spares.slots.end() && excess(*best) < count ? std::exchange(*best, {})
                                                             : std::vector<float>();
}

}  // namespace

std::vector<float> room_for_voxels(std::size_t count) {
  const bool is_large = count >= kFewestLargeValues;
  std::vector<float> values = is_large ? take_spare(count) : std::vector<float>();
  if (values.capacity() >= count) return values;
  values.reserve(count);
  if (is_large) {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::uintptr_t start = (reinterpret_cast<std::uintptr_t>(values.data()) / page + 1) * page;
    madvise(reinterpret_cast<void*>(start), count * sizeof(float) - page, MADV_HUGEPAGE);
  }
  return values;
}

void release_voxels(std::vector<float> voxels) noexcept {
  if (voxels.capacity() < kFewestLargeValues) return;
  SpareVoxels& spares = spare_voxels();
  const std::lock_guard lock(spares.mutex);
  const auto smallest = std::ranges::min_element(spares.slots, {}, &std::vector<float>::capacity);
  if (smallest != spares.slots.end()) smallest->swap(voxels);
}

VoxelRecycling::VoxelRecycling() {
  SpareVoxels& spares = spare_voxels();
  const std::lock_guard lock(spares.mutex);
  spares.slots.resize(std::max(spares.slots.size(), (spares.tasks + 1) * kSparesForEachTask));
  ++spares.tasks;
}

VoxelRecycling::~VoxelRecycling() {
  std::vector<std::vector<float>> freed;  // after the lock is released
  SpareVoxels& spares = spare_voxels();
  const std::lock_guard lock(spares.mutex);
  if (--spares.tasks == 0) freed.swap(spares.slots);
}

}  // namespace drrkit
