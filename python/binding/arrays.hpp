// Arrays cross into the library by DLPack and streams as numbers, so the module links neither torch nor CUDA.
#pragma once

#include <cstdint>
#include <optional>

#include "drrkit/error.hpp"
#include "drrkit/renderer/simulator.hpp"
#include "python/binding/binding.hpp"

namespace drrkit::python {

/// A DLPack capsule or a NumPy array, held for the length of a call.
struct Borrowed {
  nb::ndarray<nb::ro> held;

  Array array() const {
    const int kind = held.device_type();
    const bool on_gpu = kind == nb::device::cuda::value || kind == nb::device::cuda_managed::value;
    if (!on_gpu && kind != nb::device::cpu::value && kind != nb::device::cuda_host::value) {
      throw InvalidArgument("an array is on neither the CPU nor a CUDA device");
    }
    return {held.data(),
            {static_cast<Scalar::Kind>(held.dtype().code), held.dtype().bits},
            on_gpu ? Device::cuda(held.device_id()) : Device::cpu(),
            {held.shape_ptr(), held.ndim()},
            {held.stride_ptr(), held.ndim()}};
  }
};

using MaybeBorrowed = std::optional<Borrowed>;

inline std::optional<Array> array_of(const MaybeBorrowed& borrowed) {
  return borrowed ? std::optional(borrowed->array()) : std::nullopt;
}

using BorrowedSettings = std::map<std::string, Borrowed>;

inline std::map<std::string, Array> arrays_of(const BorrowedSettings& settings) {
  std::map<std::string, Array> arrays;
  for (const auto& [name, borrowed] : settings) arrays.emplace(name, borrowed.array());
  return arrays;
}

/// SceneOutputs, with its arrays held.
struct OutputArrays {
  Borrowed images;
  MaybeBorrowed lengths, masks, shares, landmarks, in_view, cut, photons, scatter, scatter_parts;
};

inline SceneOutputs outputs_of(const OutputArrays& arrays) {
  return {arrays.images.array(),         array_of(arrays.lengths),   array_of(arrays.masks),
          array_of(arrays.shares),       array_of(arrays.landmarks), array_of(arrays.in_view),
          array_of(arrays.cut),          array_of(arrays.photons),   array_of(arrays.scatter),
          array_of(arrays.scatter_parts)};
}

/// Each of them by its name.
inline nb::dict flat_arrays(Radiographs result) {
  nb::dict arrays;
  const auto add = [&](const char* name, auto& values) {
    const std::size_t size = values.size();
    arrays[name] = to_numpy(std::move(values), {size});
  };
  add("images", result.images), add("lengths", result.lengths), add("masks", result.masks);
  add("shares", result.shares), add("landmarks", result.landmarks), add("in_view", result.in_view);
  add("cut", result.cut), add("photons", result.photons);
  add("scatter", result.scatter), add("scatter_parts", result.scatter_parts);
  return arrays;
}

inline Stream stream_of(std::uintptr_t handle) {
  return reinterpret_cast<Stream>(handle);
}

}  // namespace drrkit::python

template <>
struct nanobind::detail::type_caster<drrkit::python::Borrowed> {
  NB_TYPE_CASTER(drrkit::python::Borrowed, const_name("object"))

  bool from_python(handle source, std::uint8_t, cleanup_list*) noexcept {
    return try_cast(source, value.held, false);
  }
};
