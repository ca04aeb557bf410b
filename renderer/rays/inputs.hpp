// The checks at the boundary of any call that takes arrays, and the kernels' view of those arrays.
#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <optional>
#include <string>

#include "drrkit/geometry/grid.hpp"
#include "drrkit/renderer/array.hpp"
#include "renderer/device/arrays.cuh"
#include "renderer/device/half.cuh"

namespace drrkit {

/// Far enough below 2^31 that a view's number times a scene's channels is an int too.
constexpr std::int64_t kMaxViews = 1 << 24;

using Shape = std::initializer_list<std::int64_t>;

bool has_shape(const Array& array, Shape shape);

/// Throws InvalidArgument unless the array is dense, and has this type, device and shape. Flags may be bool.
void check_dense(const char* name, const Array& array, Scalar type, Device device, Shape shape);

/// The address of `bytes` bytes that the caller lends.
void* check_scratch(const char* name, const Array& array, Device device, std::size_t bytes);

/// Of images [B, C, H, W]; 1 for another rank, which a later check then names.
inline int channels_of(const Array& images) {
  return images.rank() == 4 ? static_cast<int>(std::min(images.size(1), kMaxViews)) : 1;
}

inline const Array* given(const std::optional<Array>& array) {
  return array ? &*array : nullptr;
}

template <typename T>
kernels::Affine<T> placement_of(const Grid& grid) {
  const Eigen::Matrix<T, 4, 4> m = grid.world_from_index().cast<T>();
  return kernels::Matrices<T>{m.data(), 0, 1, 4}.affine(0);
}

/// [size, size] or [B, size, size]; with null data if there is no array.
template <typename T>
kernels::Matrices<T> matrices_of(const Array* array) {
  if (array == nullptr) return {};
  const bool is_shared = array->rank() == 2 || array->size(0) == 1;
  return {array->data<T>(), is_shared ? 0 : array->stride(0), array->stride(-2), array->stride(-1)};
}

/// Calls `body` with a voxel of the array's type: a T or, beside float32, a 16-bit float.
template <typename T, typename Body>
void with_voxel_type(const Array& array, const Body& body) {
  if constexpr (std::is_same_v<T, float>) {
    if (array.type().bits == 16)
      return array.type().kind == Scalar::bfloat ? body(kernels::BFloat16{}) : body(kernels::Float16{});
  }
  body(T{});
}

/// The arrays of a call that makes B images.
class Inputs {
 public:
  struct Input {
    const char* name;
    const Array* array;        ///< null if it was not given
    bool may_be_half = false;  ///< beside float32
  };

  /// Throws InvalidArgument with the cause, and with what each input was.
  [[noreturn]] void fail(const std::string& cause) const;

  Device device() const { return leader_.device(); }
  int count() const { return size_.count; }
  const kernels::ImageBatch& size() const { return size_; }

  /// Calls `body` with a float or a double, whichever the arrays hold.
  template <typename Body>
  void with_type(const Body& body) const {
    leader_.type() == Scalar::of<float>() ? body(float{}) : body(double{});
  }

  template <typename T>
  kernels::ImageGradient<T> image_gradient(const Array& gradient, int channels,
                                           const char* name = "the images' gradient") const {
    check_images(name, gradient, channels);
    return {gradient.data<T>(), gradient.stride(0), gradient.stride(1), gradient.stride(2),
            gradient.stride(3)};
  }

  /// [k, j, i], [C, k, j, i], or [N, C, k, j, i] of which each volume has B / N of the images.
  template <typename Voxel>
  kernels::VolumeBatch<Voxel> volumes(const char* name, const Array& array) const {
    check_volumes(name, array);
    const auto side = [&](int axis) {
      return -axis <= array.rank() ? static_cast<int>(array.size(axis)) : 1;
    };
    const auto stride = [&](int axis) { return -axis <= array.rank() ? array.stride(axis) : 0; };
    return {{array.data<Voxel>(), {side(-1), side(-2), side(-3)}, {stride(-1), stride(-2), stride(-3)}},
            side(-4),
            stride(-4),
            side(-5),
            count() / std::max(1, side(-5)),
            stride(-5)};
  }

  /// The address of a dense array on the inputs' device; null if it was not given.
  template <typename T>
  T* dense(const char* name, const std::optional<Array>& array, Shape shape) const {
    if (!array) return nullptr;
    check_dense(name, *array, Scalar::of<T>(), device(), shape);
    return array->data<T>();
  }
  /// The same, for [B, planes, H, W].
  template <typename T>
  T* planes(const char* name, const std::optional<Array>& array, std::int64_t planes) const {
    return dense<T>(name, array, {size_.count, planes, size_.height, size_.width});
  }

  /// The same, for [B, size, size].
  template <typename T>
  kernels::Matrices<T> each_view(const char* name, const std::optional<Array>& array, int size) const {
    return {dense<T>(name, array, {count(), size, size}), kernels::Index{size} * size, size, 1};
  }

  /// Throws unless it is absent, [size, size] or [B, size, size].
  void check_matrices(const char* name, const Array* array, int size) const;

 protected:
  /// Checks that all share the device and floating type of `leader`, whose first axis counts the images.
  /// `own` are the arrays that make the rays, and `others` the rest of the call's.
  Inputs(const Array& leader, std::initializer_list<Input> others, std::initializer_list<Input> own);

  /// After the shapes are checked. `grid` places the volume if `world_from_index` does not.
  void finish(std::int64_t width, std::int64_t height, const Array* world_from_index, const Grid* grid);

 private:
  void check_images(const char* name, const Array& array, int channels) const;
  void check_volumes(const char* name, const Array& array) const;

  const Array& leader_;
  kernels::ImageBatch size_{};
  std::array<Input, 12> inputs_{};  ///< room for `others` and `own`; a scene's call has ten
};

}  // namespace drrkit
