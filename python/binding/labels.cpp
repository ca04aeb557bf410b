#include "drrkit/geometry/labels.hpp"

#include "python/binding/binding.hpp"
#include "support/message.hpp"
#include "support/unicode.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kStructureDoc =
    R"doc(A named set of voxels, such as an organ, on the grid of the Labels that hold it.

Args:
    id: its value in a label map.
    name: what scenes and jobs call it.
    runs: uint64 [N, 2], with the start and length of each run of voxels in the flattened [k, j, i]
        array. The runs are in order, and apart.)doc";

constexpr const char* kLabelsDoc =
    R"doc(A segmentation: named structures on a grid, which may overlap and may be empty.

Wherever a structure is named, `*`, `?` and `[...]` are wildcards, as in a shell. Labels usually come
from `read_labels`, `from_map` or `from_image`.

Args:
    grid: where the voxels lie in the world.
    structures: each with its runs of voxels on that grid.)doc";

constexpr const char* kFromMapDoc =
    R"doc(Labels with one structure for each value of a label map but 0.

Args:
    map: a Volume of whole numbers that are not negative.
    names: indexed by value. A value without a name is called "label_VALUE".)doc";

using RunTable = nb::ndarray<nb::numpy, const std::uint64_t, nb::shape<-1, 2>, nb::c_contig>;

RunTable run_table(const Structure& structure) {
  std::vector<std::uint64_t> table;
  table.reserve(2 * structure.runs.size());
  for (const auto& [start, length] : structure.runs) table.insert(table.end(), {start, length});
  return RunTable(to_numpy(std::move(table), {structure.runs.size(), 2}));
}

void bind_structure(nb::module_& module) {
  nb::class_<Structure> structure(module, "Structure", kStructureDoc);
  structure
      .def(
          "__init__",
          [](Structure* self, int id, std::string name, const RunTable& table) {
            std::vector<Structure::Run> runs(table.shape(0));
            for (std::size_t r = 0; r < runs.size(); ++r) runs[r] = {table(r, 0), table(r, 1)};
            new (self) Structure{id, std::move(name), std::move(runs)};
          },
          "id"_a, "name"_a, "runs"_a)
      .def_ro("id", &Structure::id, "The structure's value in a label map.")
      .def_ro("name", &Structure::name, "The name by which scenes and jobs select the structure.")
      .def_prop_ro(
          "runs", run_table, nb::rv_policy::reference,
          "The start and length of each run of voxels in the flattened [k, j, i] array, as uint64 [N, 2].")
      .def_prop_ro("voxel_count", &Structure::voxel_count, "The number of voxels in the structure.")
      .def("__repr__", [](const Structure& s) {
        return message("<Structure ", s.id, " '", printable(s.name, 200), "', ", s.voxel_count(), " voxels>");
      });
  compare_as_value(structure);
  pickle_as_call(structure, [](const Structure& s) { return nb::make_tuple(s.id, s.name, run_table(s)); });
}

}  // namespace

void bind_labels(nb::module_& module) {
  bind_structure(module);
  nb::class_<Labels> labels(module, "Labels", nb::dynamic_attr(), kLabelsDoc);
  labels.def(nb::init<const Grid&, std::vector<Structure>>(), "grid"_a, "structures"_a)
      .def_static(
          "from_map",
          [](const Volume& map, const std::vector<std::string>& names) {
            return Labels::from_map(map, names);
          },
          "map"_a, "names"_a = std::vector<std::string>(), kFromMapDoc)
      .def_static(
          "from_image",
          [](nb::handle image, const std::vector<std::string>& names) {
            return Labels::from_map(nb::cast<Volume>(nb::type<Volume>().attr("from_image")(image, "hu")),
                                    names);
          },
          "image"_a, "names"_a = std::vector<std::string>(),
          "Labels from a label map of nibabel, SimpleITK, TorchIO or MONAI, in its place in the world. "
          "`names` is indexed by value, as in `from_map`.")
      .def_prop_ro("grid", &Labels::grid, "Where the labels' voxels lie in the world.")
      .def_prop_ro("structures", &Labels::structures, "The list of structures.")
      .def_prop_ro(
          "names",
          [](const Labels& l) {
            std::vector<std::string> names;
            for (const Structure& structure : l.structures()) names.push_back(structure.name);
            return names;
          },
          "The structures' names, in their order.")
      .def(
          "mask",
          [](const Labels& l, std::string_view name) {
            const auto [k, j, i] = array_shape(l.grid());
            return nb::cast(to_numpy(l.mask(name), {k, j, i})).attr("view")("bool");
          },
          "name"_a, nb::sig("def mask(self, name: str) -> numpy.typing.NDArray[numpy.bool_]"),
          "A bool array [k, j, i] that is true inside the structures that match `name`.")
      .def("centroid", &Labels::centroid, "name"_a,
           "The centre in the world (LPS, mm) of the structures that match `name`, or None if they have no "
           "voxel.")
      .def("to_map", &Labels::to_map,
           "A Volume with each voxel's structure id, or 0. Where structures overlap, the earlier one counts.")
      .def("resampled", &Labels::resampled, "grid"_a, WithoutGil(),
           "The same structures on another grid. Each voxel takes the labels of the one nearest to it in the "
           "world.")
      .def("__repr__", [](const Labels& l) {
        const auto [ni, nj, nk] = l.grid().size();
        return message("<Labels ", ni, "x", nj, "x", nk, ", ", l.structures().size(), " structures>");
      });
  show_notes(labels);
  pickle_as_call(labels, [](const Labels& l) { return nb::make_tuple(l.grid(), l.structures()); });
}

}  // namespace drrkit::python
