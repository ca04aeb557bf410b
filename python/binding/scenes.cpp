#include "drrkit/error.hpp"
#include "drrkit/renderer/scene.hpp"
#include "python/binding/binding.hpp"
#include "support/message.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kMeshDoc =
    R"doc(A closed surface of triangles, such as an implant's.

Vertices that coincide are joined, triangles that face inwards are turned, and small holes are filled
with a FileWarning. Larger holes are refused. A shell that lies wholly inside another is a cavity.

Args:
    vertices: [V, 3], in mm.
    triangles: [F, 3], as indices of vertices, counted from 0.)doc";

constexpr const char* kBodyDoc =
    R"doc(A volume that moves as one in a Scene, with its labels, materials and landmarks.

Its values become a mixture of water and cortical bone. A structure's name may hold the wildcards `*`,
`?` and `[...]`. Where two structures in `materials` or in `densities` overlap, the earlier one counts.

Args:
    volume: the CT.
    labels: its structures, on any grid. They are matched by position in the world.
    materials: structures whose voxels are of another material, as in `{"implant": "titanium"}`.
    landmarks: points of the world (LPS, mm) that move with the body.
    densities: structures with a factor on their attenuation, as in `{"lung*": 1.2}`.
    extend_ends: the mm by which the body goes on, blurred, past each end of the volume's long axis.
    keep_mass: structures, such as lungs, that thin as a displacement field expands them.)doc";

constexpr const char* kSplitDoc =
    R"doc(Divides the body into parts that can move apart.

Together they attenuate as the whole does, and one that moves leaves air behind.

Args:
    groups: for each part, one or several structures, as in `["femur*", ["tibia", "fibula"]]`.

Returns:
    A Body of what the groups leave, and then one for each group.)doc";

constexpr const char* kToolDoc =
    R"doc(A closed mesh of one material in a Scene, such as a screw or a wire.

Args:
    name: what the scene's `targets` call it.
    mesh: its shape. Until a motion moves it, the mesh's coordinates are the world's (LPS, mm).
    material: a Material or its text, such as "titanium".
    displaces: whether it takes the place of the bodies' tissue. Otherwise it adds to it.
    landmarks: points in the mesh's coordinates, which move with the tool.)doc";

constexpr const char* kLiveBodyDoc =
    R"doc(A body whose voxels are read from a tensor at every call, and so can have a gradient.

`drrkit.torch.Simulator` takes that tensor as `fractions`, [materials, k, j, i]. It holds each
material's density, relative to that material's own.

Args:
    grid: where the voxels lie in the world.
    materials: a Material or its text for each channel, such as `["water", "bone"]`.)doc";

constexpr const char* kSceneDoc =
    R"doc(What a Simulator renders: bodies, tools and at most one live body.

These are the scene's objects, in that order, and each can have a motion in each view. Objects that
overlap add up, unless a tool displaces the tissue.

Args:
    bodies: each a Body or a Volume.
    tools: each a Tool.
    targets: the structures and tools whose lengths, masks and shares can be rendered. A pattern such as
        `"rib*"` makes one target of all that match.
    live: a LiveBody.

Example:
    >>> import drrkit
    >>> phantom = drrkit.make_phantom(8)
    >>> body = drrkit.Body(phantom.ct, drrkit.Labels.from_map(phantom.labels, phantom.label_names))
    >>> screw = drrkit.Tool("screw", drrkit.make_screw(), "titanium")
    >>> scene = drrkit.Scene([body], [screw], targets=["heart", "rib*", "screw"])
    >>> camera = drrkit.CArm(drrkit.Panel(32, 32, 16.0)).view("ap")
    >>> drrkit.Simulator(scene, device="cpu").render(camera, masks=True).masks.shape
    (1, 3, 32, 32))doc";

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
  nb::class_<Mesh> mesh(module, "Mesh", kMeshDoc);
  mesh.def("__init__", make_mesh, "vertices"_a, "triangles"_a)
      .def_prop_ro("vertices", vertex_table, nb::rv_policy::reference,
                   "A copy of the vertices in mm, as float64 [V, 3].")
      .def_prop_ro("triangles", triangle_table, nb::rv_policy::reference,
                   "A copy of the triangles' vertex indices, as int32 [F, 3]. They turn anticlockwise seen "
                   "from outside.")
      .def_prop_ro("volume", &Mesh::volume, "The enclosed volume, in cubic millimetres.")
      .def("moved", &Mesh::moved, "new_from_old"_a,
           "The mesh with every vertex moved by the Pose `new_from_old`.")
      .def("__repr__",
           [](const Mesh& m) { return message("<Mesh of ", m.triangles().size(), " triangles>"); });
  pickle_as_call(mesh, [](const Mesh& m) { return nb::make_tuple(vertex_table(m), triangle_table(m)); });
  module.def("make_wire", make_wire, "length"_a = kWireLength, "diameter"_a = kWireDiameter,
             "A mesh of a straight wire, `length` by `diameter` mm. Its tip is at the origin, and its shaft "
             "along +z.");
  module.def("make_screw", make_screw, "length"_a = kScrewLength, "diameter"_a = kScrewDiameter,
             "A mesh of a screw with its tip at the origin, and its shaft along +z. `length` includes the "
             "head, and `diameter` is the thread's, both in mm.");
  module.def("make_sphere", make_sphere, "radius"_a, "subdivisions"_a = 4,
             "A mesh of a ball of `radius` mm about the origin, with `20 * 4**subdivisions` triangles.");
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
  nb::class_<Body> body(module, "Body", kBodyDoc);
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
      .def_ro("keep_mass", &Body::keep_mass, "The structures that thin as a displacement field expands them.")
      .def_prop_ro("densities", densities_of,
                   "A dict from structures' names to factors on their attenuation.")
      .def_ro("extend_ends", &Body::extend_ends,
              "The mm by which the body goes on, blurred, past each end of the volume's long axis.")
      .def_ro("volume", &Body::volume, "The body's CT.")
      .def_ro("labels", &Body::labels, "The body's structures, or None.")
      .def_prop_ro("materials", materials_of,
                   "A dict from structures' names to the materials that replace their voxels.")
      .def_ro("landmarks", &Body::landmarks,
              "The named points of the world (LPS, mm) that move with the body.")
      .def(
          "split",
          [](const Body& whole, const std::vector<OneOrMore>& groups) {
            return split(whole, as_lists(groups));
          },
          "groups"_a, WithoutGil(), kSplitDoc);
  pickle_as_call(body, [](const Body& b) {
    return nb::make_tuple(b.volume, b.labels, materials_of(b), b.landmarks, densities_of(b), b.extend_ends,
                          b.keep_mass);
  });
}

}  // namespace

void bind_scenes(nb::module_& module) {
  bind_mesh(module);
  bind_body(module);

  nb::class_<Tool> tool(module, "Tool", kToolDoc);
  tool.def(
          "__init__",
          [](Tool* self, const std::string& name, const Mesh& mesh, const MaterialLike& material,
             bool displaces, const std::vector<Landmark>& landmarks) {
            new (self) Tool{name, mesh, material_of(material), displaces, landmarks};
          },
          "name"_a, "mesh"_a, "material"_a, "displaces"_a = false, "landmarks"_a = std::vector<Landmark>())
      .def_ro("name", &Tool::name, "The name by which a scene's `targets` select the tool.")
      .def_ro("mesh", &Tool::mesh, "The tool's shape in mm, before any motion.")
      .def_ro("material", &Tool::material, "What the tool is made of.")
      .def_ro("displaces", &Tool::displaces,
              "Whether the tool takes the place of the bodies' tissue, and does not add to it.")
      .def_ro("landmarks", &Tool::landmarks,
              "The named points that move with the tool, in the mesh's coordinates (mm).");
  pickle_as_call(tool, [](const Tool& t) {
    return nb::make_tuple(t.name, t.mesh, t.material, t.displaces, t.landmarks);
  });

  nb::class_<LiveBody> live(module, "LiveBody", kLiveBodyDoc);
  live.def(
          "__init__",
          [](LiveBody* self, const Grid& grid, const std::vector<MaterialLike>& materials) {
            LiveBody made{grid, {}};
            for (const MaterialLike& material : materials) made.materials.push_back(material_of(material));
            new (self) LiveBody(std::move(made));
          },
          "grid"_a, "materials"_a)
      .def_ro("grid", &LiveBody::grid, "Where the voxels of `fractions` lie in the world.")
      .def_ro("materials", &LiveBody::materials, "The material of each channel of `fractions`.");
  pickle_as_call(live, [](const LiveBody& l) { return nb::make_tuple(l.grid, l.materials); });

  nb::class_<Scene> scene(module, "Scene", kSceneDoc);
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
      .def_ro("bodies", &Scene::bodies, "The list of bodies, which are the scene's first objects.")
      .def_ro("tools", &Scene::tools, "The list of tools, which follow the bodies among the scene's objects.")
      .def_ro("targets", &Scene::targets,
              "The structures and tools whose lengths, masks and shares can be rendered.")
      .def_ro("live", &Scene::live, "The LiveBody, which is the scene's last object, or None.");
  pickle_as_call(scene, [](const Scene& s) { return nb::make_tuple(s.bodies, s.tools, s.targets, s.live); });

  module.def(
      "tissue_fractions",
      [](const Volume& volume) {
        const auto [k, j, i] = array_shape(volume.grid());
        return to_numpy(tissue_fractions(volume), {2, k, j, i});
      },
      "volume"_a,
      "The densities of water and bone that a volume stands for, each relative to its own, as float32 [2, k, "
      "j, i]. They are the `fractions` of `LiveBody(volume.grid, ['water', 'bone'])`.");
}

}  // namespace drrkit::python
