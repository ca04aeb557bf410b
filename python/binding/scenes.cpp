#include "drrkit/error.hpp"
#include "drrkit/renderer/scene.hpp"
#include "python/binding/binding.hpp"
#include "support/message.hpp"

namespace drrkit::python {
namespace {

NumpyArray<double> vertex_table(const Mesh& mesh) {
  std::vector<double> values;
  for (const Point3D& vertex : mesh.vertices()) values.insert(values.end(), {vertex.x, vertex.y, vertex.z});
  return to_numpy(std::move(values), {mesh.vertices().size(), 3});
}

NumpyArray<int> triangle_table(const Mesh& mesh) {
  std::vector<int> values;
  for (const Mesh::Triangle& triangle : mesh.triangles())
    values.insert(values.end(), triangle.begin(), triangle.end());
  return to_numpy(std::move(values), {mesh.triangles().size(), 3});
}

void make_mesh(Mesh* self, const ArrayLike<double>& vertices, const ArrayLike<double>& triangles) {
  for (const auto* table : {&vertices.array, &triangles.array}) {
    if (table->ndim() != 2 || table->shape(1) != 3)
      throw InvalidArgument("vertices and triangles must each be [N, 3]");
  }
  std::vector<Point3D> points(vertices.array.shape(0));
  for (std::size_t n = 0; n < points.size(); ++n)
    points[n] = Point3D::from(Eigen::Vector3d(vertices.array.data() + 3 * n));
  std::vector<Mesh::Triangle> corners(triangles.array.shape(0));
  for (std::size_t n = 0; n < triangles.array.size(); ++n) {
    const double index = triangles.array.data()[n];
    corners[n / 3][n % 3] =
        index >= 0 && index < 1e9 && index == std::floor(index) ? static_cast<int>(index) : -1;
  }
  Mesh mesh(std::move(points), std::move(corners));
  for (const std::string& warning : mesh.warnings()) warn_of_input(warning);
  new (self) Mesh(std::move(mesh));
}

void bind_mesh(nb::module_& module) {
  nb::class_<Mesh> mesh(module, "Mesh", "A closed surface of triangles.");
  mesh.def("__init__", make_mesh, "vertices"_a, "triangles"_a)
      .def_prop_ro("vertices", vertex_table, nb::rv_policy::reference)
      .def_prop_ro("triangles", triangle_table, nb::rv_policy::reference)
      .def_prop_ro("volume", &Mesh::volume, "In cubic millimetres.")
      .def("moved", &Mesh::moved, "new_from_old"_a)
      .def("__repr__",
           [](const Mesh& m) { return message("<Mesh of ", m.triangles().size(), " triangles>"); });
  pickle_as_call(mesh, [](const Mesh& m) { return nb::make_tuple(vertex_table(m), triangle_table(m)); });
  module.def("make_wire", make_wire, "length"_a = kWireLength, "diameter"_a = kWireDiameter,
             "Its tip is at the origin, and its shaft along +z.");
  module.def("make_screw", make_screw, "length"_a = kScrewLength, "diameter"_a = kScrewDiameter,
             "Its tip is at the origin, and its shaft along +z.");
  module.def("make_sphere", make_sphere, "radius"_a, "subdivisions"_a = 4,
             "A ball of `radius` mm about the origin. Each subdivision gives four times the triangles.");
}

using MaterialsByName = nb::typed<nb::dict, nb::str, MaterialLike>;

MaterialsByName materials_of(const Body& body) {
  MaterialsByName materials;
  for (const auto& [name, material] : body.materials) materials[name.c_str()] = material;
  return materials;
}

using FactorsByName = nb::typed<nb::dict, nb::str, double>;

FactorsByName densities_of(const Body& body) {
  FactorsByName factors;
  for (const auto& [name, factor] : body.densities) factors[name.c_str()] = factor;
  return factors;
}

void bind_body(nb::module_& module) {
  nb::class_<Body> body(module, "Body", "A volume that moves as one.");
  body.def(
          "__init__",
          [](Body* self, const Volume& volume, const std::optional<Labels>& labels,
             const std::optional<MaterialsByName>& materials, const std::vector<Landmark>& landmarks,
             const std::optional<FactorsByName>& densities, double extend_ends, const OneOrMore& keep_mass) {
            Body made{volume, labels, {}, landmarks, {}, extend_ends, as_list(keep_mass)};
            for (const auto& [name, factor] : densities.value_or(FactorsByName())) {
              if (!nb::try_cast(nb::make_tuple(name, factor), made.densities.emplace_back()))
                throw nb::type_error("densities must map names to numbers");
            }
            for (const auto& [name, material] : materials.value_or(MaterialsByName())) {
              std::pair<std::string, MaterialLike> entry;
              if (!nb::try_cast(nb::make_tuple(name, material), entry))
                throw nb::type_error("materials must map names to materials");
              made.materials.emplace_back(entry.first, material_of(entry.second));
            }
            new (self) Body(std::move(made));
          },
          "volume"_a, "labels"_a = nb::none(), "materials"_a = nb::none(),
          "landmarks"_a = std::vector<Landmark>(), "densities"_a = nb::none(), "extend_ends"_a = 0,
          "keep_mass"_a = std::vector<std::string>())
      .def_ro("keep_mass", &Body::keep_mass, "Structures that thin as a displacement field expands them.")
      .def_prop_ro("densities", densities_of, "Structures, each with a factor on its attenuation.")
      .def_ro("extend_ends", &Body::extend_ends,
              "The mm by which it goes on, blurred, past each end of its volume.")
      .def_ro("volume", &Body::volume)
      .def_ro("labels", &Body::labels)
      .def_prop_ro("materials", materials_of, "Structures whose voxels are of another material.")
      .def_ro("landmarks", &Body::landmarks)
      .def(
          "split",
          [](const Body& whole, const std::vector<OneOrMore>& groups) {
            return split(whole, as_lists(groups));
          },
          "groups"_a, WithoutGil(), "What the groups of structures leave, and then a body for each group.");
  pickle_as_call(body, [](const Body& b) {
    return nb::make_tuple(b.volume, b.labels, materials_of(b), b.landmarks, densities_of(b), b.extend_ends,
                          b.keep_mass);
  });
}

}  // namespace

void bind_scenes(nb::module_& module) {
  bind_mesh(module);
  bind_body(module);

  nb::class_<Tool> tool(module, "Tool",
                        "A closed mesh of one material, which adds to the tissue or displaces it.");
  tool.def(
          "__init__",
          [](Tool* self, const std::string& name, const Mesh& mesh, const MaterialLike& material,
             bool displaces, const std::vector<Landmark>& landmarks) {
            new (self) Tool{name, mesh, material_of(material), displaces, landmarks};
          },
          "name"_a, "mesh"_a, "material"_a, "displaces"_a = false, "landmarks"_a = std::vector<Landmark>())
      .def_ro("name", &Tool::name)
      .def_ro("mesh", &Tool::mesh)
      .def_ro("material", &Tool::material)
      .def_ro("displaces", &Tool::displaces)
      .def_ro("landmarks", &Tool::landmarks);
  pickle_as_call(tool, [](const Tool& t) {
    return nb::make_tuple(t.name, t.mesh, t.material, t.displaces, t.landmarks);
  });

  nb::class_<LiveBody> live(module, "LiveBody",
                            "A volume for each material, which every call reads from `fractions`.");
  live.def(
          "__init__",
          [](LiveBody* self, const Grid& grid, const std::vector<MaterialLike>& materials) {
            LiveBody made{grid, {}};
            for (const MaterialLike& material : materials) made.materials.push_back(material_of(material));
            new (self) LiveBody(std::move(made));
          },
          "grid"_a, "materials"_a)
      .def_ro("grid", &LiveBody::grid)
      .def_ro("materials", &LiveBody::materials);
  pickle_as_call(live, [](const LiveBody& l) { return nb::make_tuple(l.grid, l.materials); });

  nb::class_<Scene> scene(module, "Scene", "Its objects are its bodies, then its tools, then its live body.");
  scene
      .def(
          "__init__",
          [](Scene* self, const std::vector<nb::typed<nb::object, std::variant<Volume, Body>>>& bodies,
             const std::vector<Tool>& tools, const std::vector<std::string>& targets,
             const std::optional<LiveBody>& live_body) {
            Scene made{{}, tools, targets, live_body};
            for (const nb::object& body : bodies) {
              if (!nb::isinstance<Volume>(body) && !nb::isinstance<Body>(body))
                throw nb::type_error("a body must be a Volume or a Body");
              made.bodies.push_back(nb::isinstance<Body>(body) ? nb::cast<Body>(body)
                                                               : Body{nb::cast<Volume>(body)});
            }
            new (self) Scene(std::move(made));
          },
          "bodies"_a = nb::list(), "tools"_a = std::vector<Tool>(), "targets"_a = std::vector<std::string>(),
          "live"_a = nb::none())
      .def_ro("bodies", &Scene::bodies)
      .def_ro("tools", &Scene::tools)
      .def_ro("targets", &Scene::targets,
              "The structures and tools whose lengths, masks and shares can be rendered.")
      .def_ro("live", &Scene::live);
  pickle_as_call(scene, [](const Scene& s) { return nb::make_tuple(s.bodies, s.tools, s.targets, s.live); });

  module.def(
      "tissue_fractions",
      [](const Volume& volume) {
        const auto [k, j, i] = array_shape(volume.grid());
        return to_numpy(tissue_fractions(volume), {2, k, j, i});
      },
      "volume"_a,
      "[2, k, j, i]: the mixture that a volume stands for, as a LiveBody of ['water', 'bone'] takes it.");
}

}  // namespace drrkit::python
