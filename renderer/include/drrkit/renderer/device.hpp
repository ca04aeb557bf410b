#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "drrkit/api.hpp"

/// What CUstream and cudaStream_t point to. Declared here, so that callers need no CUDA header.
struct CUstream_st;

namespace drrkit {

/// A CUDA stream of the caller's, or null for the default one. The CPU ignores it.
using Stream = CUstream_st*;

/// The CPU, or one GPU. Naming a GPU starts no CUDA.
class DRRKIT_API Device {
 public:
  /// The CPU.
  Device() = default;
  static Device cpu() { return {}; }
  static Device cuda(int index = 0);
  /// "cpu", "cuda" or "cuda:N". Throws InvalidArgument for anything else.
  static Device parse(std::string_view name);

  bool is_cuda() const { return index_ >= 0; }
  /// The GPU's number, or -1.
  int index() const { return index_; }
  std::string name() const;
  bool operator==(const Device&) const = default;

 private:
  int index_ = -1;
};

struct DeviceChoice {
  Device device;
  std::string reason;  ///< the GPU's model, or why none serves
};

/// The first GPU if there is one and NVRTC can compile for it, else the CPU.
DRRKIT_API DeviceChoice choose_device();

/// Throws DeviceError, naming what is missing, unless drrkit can render on `device`.
DRRKIT_API void require_device(Device device);

/// The number of GPUs that this process can see, which is 0 without a driver.
DRRKIT_API int gpu_count();

/// All of a device's memory, in bytes, whether free or not.
DRRKIT_API std::size_t total_memory(Device device);

}  // namespace drrkit
