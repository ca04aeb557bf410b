// Runs tasks on the CPU or on a GPU, so that their callers are written once.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "renderer/device/arrays.cuh"
#include "renderer/device/context.hpp"
#include "renderer/device/launch.cuh"
#include "renderer/device/task_kernels.hpp"
#include "support/parallel.hpp"

namespace drrkit {

/// Memory on a queue's device. Copies share it.
template <typename T>
using Buffer = std::shared_ptr<T[]>;

/// A device and a stream, for the length of one call on one thread. While it lives, its context is current.
class Queue {
 public:
  /// The caller's stream. `memory` is as for cuda::context_for.
  explicit Queue(Device device, Stream stream = nullptr, const void* memory = nullptr);
  /// A stream of its own, for calls that wait: they then hold up none of the caller's work.
  static Queue with_own_stream(Device device, CUcontext context) { return {device, context}; }
  /// The same, in the context in which a call on `stream` would run.
  static Queue with_own_stream(Device device, Stream stream);

  Device device() const { return device_; }
  bool on_gpu() const { return device_.is_cuda(); }
  Stream stream() const { return stream_; }
  CUcontext context() const { return context_; }
  /// Throws InvalidArgument unless this is the context that the data was prepared in.
  void require_context(CUcontext prepared_in) const;

  /// What can still be allocated. On the CPU that has no limit.
  std::size_t free_bytes() const;

  template <typename T>
  Buffer<T> allocate(std::size_t count) const {
    const std::shared_ptr<void> memory = allocate_bytes(count * sizeof(T));
    return {memory, static_cast<T*>(memory.get())};
  }
  template <typename T>
  Buffer<T> upload(std::span<const T> values) const {
    Buffer<T> buffer = allocate<T>(values.size());
    copy_in(buffer.get(), values.data(), values.size_bytes());
    return buffer;
  }
  /// The host's memory may be used again as soon as these return.
  void copy_in(void* to, const void* from_host, std::size_t bytes) const;
  void copy_out(void* to_host, const void* from, std::size_t bytes) const;
  /// Within the device. They only enqueue.
  void copy(void* to, const void* from, std::size_t bytes) const;
  void zero(void* memory, std::size_t bytes) const;
  void wait() const;

  /// task(item) for each item.
  template <typename Task>
  void for_items(const Task& task, kernels::Index count) const;

  /// task(x, y, z) for each cell of a width x height x depth grid.
  template <typename Task>
  void for_cells(const Task& task, int width, int height, kernels::Index depth) const;
  /// The same, with (column, row, image).
  template <typename Task>
  void for_pixels(const Task& task, const kernels::ImageBatch& size) const {
    for_cells(task, size.width, size.height, size.count);
  }
  /// The same, for a task that has no CPU side.
  template <typename Task>
  void for_cells_on_gpu(const Task& task, int width, int height, kernels::Index depth) const;

  /// The same two, for a task whose threads cooperate within a block on a GPU.
  template <typename Task>
  void for_cells_in_warps(const Task& task, int width, int height, int images) const {
    on_gpu() ? for_cells_in_warps_on_gpu(task, width, height, images)
             : for_cells(task, width, height, images);
  }
  template <typename Task>
  void for_cells_in_warps_on_gpu(const Task& task, int width, int height, int images) const;

  /// task(block, shared) for each of `count` blocks, by all of its threads.
  template <typename Task>
  void for_thread_blocks_on_gpu(const Task& task, kernels::Index count) const {
    launch<cuda::Entry::for_thread_blocks>(launch_of(count, Task::kThreads), task);
  }

  /// For each group: task.add over its items, in an order that depends on their number alone, and then
  /// task.finish. `partial` has room for partial_count doubles.
  template <typename Task>
  void sum(const Task& task, int groups, int items, double* partial) const;
  /// The same bits. Where the items are mostly one chunk, it saves a launch for one more kernel to compile.
  template <typename Task>
  void sum_few(const Task& task, int groups, int items, double* partial) const {
    if (!on_gpu() || items > kernels::kChunkItems) return sum(task, groups, items, partial);
    launch<cuda::Entry::sum_and_finish>(launch_of(groups), task, items);
  }
  template <typename Task>
  static std::size_t partial_count(int groups, int items) {
    return static_cast<std::size_t>(groups) * pieces(items, kernels::kChunkItems) * Task::kTerms;
  }

 private:
  Queue(Device device, CUcontext context);

  static kernels::Index pieces(kernels::Index count, kernels::Index size) {
    return (count + size - 1) / size;
  }
  std::shared_ptr<void> allocate_bytes(std::size_t bytes) const;
  Launch launch_of(kernels::Index blocks, unsigned threads = kernels::kBlockThreads) const;

  template <cuda::Entry kEntry, typename Task, typename... Rest>
  void launch(const Launch& shape, const Task& task, const Rest&... rest) const {
    if (shape.grid.x == 0) return;
    const void* arguments[] = {&task, &rest...};
    const std::size_t sizes[] = {sizeof task, sizeof(Rest)...};
    cuda::task_kernel<kEntry, Task, 1 + sizeof...(Rest)>->launch(shape, arguments, sizes);
  }

  Device device_;
  CUcontext context_ = nullptr;
  std::optional<cuda::ContextGuard> guard_;
  std::optional<cuda::CaptureExemption> exemption_;
  std::shared_ptr<void> own_stream_;
  Stream stream_ = nullptr;
};

/// A rectangle of one image, as one CPU thread's share of the work.
struct Tile {
  static constexpr int kWidth = 64;
  static constexpr int kHeight = 16;
  int x_begin, x_end, y_begin, y_end, z;
};
void for_tiles(int width, int height, kernels::Index depth, const std::function<void(const Tile&)>& body);

/// Queue::for_cells, for a task that has no GPU side.
template <typename Task>
void for_cells_on_cpu(const Task& task, int width, int height, kernels::Index depth) {
  for_tiles(width, height, depth, [&](const Tile& tile) {
    for (int y = tile.y_begin; y < tile.y_end; ++y) {
      for (int x = tile.x_begin; x < tile.x_end; ++x) task(x, y, tile.z);
    }
  });
}

template <typename Task>
void Queue::for_items(const Task& task, kernels::Index count) const {
  if (on_gpu())
    return launch<cuda::Entry::for_items>(launch_of(pieces(count, kernels::kBlockThreads)), task, count);
  constexpr int kShare = 1 << 14;
  parallel_for(pieces(count, kShare), [&](std::size_t piece) {
    const auto first = static_cast<kernels::Index>(piece) * kShare;
    for (kernels::Index item = first; item < std::min(count, first + kShare); ++item) task(item);
  });
}

template <typename Task>
void Queue::for_cells(const Task& task, int width, int height, kernels::Index depth) const {
  on_gpu() ? for_cells_on_gpu(task, width, height, depth) : for_cells_on_cpu(task, width, height, depth);
}

template <typename Task>
void Queue::for_cells_on_gpu(const Task& task, int width, int height, kernels::Index depth) const {
  launch<cuda::Entry::for_cells>(
      launch_of(pieces(width, kernels::kTileWidth) * pieces(height, kernels::kTileHeight) * depth), task,
      width, height);
}

template <typename Task>
void Queue::for_cells_in_warps_on_gpu(const Task& task, int width, int height, int images) const {
  // Large blocks share more of what they fetch, but only a large launch fills the card with them.
  const bool is_large = kernels::Index{width} * height * images >= 1 << 21;
  const int threads = is_large ? Task::kMaxThreads : kernels::kBlockThreads;
  if (kernels::Index{width} * height * images == 0) return;
  constexpr int kMostDeep = 65535;  // of a grid, along y and z
  const auto down = static_cast<int>(pieces(height, threads / kernels::kTileWidth));
  const auto members = static_cast<int>(pieces(images, pieces(images, kernels::kImagesAtOnce)));
  const auto sets = static_cast<int>(pieces(images, members));
  Launch shape = launch_of(pieces(width, kernels::kTileWidth), threads);
  for (int set = 0; set < sets; set += kMostDeep) {
    for (int turn = 0; turn < down * members; turn += kMostDeep) {
      shape.grid.y = std::min(kMostDeep, down * members - turn);
      shape.grid.z = std::min(kMostDeep, sets - set);
      launch<cuda::Entry::for_cells_in_warps>(shape, task,
                                              kernels::BlockOrder{width, height, images, members, set, turn});
    }
  }
}

template <typename Task>
void Queue::sum(const Task& task, int groups, int items, double* partial) const {
  const auto chunks = static_cast<int>(pieces(items, kernels::kChunkItems));
  if (on_gpu()) {
    launch<cuda::Entry::sum_chunks>(launch_of(static_cast<kernels::Index>(groups) * chunks), task, items,
                                    chunks, partial);
    launch<cuda::Entry::finish_sums>(launch_of(groups), task, chunks, partial);
    return;
  }
  parallel_for(static_cast<std::size_t>(groups) * chunks, [&](std::size_t piece) {
    const int first = static_cast<int>(piece % chunks) * kernels::kChunkItems;
    typename Task::Real sums[Task::kTerms] = {};
    task.add(static_cast<int>(piece / chunks), first, std::min(items, first + kernels::kChunkItems), 1, sums);
    std::copy_n(sums, Task::kTerms, partial + piece * Task::kTerms);
  });
  for (int group = 0; group < groups; ++group) {
    double sums[Task::kTerms] = {};
    for (int chunk = 0; chunk < chunks; ++chunk) {
      for (double& sum : sums) sum += *partial++;
    }
    task.finish(group, sums);
  }
}

}  // namespace drrkit
