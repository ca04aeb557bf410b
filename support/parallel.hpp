#pragma once

#include <atomic>
#include <cstddef>
#include <functional>

#include "drrkit/api.hpp"

namespace drrkit {

/// DRRKIT_THREADS if it is set, else the number of cores that this process may run on.
int thread_count();

/// Calls `body(i)` once for each i in [0, count), on all cores, and rethrows the first exception.
/// The threads last for this call only. A pool would not survive a fork, which data loaders do.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

/// Marks this thread as one of several that work side by side. Each one's parallel_for then takes only its
/// share of the cores.
class DRRKIT_API SharedCores {
 public:
  SharedCores() {
    is_sharing_ = true;
    ++threads_;
  }
  SharedCores(const SharedCores&) = delete;
  SharedCores& operator=(const SharedCores&) = delete;
  ~SharedCores() {
    is_sharing_ = false;
    --threads_;
  }

  /// The threads among which this one shares the cores, itself included.
  static int sharers() { return is_sharing_ ? threads_.load() : 1; }

 private:
  // They are exported, so all of drrkit's libraries see the same.
  static inline thread_local bool is_sharing_ = false;
  static inline std::atomic<int> threads_ = 0;
};

}  // namespace drrkit
