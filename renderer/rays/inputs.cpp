#include "renderer/rays/inputs.hpp"

#include <algorithm>

#include "drrkit/error.hpp"
#include "renderer/device/context.hpp"
#include "support/message.hpp"

namespace drrkit {
namespace {

void check_address(const char* name, const Array& array) {
  if (array.count() == 0) return;
  if (array.data() == nullptr ||
      (array.device().is_cuda() && !cuda::is_reachable(array.data(), array.device().index()))) {
    throw InvalidArgument(
        message(name, " is said to be ", array.describe(), ", but its address is not memory there"));
  }
}

}  // namespace

bool has_shape(const Array& array, Shape shape) {
  int axis = 0;
  return array.rank() == std::ssize(shape) &&
         std::ranges::all_of(shape, [&](std::int64_t size) { return array.size(axis++) == size; });
}

Inputs::Inputs(const Array& leader, std::initializer_list<Input> others, std::initializer_list<Input> own)
    : leader_(leader) {
  std::ranges::copy(own, std::ranges::copy(others, inputs_.begin()).out);
  const Scalar type = leader.type();
  for (const auto& [name, array, may_be_half] : inputs_) {
    if (array == nullptr) continue;
    if (array->device() != device()) fail("the inputs must be on one device");
    const bool is_half =
        array->type() == Scalar{Scalar::floating, 16} || array->type() == Scalar{Scalar::bfloat, 16};
    if ((may_be_half && is_half ? Scalar::of<float>() : array->type()) != type ||
        (type != Scalar::of<float>() && type != Scalar::of<double>())) {
      fail("the inputs must be all float32 or all float64");
    }
  }
}

void Inputs::finish(std::int64_t width, std::int64_t height, const Array* world_from_index,
                    const Grid* grid) {
  if (leader_.size(0) > kMaxViews) fail(message("a call takes at most ", kMaxViews, " views"));
  size_ = {static_cast<int>(leader_.size(0)), static_cast<int>(width), static_cast<int>(height)};
  check_matrices("world_from_index", world_from_index, 4);
  if (world_from_index == nullptr && grid == nullptr) fail("a live volume needs world_from_index");
  for (const Input& input : inputs_) {
    if (input.array != nullptr) check_address(input.name, *input.array);
  }
}

void Inputs::fail(const std::string& cause) const {
  std::string got;
  for (const Input& input : inputs_) {
    if (input.array != nullptr)
      got += message(got.empty() ? "" : "; ", input.name, " is ", input.array->describe());
  }
  throw InvalidArgument(message(cause, ", but ", got));
}

void Inputs::check_matrices(const char* name, const Array* array, int size) const {
  if (array == nullptr || has_shape(*array, {size, size}) || has_shape(*array, {1, size, size}) ||
      has_shape(*array, {count(), size, size}))
    return;
  fail(message(name, " must be [", size, ", ", size, "] or [B, ", size, ", ", size, "]"));
}

void Inputs::check_images(const char* name, const Array& array, int channels) const {
  if (!has_shape(array, {count(), channels, size_.height, size_.width}))
    fail(message(name, " must be [B, ", channels, ", ", size_.height, ", ", size_.width, "]"));
}

void Inputs::check_volumes(const char* name, const Array& array) const {
  if (array.rank() < 3 || array.rank() > 5)
    fail(message(name, " must be [k, j, i], [C, k, j, i] or [N, C, k, j, i]"));
  for (const int axis : {-1, -2, -3}) {
    if (array.size(axis) < 1 || array.size(axis) > Grid::kMaxSide) {
      fail(message("each side of a volume must be from 1 to ", Grid::kMaxSide, " voxels"));
    }
  }
  const std::int64_t volumes = array.rank() == 5 ? array.size(0) : 1,
                     channels = array.rank() > 3 ? array.size(-4) : 1;
  if (volumes == 0 ? count() != 0 : count() % volumes != 0)
    fail(message("each of the ", volumes, " volumes must have the same number of views"));
  if (volumes > kMaxViews || channels > kMaxViews / std::max(1, count()))
    fail(message("a call takes at most ", kMaxViews, " views times channels"));
}

void check_dense(const char* name, const Array& array, Scalar type, Device device, Shape shape) {
  const Array wanted(nullptr, type, device, {shape.begin(), shape.size()});
  const bool is_flags = type == Scalar::of<unsigned char>() && array.type() == Scalar{Scalar::boolean, 8};
  if (!has_shape(array, shape) || (array.type() != type && !is_flags) || array.device() != device ||
      !array.is_dense()) {
    throw InvalidArgument(message(name, " must be dense ", wanted.describe(), ", but is ",
                                  array.is_dense() ? "" : "strided ", array.describe()));
  }
  check_address(name, array);
}

void* check_scratch(const char* name, const Array& array, Device device, std::size_t bytes) {
  if (array.device() != device || !array.is_dense() ||
      reinterpret_cast<std::uintptr_t>(array.data()) % 8 != 0 ||
      static_cast<std::size_t>(array.count()) * array.type().bits / 8 < bytes) {
    throw InvalidArgument(message(name, " must be ", bytes, " dense bytes on ", device.name(),
                                  ", aligned to 8, but is ", array.describe()));
  }
  check_address(name, array);
  return array.data();
}

}  // namespace drrkit
