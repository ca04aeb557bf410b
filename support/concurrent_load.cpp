#include "support/concurrent_load.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <utility>

#include "drrkit/concurrent_load.hpp"

namespace drrkit {

struct ConcurrentLoads {
  /// A CT, its label map and two structures.
  static constexpr std::size_t kSparesForEach = 4;
  /// The allocator serves arrays of fewer values well enough.
  static constexpr std::size_t kLarge = 1 << 20;

  std::mutex mutex;
  std::size_t count = 0;
  /// One for each array that may be kept. Those that are free have no capacity.
  std::vector<std::vector<float>> spares;

  /// Null unless this thread is one of them.
  static ConcurrentLoads* current() { return ConcurrentLoad::current_; }

  /// The smallest that fits, unless half of it would be wasted.
  std::vector<float> take_spare(std::size_t values) {
    const std::lock_guard lock(mutex);
    const auto excess = [&](const std::vector<float>& spare) {
      return spare.capacity() < values ? SIZE_MAX : spare.capacity() - values;
    };
    std::vector<float>& best = *std::ranges::min_element(spares, {}, excess);
    return excess(best) < values ? std::exchange(best, {}) : std::vector<float>();
  }
};

ConcurrentLoad::ConcurrentLoad() {
  static ConcurrentLoads* loads = [] {
    // A forked child has none of the threads that are counted, or that hold the lock.
    pthread_atfork(nullptr, nullptr, [] { loads = new ConcurrentLoads; });
    return new ConcurrentLoads;
  }();
  const std::lock_guard lock(loads->mutex);
  loads->spares.resize(std::max(loads->spares.size(), (loads->count + 1) * ConcurrentLoads::kSparesForEach));
  ++loads->count;
  current_ = loads;
}

ConcurrentLoad::~ConcurrentLoad() {
  std::vector<std::vector<float>> freed;  // after the lock is released
  ConcurrentLoads& loads = *std::exchange(current_, outer_);
  const std::lock_guard lock(loads.mutex);
  if (--loads.count == 0) freed.swap(loads.spares);
}

std::size_t concurrent_load_count() {
  ConcurrentLoads* loads = ConcurrentLoads::current();
  if (loads == nullptr) return 1;
  const std::lock_guard lock(loads->mutex);
  return loads->count;
}

std::vector<float> room_for_voxels(std::size_t count) {
  const bool is_large = count >= ConcurrentLoads::kLarge;
  ConcurrentLoads* loads = ConcurrentLoads::current();
  std::vector<float> values = is_large && loads != nullptr ? loads->take_spare(count) : std::vector<float>();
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
  ConcurrentLoads* loads = ConcurrentLoads::current();
  if (loads == nullptr || voxels.capacity() < ConcurrentLoads::kLarge) return;
  const std::lock_guard lock(loads->mutex);
  std::ranges::min_element(loads->spares, {}, &std::vector<float>::capacity)->swap(voxels);
}

}  // namespace drrkit
