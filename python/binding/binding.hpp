// What the parts of drrkit._core share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/operators.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <Eigen/Core>
#include <algorithm>
#include <vector>

#include "drrkit/error.hpp"
#include "drrkit/geometry/grid.hpp"
#include "drrkit/geometry/image.hpp"
#include "drrkit/geometry/point.hpp"
#include "drrkit/io/note.hpp"
#include "drrkit/renderer/display.hpp"
#include "drrkit/renderer/material.hpp"
#include "support/message.hpp"
#include "support/unicode.hpp"

namespace drrkit::python {

namespace nb = nanobind;
using namespace nb::literals;

void watch_signals();
void bind_points(nb::module_& module);
void bind_volumes(nb::module_& module);
void bind_labels(nb::module_& module);
void bind_cameras(nb::module_& module);
void bind_io(nb::module_& module);
void bind_renderer(nb::module_& module);
void bind_projection(nb::module_& module);
void bind_spectra(nb::module_& module);
void bind_physics(nb::module_& module);
void bind_scenes(nb::module_& module);
void bind_deformation(nb::module_& module);
void bind_simulator(nb::module_& module);
void bind_imaging(nb::module_& module);
void bind_jobs(nb::module_& module);
void bind_registration(nb::module_& module);
void bind_reference(nb::module_& module);
void bind_registration_results(nb::module_& module);

/// Raises a drrkit.FileWarning at the caller's line.
void warn_of_input(const std::string& text);

/// Whether each note is a warning, and its text.
inline std::vector<std::pair<bool, std::string>> as_pairs(const std::vector<Note>& notes) {
  std::vector<std::pair<bool, std::string>> pairs;
  pairs.reserve(notes.size());
  for (const Note& note : notes)
    pairs.emplace_back(note.level == Note::Level::warning, printable(note.text, std::string::npos));
  return pairs;
}

/// Text is parsed within the call, and not by an implicit conversion, which would lose the message.
using MaterialLike = std::variant<std::string, Material>;

inline Material material_of(const MaterialLike& material) {
  return material.index() == 0 ? Material::parse(std::get<0>(material)) : std::get<1>(material);
}

using DisplayLike = std::variant<std::string, Display>;

inline Display display_of(const DisplayLike& display) {
  return display.index() == 0 ? Display{parse_display_style(std::get<0>(display))} : std::get<1>(display);
}

using OneOrMore = std::variant<std::string, std::vector<std::string>>;

inline std::vector<std::string> as_list(const OneOrMore& texts) {
  return texts.index() == 0 ? std::vector{std::get<0>(texts)} : std::get<1>(texts);
}

inline std::vector<std::vector<std::string>> as_lists(const std::vector<OneOrMore>& groups) {
  std::vector<std::vector<std::string>> lists(groups.size());
  std::ranges::transform(groups, lists.begin(), as_list);
  return lists;
}

using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

template <typename T>
using NumpyArray = nb::ndarray<nb::numpy, T>;

/// A NumPy array that owns `values`.
template <typename T>
NumpyArray<T> to_numpy(std::vector<T> values, std::initializer_list<std::size_t> shape) {
  auto* owned = new std::vector<T>(std::move(values));
  const nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return {owned->data(), shape, owner};
}

inline NumpyArray<float> to_numpy(Image image) {
  return to_numpy(std::move(image.pixels),
                  {static_cast<std::size_t>(image.height), static_cast<std::size_t>(image.width)});
}

/// [k, j, i]
inline std::array<std::size_t, 3> array_shape(const Grid& grid) {
  const auto [i, j, k] = grid.size();
  return {static_cast<std::size_t>(k), static_cast<std::size_t>(j), static_cast<std::size_t>(i)};
}

/// Anything that NumPy can make a dense array of. It is copied only if it has to be.
template <typename T>
struct ArrayLike {
  nb::ndarray<const T, nb::c_contig, nb::device::cpu> array;

  /// An axis's length. One that no int could hold stays too large, so that the library refuses it.
  int side(std::size_t axis) const {
    return static_cast<int>(std::min<std::size_t>(array.shape(axis), 1 << 30));
  }
};

inline Image image_of(const ArrayLike<float>& pixels) {
  const auto& array = pixels.array;
  // Leading axes of length 1 pass, so that a projector's [1, 1, H, W] does.
  const std::size_t axes = array.ndim();
  if (axes < 2 || array.size() != array.shape(axes - 2) * array.shape(axes - 1)) {
    std::string shape;
    for (std::size_t a = 0; a < axes; ++a) shape += message(a > 0 ? ", " : "", array.shape(a));
    throw InvalidArgument(message("image must be [row, column], but its shape is [", shape, "]"));
  }
  return {pixels.side(axes - 1), pixels.side(axes - 2), {array.data(), array.data() + array.size()}};
}

template <typename Class>
void compare_as_value(Class& bound) {
  using T = typename Class::Type;
  bound.def(
      "__eq__",
      [](const T& self, nb::handle other) {
        return nb::isinstance<T>(other) && self == nb::cast<const T&>(other);
      },
      "other"_a.none(), nb::sig("def __eq__(self, other: object) -> bool"));
  bound.attr("__hash__") = nb::none();
}

/// Adds the property `notes`. The class needs dynamic attributes, since the readers store them as `_notes`.
template <typename Class>
void show_notes(Class& bound) {
  bound.def_prop_ro(
      "notes",
      [](nb::handle_t<typename Class::Type> self) {
        return nb::cast<std::vector<std::string>>(nb::getattr(self, "_notes", nb::list()));
      },
      "What its reader chose, changed or guessed, as a list of texts. It is empty if no file was read.");
}

/// Pickles and copies an object as a call of its class with what `arguments` returns.
template <typename Class, typename Arguments>
void pickle_as_call(Class& bound, Arguments arguments) {
  bound.def(
      "__reduce__",
      [arguments](nb::pointer_and_handle<typename Class::Type> self) {
        return nb::make_tuple(self.h.type(), arguments(*self.p), nb::getattr(self.h, "__dict__", nb::none()));
      },
      nb::sig("def __reduce__(self) -> tuple[typing.Any, ...]"));
}

}  // namespace drrkit::python

namespace nanobind::detail {

template <typename T>
struct type_caster<drrkit::python::ArrayLike<T>> {
  NB_TYPE_CASTER(drrkit::python::ArrayLike<T>, const_name("numpy.typing.ArrayLike"))

  bool from_python(handle source, std::uint8_t, cleanup_list*) noexcept {
    try {
      const object dense =
          module_::import_("numpy").attr("asarray")(source, sizeof(T) == 4 ? "float32" : "float64", "C");
      return try_cast(dense, value.array, false);
    } catch (...) {
      return false;
    }
  }
};

/// Small matrices come from lists, arrays and CPU tensors alike, and go back as NumPy arrays.
template <int kRows, int kColumns>
struct type_caster<Eigen::Matrix<double, kRows, kColumns>> {
  using Matrix = Eigen::Matrix<double, kRows, kColumns>;
  NB_TYPE_CASTER(Matrix, io_name("numpy.typing.ArrayLike", "numpy.typing.NDArray[numpy.float64]"))

  bool from_python(handle source, std::uint8_t flags, cleanup_list* cleanup) noexcept {
    make_caster<drrkit::python::ArrayLike<double>> caster;
    if (!caster.from_python(source, flags, cleanup)) return false;
    const auto& array = caster.value.array;
    if (array.ndim() != (kColumns == 1 ? 1 : 2) || array.shape(0) != kRows ||
        array.size() != value.size() * 1UL)
      return false;
    value = Eigen::Map<const Eigen::Matrix<double, kColumns, kRows>>(array.data()).transpose();
    return true;
  }

  static handle from_cpp(const Matrix& matrix, rv_policy, cleanup_list*) {
    const Eigen::Matrix<double, kColumns, kRows> by_rows = matrix.transpose();
    std::vector<double> values(by_rows.data(), by_rows.data() + by_rows.size());
    using drrkit::python::to_numpy;
    return cast(kColumns == 1 ? to_numpy(std::move(values), {kRows})
                              : to_numpy(std::move(values), {kRows, kColumns}))
        .release();
  }
};

}  // namespace nanobind::detail
