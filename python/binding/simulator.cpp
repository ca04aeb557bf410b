// The simulator's calls, for the package's own use: drrkit and drrkit.torch are their public faces.
#include "drrkit/renderer/simulator.hpp"

#include "python/binding/arrays.hpp"

namespace drrkit::python {
namespace {

/// (camera, motions, spectrum, photons, sample)
using ShotTuple = std::tuple<Camera, std::vector<Pose>, int, std::optional<double>, std::int64_t>;
/// motions, spectrum, photons, samples, fractions
using ExposureArrays = std::array<MaybeBorrowed, 5>;

Exposures exposures_of(const ExposureArrays& arrays, std::uint64_t seed) {
  return {array_of(arrays[0]), array_of(arrays[1]), array_of(arrays[2]),
          array_of(arrays[3]), array_of(arrays[4]), seed};
}

nb::list render_shots(const Simulator& simulator, const nb::list& tuples, std::uint64_t seed,
                      const std::array<bool, 4>& wanted) {
  std::vector<Shot> shots;
  for (const nb::handle each : tuples) shots.push_back(std::make_from_tuple<Shot>(nb::cast<ShotTuple>(each)));
  Radiographs result;
  {
    const nb::gil_scoped_release unlocked;
    result = simulator.render(shots, seed, {wanted[0], wanted[1], wanted[2], wanted[3]});
  }
  nb::list arrays;
  const auto add = [&](auto& values) {
    const std::size_t size = values.size();
    arrays.append(to_numpy(std::move(values), {size}));
  };
  add(result.images), add(result.lengths), add(result.masks), add(result.shares), add(result.landmarks),
      add(result.in_view);
  return arrays;
}

}  // namespace

void bind_simulator(nb::module_& module) {
  nb::enum_<Pass>(module, "Pass")
      .value("plain", Pass::plain)
      .value("recorded", Pass::recorded)
      .value("backward", Pass::backward);
  nb::class_<Simulator>(module, "PreparedScene")
      .def(
          "__init__",
          [](Simulator* self, const Scene& scene, const Physics& physics, std::string_view device,
             std::string_view quality, std::uintptr_t stream) {
            const nb::gil_scoped_release unlocked;
            new (self)
                Simulator(scene, physics, Device::parse(device), parse_quality(quality), stream_of(stream));
          },
          "scene"_a, "physics"_a, "device"_a, "quality"_a, "stream"_a)
      .def_prop_ro("nbytes", &Simulator::bytes)
      .def_prop_ro("target_names", &Simulator::target_names)
      .def_prop_ro("landmark_names", &Simulator::landmark_names)
      .def("render", render_shots, "shots"_a, "seed"_a, "wanted"_a, "Each of the outputs, flat.")
      .def(
          "workspace_bytes",
          [](const Simulator& self, int views, int width, int height, Pass pass, int bits) {
            return self.workspace_bytes(views, width, height, pass, {Scalar::floating, bits});
          },
          "views"_a, "width"_a, "height"_a, "kind"_a, "bits"_a)
      .def(
          "forward",
          [](const Simulator& self, const Size& size, const Borrowed& poses, const Borrowed& k,
             const ExposureArrays& exposures, std::uint64_t seed, const OutputArrays& outputs,
             const Borrowed& workspace, Pass pass, std::uintptr_t stream) {
            self.render(views_of(size, {}, poses, k), exposures_of(exposures, seed), outputs_of(outputs),
                        workspace.array(), pass, stream_of(stream));
          },
          "size"_a, "world_from_camera"_a, "K"_a, "exposures"_a, "seed"_a, "outputs"_a, "workspace"_a,
          "kind"_a, "stream"_a, WithoutGil())
      .def(
          "backward",
          [](const Simulator& self, const Size& size, const Borrowed& poses, const Borrowed& k,
             const ExposureArrays& exposures, const Borrowed& record, const Borrowed& gradient,
             const std::array<MaybeBorrowed, 4>& results, const Borrowed& workspace, std::uintptr_t stream) {
            self.backward(
                views_of(size, {}, poses, k), exposures_of(exposures, 0), record.array(), gradient.array(),
                {array_of(results[0]), array_of(results[1]), array_of(results[2]), array_of(results[3])},
                workspace.array(), stream_of(stream));
          },
          "size"_a, "world_from_camera"_a, "K"_a, "exposures"_a, "record"_a, "gradient"_a, "results"_a,
          "workspace"_a, "stream"_a, WithoutGil(),
          "`results` are the gradients of world_from_camera, K, the motions and the fractions.");
}

}  // namespace drrkit::python
