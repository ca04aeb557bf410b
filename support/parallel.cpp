#include "support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdlib>
#include <exception>
#include <string_view>
#include <system_error>
#include <thread>
#include <vector>

#include "drrkit/error.hpp"
#include "drrkit/interrupt.hpp"
#include "support/concurrent_load.hpp"
#include "support/message.hpp"

namespace drrkit {

int thread_count() {
  if (const char* setting = std::getenv("DRRKIT_THREADS"); setting != nullptr && *setting != '\0') {
    const std::string_view text = setting;
    int count = 0;
    if (std::from_chars(text.begin(), text.end(), count).ptr != text.end() || count < 1) {
      throw InvalidArgument(message("DRRKIT_THREADS is '", text, "'; it must be a positive whole number"));
    }
    return count;
  }
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) {
  std::atomic<std::size_t> next = 0;
  std::atomic_flag failed;
  std::exception_ptr failure;
  const auto work = [&] {
    try {
      for (std::size_t i = next++; i < count && !failed.test(); i = next++) {
        InterruptCheck::poll();
        body(i);
      }
    } catch (...) {
      if (!failed.test_and_set()) failure = std::current_exception();
    }
  };
  {
    const std::size_t threads = std::min<std::size_t>(thread_count() / concurrent_load_count(), count);
    std::vector<std::jthread> helpers;
    try {
      for (std::size_t i = 1; i < threads; ++i) {
        helpers.emplace_back([&] {
          const InterruptCheck check([&] { return failed.test(); });
          work();
        });
      }
    } catch (const std::system_error&) {
      // The process is at its limit of threads: those that did start share the work.
    }
    work();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace drrkit
