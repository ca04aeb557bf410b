#pragma once

#include <cstddef>
#include <functional>

namespace drrkit {

/// DRRKIT_THREADS if it is set, else the number of cores that this process may run on.
int thread_count();

/// Calls `body(i)` once for each i in [0, count), on all cores or a ConcurrentLoad's share of them, and
/// rethrows the first exception. The threads last for this call only. A pool would not survive a fork, which
/// data loaders do.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body);

}  // namespace drrkit
