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
/// rows of blocks, kImagesAtOnce at a time: they then tend to read the same part of their input at the
/// same time, which the cache rewards. A task's kMinBlocks, unless it is 0, limits its registers so that a
/// multiprocessor holds that many of its largest blocks.
template <typename Task>
__global__ void __launch_bounds__(Task::kMaxThreads, Task::kMinBlocks)
    for_blocks(DRRKIT_TASK_PARAMETER task, int width, int height, int images) {
  const unsigned tile_height = blockDim.x / kTileWidth;
  const unsigned across = (width + kTileWidth - 1) / kTileWidth;
  const unsigned down = (height + tile_height - 1) / tile_height;
  const int first = blockIdx.x / across / down / kImagesAtOnce * kImagesAtOnce;
  const unsigned turn = blockIdx.x / across - first * down, members = smaller(kImagesAtOnce, images - first);
  const int x = blockIdx.x % across * kTileWidth + column_in_block();
  const int y = turn / members * tile_height + row_in_block();
  task(smaller(x, width - 1), smaller(y, height - 1), first + static_cast<int>(turn % members));
}

template <typename T>
__device__ T warp_sum(T value) {
  for (int offset = 16; offset > 0; offset /= 2) value += __shfl_xor_sync(~0U, value, offset);
  return value;
}

/// One block for each chunk of each group.
template <typename Task>
__global__ void __launch_bounds__(kBlockThreads)
    sum_chunks(DRRKIT_TASK_PARAMETER task, int items, int chunks, double* partial) {
  __shared__ double warps[kBlockThreads / 32][Task::kTerms];
  const int first = blockIdx.x % chunks * kChunkItems;
  typename Task::Real sums[Task::kTerms] = {};
  task.add(blockIdx.x / chunks, first + threadIdx.x, smaller(items, first + kChunkItems), kBlockThreads,
           sums);
#pragma unroll
  for (int term = 0; term < Task::kTerms; ++term) {
    const double sum = warp_sum(sums[term]);
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32][term] = sum;
  }
  __syncthreads();
  for (int term = threadIdx.x; term < Task::kTerms; term += kBlockThreads) {
    double sum = 0;
    for (const auto& warp : warps) sum += warp[term];
    partial[static_cast<Index>(blockIdx.x) * Task::kTerms + term] = sum;
  }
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

/// Whether a thread of for_blocks is not one of those that repeat the edge's work.
DRRKIT_SHARED bool is_own_pixel(int x, int y) {
  return x % kTileWidth == column_in_block() && y % (blockDim.x / kTileWidth) == row_in_block();
}
#else
inline bool is_own_pixel(int, int) {
  return true;
}
#endif

}  // namespace drrkit::kernels
