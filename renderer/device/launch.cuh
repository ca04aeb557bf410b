// The GPU's entry points. A task is a plain struct of arguments whose members do one item's work; Queue
// runs the same task in loops on the CPU.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

constexpr int kBlockThreads = 128;
constexpr int kTileWidth = 16;
constexpr int kTileHeight = 8;
constexpr int kImagesAtOnce = 8;
/// The items that one block, or one CPU thread, adds up. Fixed, so that the order of a sum is too.
constexpr int kChunkItems = 2048;

/// The blocks of a for_cells_in_warps launch: across an image along x, a set's turns along y, and the sets
/// along z.
struct BlockOrder {
  int width, height, images;
  int members;  ///< the images of a set, which take turns by rows of blocks
  int first_set, first_turn;
};

#ifdef __CUDACC_RTC__
#if __CUDA_ARCH__ >= 700
#define DRRKIT_TASK_PARAMETER const __grid_constant__ Task
#else
#define DRRKIT_TASK_PARAMETER const Task
#endif

template <typename Task>
__global__ void __launch_bounds__(kBlockThreads) for_items(DRRKIT_TASK_PARAMETER task, Index count) {
  const Index item = static_cast<Index>(blockIdx.x) * kBlockThreads + threadIdx.x;
  if (item < count) task(item);
}

/// A thread's place in its block, which is kTileWidth across. A warp covers 8x4 cells, in the 2x2 quads that
/// the texture unit serves together.
DRRKIT_SHARED unsigned column_in_block() {
  return (threadIdx.x & 1) | ((threadIdx.x >> 1) & 6) | ((threadIdx.x >> 2) & 8);
}
DRRKIT_SHARED unsigned row_in_block() {
  return ((threadIdx.x >> 1) & 1) | ((threadIdx.x >> 3) & 2) | ((threadIdx.x >> 4) & ~3U);
}

template <typename Task>
__global__ void __launch_bounds__(kBlockThreads)
    for_cells(DRRKIT_TASK_PARAMETER task, int width, int height) {
  const unsigned across = (width + kTileWidth - 1) / kTileWidth;
  const unsigned down = (height + kTileHeight - 1) / kTileHeight;
  const int x = blockIdx.x % across * kTileWidth + column_in_block();
  const int y = blockIdx.x / across % down * kTileHeight + row_in_block();
  if (x < width && y < height) task(x, y, static_cast<int>(blockIdx.x / across / down));
}

/// For threads that work together, so that those beyond the edge repeat the edge's work. Images take turns by
/// rows of blocks, up to kImagesAtOnce at a time: they then tend to read the same part of their input at the
/// same time, which the cache rewards. A task's kMinBlocks, unless it is 0, limits its registers so that a
/// multiprocessor holds that many of its largest blocks.
template <typename Task>
__global__ void __launch_bounds__(Task::kMaxThreads, Task::kMinBlocks)
    for_cells_in_warps(DRRKIT_TASK_PARAMETER task, BlockOrder order) {
  const unsigned turn = order.first_turn + blockIdx.y, members = order.members;
  const int image = (order.first_set + blockIdx.z) * members + turn % members;
  if (image >= order.images) return;
  const int x = blockIdx.x * kTileWidth + column_in_block();
  const int y = turn / members * (blockDim.x / kTileWidth) + row_in_block();
  task(smaller(x, order.width - 1), smaller(y, order.height - 1), image);
}

/// For a task that directs its own block's threads, and gives them its type Shared.
template <typename Task>
__global__ void __launch_bounds__(Task::kThreads, Task::kMinBlocks)
    for_thread_blocks(DRRKIT_TASK_PARAMETER task) {
  __shared__ typename Task::Shared shared;
  task(static_cast<int>(blockIdx.x), shared);
}

template <typename T>
__device__ T warp_sum(T value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(~0U, value, offset);
  return value;
}

/// A block adds up one chunk of a group.
template <typename Task>
__device__ void sum_chunk(const Task& task, int group, int first, int items, double* totals) {
  __shared__ double warps[kBlockThreads / 32][Task::kTerms];
  typename Task::Real sums[Task::kTerms] = {};
  task.add(group, first + threadIdx.x, smaller(items, first + kChunkItems), kBlockThreads, sums);
#pragma unroll
  for (int term = 0; term < Task::kTerms; ++term) {
    const double sum = warp_sum(sums[term]);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32][term] = sum;
  }
  __syncthreads();
  for (int term = threadIdx.x; term < Task::kTerms; term += kBlockThreads) {
    double sum = 0;
    for (const auto& warp : warps) sum += warp[term];
    totals[term] = sum;
  }
}

/// One block for each chunk of each group.
template <typename Task>
__global__ void __launch_bounds__(kBlockThreads)
    sum_chunks(DRRKIT_TASK_PARAMETER task, int items, int chunks, double* partial) {
  sum_chunk(task, blockIdx.x / chunks, blockIdx.x % chunks * kChunkItems, items,
            partial + static_cast<Index>(blockIdx.x) * Task::kTerms);
}

/// sum_chunks and finish_sums in one, for groups of one chunk.
template <typename Task>
__global__ void __launch_bounds__(kBlockThreads) sum_and_finish(DRRKIT_TASK_PARAMETER task, int items) {
  __shared__ double sums[Task::kTerms];
  sum_chunk(task, blockIdx.x, 0, items, sums);
  __syncthreads();
  if (threadIdx.x == 0) task.finish(blockIdx.x, sums);
}

/// One block for each group.
template <typename Task>
__global__ void __launch_bounds__(kBlockThreads)
    finish_sums(DRRKIT_TASK_PARAMETER task, int chunks, const double* partial) {
  __shared__ double sums[Task::kTerms];
  partial += static_cast<Index>(blockIdx.x) * chunks * Task::kTerms;
  for (int term = threadIdx.x / 32; term < Task::kTerms; term += kBlockThreads / 32) {
    double sum = 0;
    for (int chunk = threadIdx.x % 32; chunk < chunks; chunk += 32)
      sum += partial[chunk * Task::kTerms + term];
    sum = warp_sum(sum);
    if (threadIdx.x % 32 == 0) sums[term] = sum;
  }
  __syncthreads();
  if (threadIdx.x == 0) task.finish(blockIdx.x, sums);
}

/// Whether a thread of for_cells_in_warps is not one of those that repeat the edge's work.
DRRKIT_SHARED bool is_own_pixel(int x, int y) {
  return x % kTileWidth == column_in_block() && y % (blockDim.x / kTileWidth) == row_in_block();
}
#else
inline bool is_own_pixel(int, int) {
  return true;
}
#endif

}  // namespace drrkit::kernels
