// The driver passes pageable memory through a pinned buffer on one thread, at a fraction of what the bus can
// carry. So a large copy goes through a buffer of our own, on several.
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>

#include "renderer/device/queue.hpp"
#include "support/parallel.hpp"

namespace drrkit::cuda {
namespace {

constexpr std::size_t kSlotBytes = std::size_t{2} << 20;
constexpr std::size_t kSlots = 8;
constexpr std::size_t kStagingBytes = kSlots * kSlotBytes;

/// Pinning takes longer than a copy does, so the buffer is kept. It is our memory rather than the driver's,
/// which would free it with the context that asked for it. Null if the system will not pin it.
std::byte* pinned_staging() {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static void* const memory = [] {
    void* mapped = mmap(nullptr, kStagingBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED) return static_cast<void*>(nullptr);
    madvise(mapped, kStagingBytes, MADV_HUGEPAGE);
    madvise(mapped, kStagingBytes, MADV_DONTFORK);
    return mapped;
  }();
  const bool is_ready =
      memory != nullptr &&
      (is_pinned(memory) ||
       driver().MemHostRegister(memory, kStagingBytes, CU_MEMHOSTREGISTER_PORTABLE) == CUDA_SUCCESS);
  return is_ready ? static_cast<std::byte*>(memory) : nullptr;
}

void enqueue(void* to, const void* from_host, std::size_t bytes, CUstream stream) {
  check(driver().MemcpyHtoDAsync(reinterpret_cast<CUdeviceptr>(to), from_host, bytes, stream),
        "copy to the GPU");
}

/// A large copy returns when the stream has passed it.
void upload(void* to, const void* from_host, std::size_t bytes, CUstream stream) {
  // The per-thread stream would be another one on each of the threads.
  if (bytes < kStagingBytes || stream == CU_STREAM_PER_THREAD) return enqueue(to, from_host, bytes, stream);
  std::byte* staging = pinned_staging();
  if (staging == nullptr) return enqueue(to, from_host, bytes, stream);

  CUcontext context = nullptr;
  check(driver().CtxGetCurrent(&context), "read the current context");
  std::atomic<std::size_t> next = 0;
  parallel_for(kSlots, [&](std::size_t) {
    if (kSlotBytes * next >= bytes) return;
    // The threads of all copies take the slots in turn.
    static std::atomic<std::size_t> turn = 0;
    static std::mutex slot_mutexes[kSlots];
    const std::size_t slot = turn++ % kSlots;
    const std::lock_guard lock(slot_mutexes[slot]);
    const ContextGuard guard(context);
    const CaptureExemption exemption;
    std::byte* held = staging + slot * kSlotBytes;
    for (std::size_t at = kSlotBytes * next++; at < bytes; at = kSlotBytes * next++) {
      const std::size_t size = std::min(kSlotBytes, bytes - at);
      std::memcpy(held, static_cast<const std::byte*>(from_host) + at, size);
      enqueue(static_cast<std::byte*>(to) + at, held, size, stream);
      check(driver().StreamSynchronize(stream), "copy to the GPU");
    }
  });
}

}  // namespace
}  // namespace drrkit::cuda

void drrkit::Queue::copy_in(void* to, const void* from_host, std::size_t bytes) const {
  if (bytes == 0) return;
  if (!on_gpu()) return static_cast<void>(std::memcpy(to, from_host, bytes));
  cuda::upload(to, from_host, bytes, stream_);
}
