// The threads of a for_thread_blocks launch that share memory. On the CPU, a block is one thread.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

struct ThreadBlock {
#ifdef __CUDACC_RTC__
  static DRRKIT_SHARED int rank() {
    return static_cast<int>(threadIdx.x);
  }
  static DRRKIT_SHARED int size() {
    return static_cast<int>(blockDim.x);
  }
  static DRRKIT_SHARED void sync() {
    __syncthreads();
  }
  template <typename Unsigned>
  static DRRKIT_SHARED void add(Unsigned& shared, Unsigned x) {
    atomicAdd(&shared, x);
  }
  template <typename Unsigned>
  static DRRKIT_SHARED void maximise(Unsigned& shared, Unsigned x) {
    atomicMax(&shared, x);
  }
#else
  static int rank() {
    return 0;
  }
  static int size() {
    return 1;
  }
  static void sync() {}
  template <typename Unsigned>
  static void add(Unsigned& shared, Unsigned x) {
    shared += x;
  }
  template <typename Unsigned>
  static void maximise(Unsigned& shared, Unsigned x) {
    shared = larger(shared, x);
  }
#endif
};

}  // namespace drrkit::kernels
