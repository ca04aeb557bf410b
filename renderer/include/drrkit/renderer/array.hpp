#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>

#include "drrkit/api.hpp"
#include "drrkit/renderer/device.hpp"

namespace drrkit {

/// The type of an array's elements, in DLPack's codes.
struct Scalar {
  enum Kind : std::uint8_t {
    integer = 0,
    unsigned_integer = 1,
    floating = 2,
    bfloat = 4,
    complex = 5,
    boolean = 6
  };
  Kind kind = floating;
  int bits = 32;

  template <typename T>
  static constexpr Scalar of() {
    static_assert(std::is_arithmetic_v<T>);
    return {std::is_floating_point_v<T> ? floating
            : std::is_signed_v<T>       ? integer
                                        : unsigned_integer,
            8 * sizeof(T)};
  }
  bool operator==(const Scalar&) const = default;
};

/// Describes memory that the caller owns, on the host or on a GPU.
class DRRKIT_API Array {
 public:
  static constexpr int kMaxRank = 6;

  /// Strides count elements. Without any, the array is dense, with its last axis fastest.
  Array(const void* data, Scalar type, Device device, std::span<const std::int64_t> shape,
        std::span<const std::int64_t> strides = {});

  template <typename T>
  Array(const T* data, std::initializer_list<std::int64_t> shape, Device device = Device::cpu())
      : Array(data, Scalar::of<T>(), device, {shape.begin(), shape.size()}) {}

  template <typename T = void>
  T* data() const {
    return static_cast<T*>(data_);
  }
  Scalar type() const { return type_; }
  Device device() const { return device_; }
  int rank() const { return rank_; }
  /// A negative axis counts from the last.
  std::int64_t size(int axis) const { return shape_[axis < 0 ? rank_ + axis : axis]; }
  std::int64_t stride(int axis) const { return strides_[axis < 0 ? rank_ + axis : axis]; }
  std::int64_t count() const;
  bool is_dense() const;
  /// Such as "float32 [2, 4, 4] on cuda:0".
  std::string describe() const;

 private:
  void* data_;
  Scalar type_;
  Device device_;
  int rank_;
  std::array<std::int64_t, kMaxRank> shape_{};
  std::array<std::int64_t, kMaxRank> strides_{};
};

}  // namespace drrkit
