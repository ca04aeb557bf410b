#include "drrkit/geometry/labels.hpp"

#include "python/binding/binding.hpp"
#include "support/message.hpp"
#include "support/unicode.hpp"

namespace drrkit::python {
namespace {

using RunTable = nb::ndarray<nb::numpy, const std::uint64_t, nb::shape<-1, 2>, nb::c_contig>;

RunTable run_table(const Structure& structure) {
  std::vector<std::uint64_t> table;
  table.reserve(2 * structure.runs.size());
  for (const auto& [start, length] : structure.runs) table.insert(table.end(), {start, length});
  return RunTable(to_numpy(std::move(table), {structure.runs.size(), 2}));
}

void bind_structure(nb::module_& module) {
  nb::class_<Structure> structure(module, "Structure", "A named set of voxels.");
  structure
      .def(
          "__init__",
          [](Structure* self, int id, std::string name, const RunTable& table) {
            std::vector<Structure::Run> runs(table.shape(0));
            for (std::size_t r = 0; r < runs.size(); ++r) runs[r] = {table(r, 0), table(r, 1)};
            new (self) Structure{id, std::move(name), std::move(runs)};
          },
          "id"_a, "name"_a, "runs"_a)
      .def_ro("id", &Structure::id, "Its value in a label map.")
      .def_ro("name", &Structure::name)
      .def_prop_ro("runs", run_table, nb::rv_policy::reference,
                   "[N, 2]: the start and length of each run of voxels, in flattened [k, j, i] order.")
      .def_prop_ro("voxel_count", &Structure::voxel_count)
      .def("__repr__", [](const Structure& s) {
        return message("<Structure ", s.id, " '", printable(s.name, 200), "', ", s.voxel_count(), " voxels>");
      });
  compare_as_value(structure);
  pickle_as_call(structure, [](const Structure& s) { return nb::make_tuple(s.id, s.name, run_table(s)); });
}

}  // namespace

void bind_labels(nb::module_& module) {
  bind_structure(module);
  nb::class_<Labels> labels(module, "Labels", "Structures on a grid. They may overlap, and may be empty.",
                            nb::dynamic_attr());
  labels.def(nb::init<const Grid&, std::vector<Structure>>(), "grid"_a, "structures"_a)
      .def_static(
          "from_map",
          [](const Volume& map, const std::vector<std::string>& names) {
            return Labels::from_map(map, names);
          },
          "map"_a, "names"_a = std::vector<std::string>(),
          "One structure for each value but 0, named `names[value]`, or else 'label_VALUE'.")
      .def_static(
          "from_image",
          [](nb::handle image, const std::vector<std::string>& names) {
            return Labels::from_map(nb::cast<Volume>(nb::type<Volume>().attr("from_image")(image, "hu")),
                                    names);
          },
          "image"_a, "names"_a = std::vector<std::string>(),
          "As `from_map`, for a label map of nibabel, SimpleITK, TorchIO or MONAI.")
      .def_prop_ro("grid", &Labels::grid)
      .def_prop_ro("structures", &Labels::structures)
      .def_prop_ro("names",
                   [](const Labels& l) {
                     std::vector<std::string> names;
                     for (const Structure& structure : l.structures()) names.push_back(structure.name);
                     return names;
                   })
      .def(
          "mask",
          [](const Labels& l, std::string_view name) {
            const auto [k, j, i] = array_shape(l.grid());
            return nb::cast(to_numpy(l.mask(name), {k, j, i})).attr("view")("bool");
          },
          "name"_a, nb::sig("def mask(self, name: str) -> numpy.typing.NDArray[numpy.bool_]"),
          "[k, j, i]: true inside the structures of that name.")
      .def("centroid", &Labels::centroid, "name"_a,
           "The centre of the structures of that name, if they have a voxel.")
      .def("to_map", &Labels::to_map,
           "Each voxel's id, or 0. Where structures overlap, the earlier one counts.")
      .def("resampled", &Labels::resampled, "grid"_a, WithoutGil(),
           "The same structures on another grid, by physical position.")
      .def("__repr__", [](const Labels& l) {
        const auto [ni, nj, nk] = l.grid().size();
        return message("<Labels ", ni, "x", nj, "x", nk, ", ", l.structures().size(), " structures>");
      });
  show_notes(labels);
  pickle_as_call(labels, [](const Labels& l) { return nb::make_tuple(l.grid(), l.structures()); });
}

}  // namespace drrkit::python
