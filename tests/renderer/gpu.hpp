// The tests' own way to the CUDA driver, which shares nothing with the library's.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

#include <memory>
#include <vector>

#include "drrkit/renderer/array.hpp"
#include "tests/common/testing.hpp"

namespace drrkit::test {

inline void* driver_symbol(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return dlsym(library, name);
}

inline void require_success(CUresult result, const char* name) {
  if (result != CUDA_SUCCESS) throw std::runtime_error(std::string(name) + " gave " + std::to_string(result));
}

// Two steps, so that cuda.h's own macros first add the version to the name.
#define CU_NAME(function) #function
#define CU_TRY(function, ...) \
  reinterpret_cast<decltype(&(function))>(driver_symbol(CU_NAME(function)))(__VA_ARGS__)
#define CU(function, ...) require_success(CU_TRY(function, __VA_ARGS__), #function)

/// Skips the test without a GPU, or fails it if DRRKIT_REQUIRE_GPU is 1. For a fixture's SetUp.
inline void need_gpu() {
  static const DeviceChoice choice = choose_device();
  if (choice.device.is_cuda()) return;
  const char* required = std::getenv("DRRKIT_REQUIRE_GPU");
  if (required != nullptr && required == std::string("1")) FAIL() << choice.reason;
  GTEST_SKIP() << choice.reason;
}

inline CUcontext current_context() {
  CUcontext context = nullptr;
  CU(cuCtxGetCurrent, &context);
  return context;
}

inline CUcontext primary_context() {
  CUcontext context = nullptr;
  CU(cuDevicePrimaryCtxRetain, &context, 0);
  return context;
}

class InContext {
 public:
  explicit InContext(CUcontext context = primary_context()) { CU(cuCtxPushCurrent, context); }
  InContext(const InContext&) = delete;
  InContext& operator=(const InContext&) = delete;
  ~InContext() { CU_TRY(cuCtxPopCurrent, nullptr); }
};

/// A dense array on either device. Its copies to and from the host wait for the whole context.
template <typename T>
class Tensor {
 public:
  Tensor(Device device, std::vector<std::int64_t> shape, const std::vector<T>& values = {},
         CUcontext context = nullptr)
      : device_(device), shape_(std::move(shape)), count_(array().count()), context_(context) {
    if (device.is_cuda()) {
      if (context_ == nullptr) context_ = primary_context();
      const InContext inside(context_);
      CUdeviceptr address = 0;
      CU(cuMemAlloc, &address, std::max<std::size_t>(1, count_ * sizeof(T)));
      data_.reset(reinterpret_cast<T*>(address), [address](T*) { CU_TRY(cuMemFree, address); });
    } else {
      data_.reset(new T[count_]);
    }
    // Poisoned, so that an element that is never written shows.
    write(values.empty() ? std::vector<T>(count_, static_cast<T>(12345)) : values);
  }

  T* data() const { return data_.get(); }
  Array array() const { return {data(), Scalar::of<T>(), device_, shape_}; }

  void write(const std::vector<T>& values) {
    if (!device_.is_cuda()) return static_cast<void>(std::copy_n(values.begin(), count_, data()));
    const InContext inside(context_);
    CU(cuMemcpyHtoD, reinterpret_cast<CUdeviceptr>(data()), values.data(), count_ * sizeof(T));
    CU(cuCtxSynchronize);
  }

  std::vector<T> read() const {
    if (!device_.is_cuda()) return {data(), data() + count_};
    const InContext inside(context_);
    std::vector<T> values(count_);
    CU(cuCtxSynchronize);
    CU(cuMemcpyDtoH, values.data(), reinterpret_cast<CUdeviceptr>(data()), count_ * sizeof(T));
    return values;
  }

 private:
  std::shared_ptr<T[]> data_;
  Device device_;
  std::vector<std::int64_t> shape_;
  std::size_t count_;
  CUcontext context_;
};

}  // namespace drrkit::test
