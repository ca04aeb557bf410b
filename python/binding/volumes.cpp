#include "drrkit/error.hpp"
#include "drrkit/geometry/hounsfield.hpp"
#include "drrkit/geometry/phantom.hpp"
#include "drrkit/geometry/volume.hpp"
#include "python/binding/binding.hpp"
#include "support/message.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kGridDoc =
    R"doc(Where a block of voxels lies in the world.

Voxel centres are at whole indices (i, j, k), and arrays on the grid are [k, j, i].

Args:
    size: the number of voxels along (i, j, k).
    world_from_index: [4, 4], from (i, j, k, 1) to the world (LPS, mm). It may shear and reflect.)doc";

constexpr const char* kCentredDoc =
    R"doc(A grid whose i, j and k run along the world's x, y and z.

Args:
    size: the number of voxels along (i, j, k).
    spacing: the mm between voxel centres along (i, j, k).
    centre: the grid's middle in the world (LPS, mm). By default it is the origin.)doc";

constexpr const char* kVolumeDoc =
    R"doc(A CT or other values on a grid. It keeps a float32 copy, which never changes.

Args:
    voxels: [k, j, i].
    world_from_index: [4, 4], from (i, j, k, 1) to the world. That is LPS, in mm: x to the patient's
        left, y to the back, z to the head. The affines of nibabel, TorchIO and MONAI are RAS, and would
        turn the patient round; for their images use `Volume.from_image`.
    unit: "hu", "attenuation" (per mm) or "density" (g/cm^3). Without it the values are HU, and get a
        FileWarning if they do not look like a patient.

Example:
    >>> import numpy as np
    >>> import drrkit
    >>> water = drrkit.Volume(np.zeros((11, 21, 31)), np.diag([2.0, 2.0, 4.0, 1.0]), unit="hu")
    >>> water.grid.size, water.centre
    ((31, 21, 11), Point3D(30.0, 20.0, 20.0)))doc";

constexpr const char* kPhantomDoc =
    R"doc(A synthetic CT of an adult's chest with its labels, as `make_phantom` gives it.

Args:
    ct: the CT, in HU.
    labels: a label map on the CT's grid.
    label_names: indexed by label.
    landmarks: in the world (LPS, mm).)doc";

Volume make_volume(const ArrayLike<float>& voxels, const Eigen::Matrix4d& world_from_index,
                   const std::optional<std::string>& unit) {
  const auto& array = voxels.array;
  if (array.ndim() != 3)
    throw InvalidArgument(message("voxels must be [k, j, i], but has ", array.ndim(), " axes"));
  const Grid grid({voxels.side(2), voxels.side(1), voxels.side(0)}, world_from_index);
  Volume volume(grid, {array.data(), array.data() + array.size()}, parse_unit(unit.value_or("hu")));
  // A label map is a Volume too, and a uniform block is a test object.
  const auto problem = unit || volume.min() == volume.max() ? std::nullopt : check_hounsfield(volume);
  if (problem && problem->kind != HounsfieldProblem::Kind::label_map) {
    warn_of_input(message("this volume does not look like a patient in HU: ", problem->cause,
                          "; to accept it, give unit='hu', 'attenuation' or 'density'"));
  }
  return volume;
}

NumpyArray<const float> voxels_of(const Volume& volume) {
  const auto [k, j, i] = array_shape(volume.grid());
  return {volume.voxels().data(), {k, j, i}, nb::cast(volume, nb::rv_policy::copy)};
}

}  // namespace

void bind_volumes(nb::module_& module) {
  nb::class_<Grid> grid(module, "Grid", kGridDoc);
  grid.def(nb::init<const std::array<int, 3>&, const Eigen::Matrix4d&>(), "size"_a, "world_from_index"_a)
      .def_static("centred", &Grid::centred, "size"_a, "spacing"_a, "centre"_a.sig("...") = Point3D{},
                  kCentredDoc)
      .def_prop_ro(
          "size", [](const Grid& g) { return std::tuple_cat(g.size()); },
          "The number of voxels along (i, j, k), which is the reverse of an array's shape.")
      .def_prop_ro("world_from_index", &Grid::world_from_index,
                   "The float64 [4, 4] matrix from (i, j, k, 1) to the world (LPS, mm).")
      .def_prop_ro("spacing", &Grid::spacing,
                   "The distance between neighbouring voxel centres along i, j and k, in mm.")
      .def_prop_ro("centre", &Grid::centre, "The middle of the grid in the world (LPS, mm).")
      .def("to_world", &Grid::to_world, "index"_a,
           "The point of the world (LPS, mm) at the index (i, j, k), which need not be whole.")
      .def("to_index", &Grid::to_index, "world"_a,
           "The index (i, j, k), not rounded, of a point of the world (LPS, mm).")
      .def("moved", &Grid::moved, "new_from_old"_a,
           "The grid after the Pose `new_from_old`, a motion of the world.");
  compare_as_value(grid);
  pickle_as_call(grid, [](const Grid& g) { return nb::make_tuple(g.size(), g.world_from_index()); });

  nb::class_<Volume> volume(module, "Volume",

                            nb::dynamic_attr(), kVolumeDoc);
  volume
      .def(
          "__init__",
          [](Volume* self, const ArrayLike<float>& voxels, const Eigen::Matrix4d& world_from_index,
             const std::optional<std::string>& unit) {
            new (self) Volume(make_volume(voxels, world_from_index, unit));
          },
          "voxels"_a, "world_from_index"_a, "unit"_a = nb::none())
      .def_static(
          "from_image",
          [](nb::handle image, const std::optional<std::string>& unit) {
            const auto [voxels, world_from_index] = nb::cast<std::pair<ArrayLike<float>, Eigen::Matrix4d>>(
                nb::module_::import_("drrkit._images").attr("placed_voxels")(image));
            return make_volume(voxels, world_from_index, unit);
          },
          "image"_a, "unit"_a = nb::none(),
          "A Volume from an image of nibabel, SimpleITK, TorchIO or MONAI, in its place in the world. The "
          "image has one channel, and `unit` is as in the constructor.")
      .def_prop_ro("voxels", voxels_of, nb::rv_policy::reference,
                   "The values in the volume's `unit`, as read-only float32 [k, j, i].")
      .def_prop_ro(
          "world_from_index", [](const Volume& v) { return v.grid().world_from_index(); },
          "The float64 [4, 4] matrix from (i, j, k, 1) to the world (LPS, mm).")
      .def_prop_ro("grid", &Volume::grid, "Where the voxels lie in the world.")
      .def_prop_ro(
          "centre", [](const Volume& v) { return v.grid().centre(); },
          "The middle of the volume in the world (LPS, mm).")
      .def_prop_ro(
          "unit", [](const Volume& v) { return to_string(v.unit()); },
          "What the values mean, which is 'hu', 'attenuation' (per mm) or 'density' (g/cm^3).")
      .def("moved", &Volume::moved, "new_from_old"_a,
           "The same voxels after the Pose `new_from_old`, a motion of the world. Nothing is resampled.")
      .def("__repr__", [](const Volume& v) {
        const auto [ni, nj, nk] = v.grid().size();
        return message("<Volume ", ni, "x", nj, "x", nk, ", ", v.min(), " to ", v.max(), " ",
                       to_string(v.unit()), ">");
      });
  show_notes(volume);
  pickle_as_call(volume, [](const Volume& v) {
    return nb::make_tuple(voxels_of(v), v.grid().world_from_index(), to_string(v.unit()));
  });

  nb::class_<Phantom> phantom(module, "Phantom", kPhantomDoc);
  phantom
      .def(nb::init<Volume, Volume, std::vector<std::string>, std::vector<Landmark>>(), "ct"_a, "labels"_a,
           "label_names"_a, "landmarks"_a)
      .def_ro("ct", &Phantom::ct, "The CT, in HU.")
      .def_ro("labels", &Phantom::labels,
              "The label map, a Volume of whole numbers on the CT's grid with 0 for none. `Labels.from_map` "
              "takes it.")
      .def_ro("label_names", &Phantom::label_names, "The structures' names, indexed by label.")
      .def_ro("landmarks", &Phantom::landmarks, "The anatomical landmarks, in the world (LPS, mm).");
  pickle_as_call(phantom,
                 [](const Phantom& p) { return nb::make_tuple(p.ct, p.labels, p.label_names, p.landmarks); });
  module.def("make_phantom", make_phantom, "spacing"_a = 1.5, WithoutGil(),
             "Makes a Phantom of a chest, centred on the world's origin. Its voxels are cubes of `spacing` "
             "mm, from 0.5 to 10, and its anatomy is the same at every spacing.");
}

}  // namespace drrkit::python
