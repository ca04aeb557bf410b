// The simulator's calls, for the package's own use: drrkit and drrkit.torch are their public faces.
#include "drrkit/renderer/simulator.hpp"

#include "python/binding/arrays.hpp"

namespace drrkit::python {
namespace {

/// By the names that drrkit.torch gives them.
using NamedArrays = std::map<std::string, Borrowed>;

std::optional<Array> named(const NamedArrays& arrays, const char* name) {
  const auto found = arrays.find(name);
  return found == arrays.end() ? std::nullopt : std::optional(found->second.array());
}

SceneGradients by_inputs(const NamedArrays& a) {
  return {named(a, "world_from_camera"), named(a, "K"),           named(a, "motions"),
          named(a, "fractions"),         named(a, "paths"),       named(a, "weights"),
          named(a, "photons"),           named(a, "displacement")};
}

OutputGradients by_outputs(const NamedArrays& a) {
  return {named(a, "images"), named(a, "paths"), named(a, "lengths"), named(a, "shares"),
          named(a, "landmarks")};
}

/// The arguments that all passes of one render share.
struct Simulation {
  const Simulator* simulator;
  int width, height;
  double sdd;
  NamedArrays inputs, settings;
  std::uint64_t seed;
  bool has_cameras;
  std::uintptr_t handle;

  void render(const OutputArrays& outputs, const Borrowed& workspace, Pass pass) const {
    simulator->render(views(), exposures(), outputs_of(outputs), workspace.array(), pass, stream_of(handle));
  }
  void trace(const Borrowed& paths, const Borrowed& workspace, Pass pass) const {
    simulator->trace(views(), exposures(), paths.array(), workspace.array(), pass, stream_of(handle));
  }
  void backward(const Borrowed& record, const NamedArrays& given, const NamedArrays& wanted,
                const Borrowed& workspace) const {
    simulator->backward(views(), exposures(), record.array(), by_outputs(given), by_inputs(wanted),
                        workspace.array(), stream_of(handle));
  }
  void tangent(const Borrowed& record, const NamedArrays& given, const NamedArrays& wanted,
               const Borrowed& workspace) const {
    simulator->tangent(views(), exposures(), record.array(), by_inputs(given), by_outputs(wanted),
                       workspace.array(), stream_of(handle));
  }

  Views views() const {
    return {inputs.at("world_from_camera").array(),
            inputs.at("K").array(),
            width,
            height,
            sdd,
            std::nullopt,
            named(inputs, "sdd")};
  }
  Exposures exposures() const {
    return {named(inputs, "motions"),
            named(inputs, "spectrum"),
            named(inputs, "photons"),
            named(inputs, "samples"),
            named(inputs, "fractions"),
            seed,
            arrays_of(settings),
            named(inputs, "paths"),
            named(inputs, "weights"),
            has_cameras,
            inputs.contains("displacement")
                ? std::optional(
                      Deformation{inputs.at("displacement").array(), inputs.at("world_from_field").array()})
                : std::nullopt};
  }
};

/// Each list has a value for each camera.
nb::dict render_shots(const Simulator& simulator, const std::vector<Camera>& cameras,
                      const std::vector<std::vector<Pose>>& motions, const std::vector<int>& spectrum,
                      const std::vector<std::optional<double>>& photons,
                      const std::vector<std::int64_t>& samples,
                      const std::vector<decltype(Shot::settings)>& settings,
                      const std::vector<std::optional<DisplacementField>>& fields, std::uint64_t seed,
                      bool lengths, bool masks, bool shares, bool landmarks, bool cut, bool scatter) {
  std::vector<Shot> shots;
  shots.reserve(cameras.size());
  for (std::size_t n = 0; n < cameras.size(); ++n)
    shots.push_back({cameras[n], motions.at(n), spectrum.at(n), photons.at(n), samples.at(n), settings.at(n),
                     fields.at(n)});
  Radiographs result;
  {
    const nb::gil_scoped_release unlocked;
    result = simulator.render(shots, seed, {lengths, masks, shares, landmarks, cut, scatter});
  }
  return flat_arrays(std::move(result));
}

}  // namespace

void bind_simulator(nb::module_& module) {
  nb::enum_<Pass>(module, "Pass")
      .value("plain", Pass::plain)
      .value("recorded", Pass::recorded)
      .value("backward", Pass::backward);
  using Maybe = MaybeBorrowed;
  nb::class_<OutputArrays>(module, "SceneOutputs")
      .def(nb::init<Borrowed, Maybe, Maybe, Maybe, Maybe, Maybe, Maybe, Maybe, Maybe, Maybe>(), "images"_a,
           "lengths"_a = nb::none(), "masks"_a = nb::none(), "shares"_a = nb::none(),
           "landmarks"_a = nb::none(), "in_view"_a = nb::none(), "cut"_a = nb::none(),
           "photons"_a = nb::none(), "scatter"_a = nb::none(), "scatter_parts"_a = nb::none());
  nb::class_<Simulator>(module, "PreparedScene")
      .def(
          "__init__",
          [](Simulator* self, const Scene& scene, const Physics& physics, std::string_view device,
             std::string_view quality, std::uintptr_t stream, std::optional<std::size_t> memory) {
            const nb::gil_scoped_release unlocked;
            new (self) Simulator(scene, physics, Device::parse(device), parse_quality(quality),
                                 stream_of(stream), memory);
          },
          "scene"_a, "physics"_a, "device"_a, "quality"_a, "stream"_a, "memory"_a.none())
      .def_prop_ro("nbytes", &Simulator::bytes)
      .def_prop_ro("warnings", &Simulator::warnings)
      .def_prop_ro("materials", [](const Simulator& self) { return self.materials(); })
      .def_prop_ro("target_names", &Simulator::target_names)
      .def_prop_ro("landmark_names", &Simulator::landmark_names)
      .def("render", render_shots, "cameras"_a, "motions"_a, "spectrum"_a, "photons"_a, "samples"_a,
           "settings"_a, "fields"_a, "seed"_a, "lengths"_a, "masks"_a, "shares"_a, "landmarks"_a, "cut"_a,
           "scatter"_a, "Each of the outputs, flat.")
      .def(
          "workspace_bytes",
          [](const Simulator& self, int views, int width, int height, Pass pass, int bits) {
            return self.workspace_bytes(views, width, height, pass, {Scalar::floating, bits});
          },
          "views"_a, "width"_a, "height"_a, "kind"_a, "bits"_a);
  nb::class_<Simulation>(module, "Simulation")
      .def(nb::init<const Simulator*, int, int, double, NamedArrays, NamedArrays, std::uint64_t, bool,
                    std::uintptr_t>())
      .def("render", &Simulation::render, WithoutGil())
      .def("trace", &Simulation::trace, WithoutGil())
      .def("backward", &Simulation::backward, WithoutGil())
      .def("tangent", &Simulation::tangent, WithoutGil());
}

}  // namespace drrkit::python
