#include "drrkit/io/field_file.hpp"
#include "drrkit/renderer/deformation_model.hpp"
#include "python/binding/arrays.hpp"
#include "support/require.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kFieldDoc =
    R"doc(A displacement u on a grid, which deforms a patient.

As in ITK, the deformed patient has at x what the CT has at x + u(x). The field is linear between its
nodes, keeps its outermost values for half a step beyond them, and is zero further out.

Args:
    displacement: [3, k, j, i], in mm along L, P and S. It is copied.
    world_from_field: [4, 4], from a node's (i, j, k, 1) to the world (LPS, mm).)doc";

NumpyArray<const float> values_of(const DisplacementField& field) {
  const auto [k, j, i] = array_shape(field.grid());
  return {field.values().data(), {3, k, j, i}, nb::cast(field, nb::rv_policy::copy)};
}

void bind_field(nb::module_& module) {
  nb::class_<DisplacementField> field(module, "DisplacementField", nb::dynamic_attr(), kFieldDoc);
  field
      .def(
          "__init__",
          [](DisplacementField* self, const ArrayLike<float>& displacement,
             const Eigen::Matrix4d& world_from_field) {
            const auto& array = displacement.array;
            require_that(array.ndim() == 4 && array.shape(0) == 3, "the displacement must be [3, k, j, i]");
            new (self) DisplacementField(
                Grid({displacement.side(3), displacement.side(2), displacement.side(1)}, world_from_field),
                {array.data(), array.data() + array.size()});
          },
          "displacement"_a, "world_from_field"_a)
      .def_prop_ro("displacement", values_of, nb::rv_policy::reference,
                   "The vectors in mm along L, P and S, as read-only float32 [3, k, j, i].")
      .def_prop_ro(
          "world_from_field", [](const DisplacementField& f) { return f.grid().world_from_index(); },
          "The float64 [4, 4] matrix from a node's (i, j, k, 1) to the world (LPS, mm).")
      .def_prop_ro("grid", &DisplacementField::grid, "The grid of the field's nodes.")
      .def("least_jacobian", least_jacobian, WithoutGil(),
           "The least determinant of the Jacobian of x + u(x). The field folds unless it is positive.")
      .def(
          "deform", [](const DisplacementField& f, const Volume& volume) { return deform(volume, f); },
          "original"_a, WithoutGil(), "The deformed volume, interpolated linearly on the original's grid.")
      .def(
          "deform", [](const DisplacementField& f, const Labels& labels) { return deform(labels, f); },
          "original"_a, WithoutGil(), "The deformed labels, by the nearest voxel on the original's grid.")
      .def(
          "deform", [](const DisplacementField& f, const Point3D& point) { return deform(point, f); },
          "original"_a, "Where a point of the CT (LPS, mm) goes, or None if the field brings it nowhere.")
      .def("__repr__", [](const DisplacementField& f) {
        const auto [ni, nj, nk] = f.grid().size();
        const auto [least, most] = std::ranges::minmax(f.values());
        return message("<DisplacementField ", ni, "x", nj, "x", nk, ", ", least, " to ", most, " mm>");
      });
  show_notes(field);
  pickle_as_call(field, [](const DisplacementField& f) {
    return nb::make_tuple(values_of(f), f.grid().world_from_index());
  });
  module.def(
      "read_field",
      [](const std::filesystem::path& file) {
        const LoadedField loaded = read_field(file);
        return std::pair(loaded.field, as_pairs(loaded.notes));
      },
      "path"_a, WithoutGil());
  module.def("write_field", write_field, "path"_a, "field"_a, WithoutGil(),
             "Writes a displacement field as .nii or .nii.gz, atomically. Its vectors are LPS and mm, as ITK "
             "and ANTs write them.");
}

void bind_model(nb::module_& module) {
  nb::class_<Posture>(module, "Posture")
      .def(nb::init<double, double, Vector3D, double, std::vector<Vector3D>, std::vector<Vector3D>,
                    std::int64_t>());
  module.attr("WARP_SCALE") = Posture{}.warp_scale;
  nb::class_<DeformationModel>(module, "PreparedDeformation")
      .def(
          "__init__",
          [](DeformationModel* self, const Body& body,
             const std::vector<std::pair<OneOrMore, std::optional<Point3D>>>& bones, const OneOrMore& lungs,
             std::optional<double> spacing, std::optional<double> margin, std::string_view device,
             std::uintptr_t stream) {
            DeformationOptions options{{}, as_list(lungs), spacing, margin};
            for (const auto& [structures, joint] : bones)
              options.bones.push_back({as_list(structures), joint});
            const nb::gil_scoped_release unlocked;
            new (self) DeformationModel(body, options, Device::parse(device), stream_of(stream));
          },
          "body"_a, "bones"_a, "lungs"_a, "spacing"_a.none(), "margin"_a.none(), "device"_a, "stream"_a)
      .def_prop_ro("nbytes", &DeformationModel::bytes)
      .def_prop_ro("warnings", [](const DeformationModel&) { return std::vector<std::string>(); })
      .def_prop_ro("grid", &DeformationModel::grid, nb::rv_policy::copy)
      .def_prop_ro("joints", &DeformationModel::joints, nb::rv_policy::copy)
      .def("field", &DeformationModel::field, WithoutGil())
      .def("motions_of", &DeformationModel::motions_of)
      .def("scratch_bytes", &DeformationModel::scratch_bytes)
      .def(
          "fill",
          [](const DeformationModel& self, const Borrowed& parameters, const Borrowed& seeds,
             const Borrowed& fields, const Borrowed& scratch, std::uintptr_t stream) {
            self.fill(parameters.array(), seeds.array(), fields.array(), scratch.array(), stream_of(stream));
          },
          WithoutGil())
      .def(
          "backward",
          [](const DeformationModel& self, const Borrowed& parameters, const Borrowed& seeds,
             const Borrowed& by_fields, const Borrowed& by_parameters, const Borrowed& scratch,
             std::uintptr_t stream) {
            self.backward(parameters.array(), seeds.array(), by_fields.array(), by_parameters.array(),
                          scratch.array(), stream_of(stream));
          },
          WithoutGil());
}

}  // namespace

void bind_deformation(nb::module_& module) {
  bind_field(module);
  bind_model(module);
  module.def("deformation_scratch_bytes", deformation_scratch_bytes, "views"_a, "gradient_values"_a);
}

}  // namespace drrkit::python
