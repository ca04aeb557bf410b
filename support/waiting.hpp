// Waits for other threads that an InterruptCheck can cut short.
#pragma once

#include <chrono>
#include <future>

#include "drrkit/interrupt.hpp"

namespace drrkit {

template <typename Future>
void wait_interruptibly(const Future& future) {
  while (future.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) InterruptCheck::poll();
}

}  // namespace drrkit
