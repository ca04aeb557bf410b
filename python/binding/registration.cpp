#include "python/binding/binding.hpp"
#include "registration/common/report.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kFitLandmarksDoc =
    R"doc(Finds a camera's pose from four or more points and their places in its image.

Args:
    camera: it gives the detector and K. Its own pose does not matter.
    points: [N, 3], in the world (LPS, mm), and not all on one line.
    pixels: [N, 2], as (column, row).

Returns:
    The camera, moved so that it sees the points at those pixels.)doc";

/// (image, camera, mask)
using XrayTuple = std::tuple<ArrayLike<float>, Camera, std::optional<ArrayLike<float>>>;

std::vector<Xray> xrays_of(const std::vector<XrayTuple>& views) {
  std::vector<Xray> xrays;
  xrays.reserve(views.size());
  for (const auto& [image, camera, mask] : views)
    xrays.push_back({image_of(image), camera, mask ? std::optional(image_of(*mask)) : std::nullopt});
  return xrays;
}

Registration solve(const Registrar& registrar, const std::vector<XrayTuple>& views,
                   const RegistrationOptions& options, const std::vector<Pose>& start,
                   const Registration* previous) {
  const std::vector<Xray> xrays = xrays_of(views);
  const nb::gil_scoped_release unlocked;
  return previous != nullptr ? registrar.track(xrays, *previous, options)
                             : registrar.solve(xrays, options, start);
}

Camera fit_to_landmarks(const Camera& camera, const ArrayLike<double>& points,
                        const ArrayLike<double>& pixels) {
  const auto &in_3d = points.array, &in_2d = pixels.array;
  require_that(in_3d.ndim() == 2 && in_3d.shape(1) == 3 && in_2d.ndim() == 2 && in_2d.shape(1) == 2,
               "points must be [N, 3], and pixels [N, 2]");
  std::vector<Point3D> places(in_3d.shape(0));
  std::vector<Pixel> shadows(in_2d.shape(0));
  for (std::size_t n = 0; n < places.size(); ++n)
    places[n] = Point3D::from(Eigen::Vector3d(in_3d.data() + 3 * n));
  for (std::size_t n = 0; n < shadows.size(); ++n)
    shadows[n] = {in_2d.data()[2 * n], in_2d.data()[2 * n + 1]};
  return fit_landmarks(camera, places, shadows);
}

void bind_options(nb::module_& module) {
  using Options = RegistrationOptions;
  nb::class_<Options>(module, "RegistrationOptions")
      .def(nb::init())
      .def_prop_rw(
          "similarity", [](const Options& self) { return to_string(self.similarity); },
          [](Options& self, std::string_view name) { self.similarity = parse_similarity(name); })
      .def_rw("search_degrees", &Options::search_degrees)
      .def_rw("search_mm", &Options::search_mm)
      .def_rw("starts", &Options::starts, nb::arg().none())
      .def_rw("intrinsics", &Options::intrinsics)
      .def_rw("resolution", &Options::resolution)
      .def_rw("anywhere", &Options::anywhere)
      .def_rw("primary_limits", &Options::primary_limits, nb::arg().none())
      .def_rw("secondary_limits", &Options::secondary_limits, nb::arg().none())
      .def_rw("roll_limits", &Options::roll_limits, nb::arg().none())
      .def_rw("distance_limits", &Options::distance_limits, nb::arg().none())
      .def_rw("hold", &Options::hold)
      .def_rw("prior", &Options::prior)
      .def_rw("calibration_tolerance", &Options::calibration_tolerance);
}

}  // namespace

void bind_registration(nb::module_& module) {
  bind_registration_results(module);
  bind_options(module);
  nb::class_<Registrar>(module, "PreparedBodies")
      .def(
          "__init__",
          [](Registrar* self, const std::vector<std::variant<const Volume*, const Tool*>>& given,
             std::string_view device) {
            std::vector<Solid> bodies;
            for (const auto& each : given)
              std::visit([&](const auto* solid) { bodies.emplace_back(*solid); }, each);
            const nb::gil_scoped_release unlocked;
            new (self) Registrar(bodies, Device::parse(device));
          },
          "bodies"_a, "device"_a)
      .def(
          "__init__",
          [](Registrar* self, const Body& ct, std::string_view device, const std::vector<OneOrMore>& groups,
             bool deformable, const std::vector<Tool>& meshes) {
            const nb::gil_scoped_release unlocked;
            new (self) Registrar(ct, as_lists(groups), Device::parse(device), deformable, meshes);
          },
          "ct"_a, "device"_a, "groups"_a, "deformable"_a, "meshes"_a)
      .def("field", &Registrar::field, WithoutGil())
      .def("solve", solve, "xrays"_a, "options"_a, "start"_a, "previous"_a.none())
      .def(
          "render",
          [](const Registrar& self, const Camera& camera, const std::vector<Pose>& motions) {
            return to_numpy(self.render(camera, motions));
          },
          "camera"_a, "motions"_a)
      .def("write_comparison",
           [](const Registrar& self, const std::filesystem::path& path, const std::vector<XrayTuple>& views,
              const Registration& result, const std::vector<Pose>& start) {
             write_comparison(path, registration::comparisons(self, xrays_of(views), result, start),
                              registration::caption_of(result));
           })
      .def("add_frame", [](const Registrar& self, Animation& animation, int frame,
                           const std::vector<XrayTuple>& views, const Registration& result) {
        registration::add_frame(animation, frame, self, xrays_of(views), result);
      });
  module.def("fit_landmarks", fit_to_landmarks, "camera"_a, "points"_a, "pixels"_a, kFitLandmarksDoc);
}

}  // namespace drrkit::python
