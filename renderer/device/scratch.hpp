#pragma once

#include <cstddef>

namespace drrkit {

/// A bump allocator over memory that a caller lends. From a null start it only counts the bytes.
class Scratch {
 public:
  explicit Scratch(void* start) : start_(static_cast<std::byte*>(start)) {}

  /// Null if `count` is 0, or the block is not needed.
  template <typename T>
  T* take(std::size_t count, bool is_needed = true) {
    constexpr std::size_t kAlignment = 128;  // of a warp's accesses
    if (count == 0 || !is_needed) return nullptr;
    const std::size_t offset = used_;
    used_ += (count * sizeof(T) + kAlignment - 1) / kAlignment * kAlignment;
    return start_ == nullptr ? nullptr : reinterpret_cast<T*>(start_ + offset);
  }
  /// What follows the blocks.
  template <typename T>
  T* rest() const {
    return reinterpret_cast<T*>(start_ + used_);
  }
  std::size_t used() const { return used_; }

 private:
  std::byte* start_;
  std::size_t used_ = 0;
};

}  // namespace drrkit
