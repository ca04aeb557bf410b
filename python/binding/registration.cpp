#include "drrkit/io/result_file.hpp"
#include "drrkit/registration/registrar.hpp"
#include "python/binding/binding.hpp"
#include "support/require.hpp"

namespace drrkit::python {
namespace {

/// (image, camera, mask)
using XrayTuple = std::tuple<ArrayLike<float>, Camera, std::optional<ArrayLike<float>>>;

Registration solve(const Registrar& registrar, const std::vector<XrayTuple>& views,
                   const RegistrationOptions& options, const std::vector<Pose>& start,
                   const Registration* previous) {
  std::vector<Xray> xrays;
  xrays.reserve(views.size());
  for (const auto& [image, camera, mask] : views)
    xrays.push_back({image_of(image), camera, mask ? std::optional(image_of(*mask)) : std::nullopt});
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

void bind_results(nb::module_& module) {
  nb::class_<Uncertainty> uncertainty(module, "Uncertainty",
                                      "One standard deviation. The axes are the first camera's.");
  uncertainty.def(nb::init<Vector3D, Vector3D, double>())
      .def_ro("translation", &Uncertainty::translation, "Of the body's centre, in mm; z is depth.")
      .def_ro("rotation", &Uncertainty::rotation, "About that centre, in degrees.")
      .def_ro("mm", &Uncertainty::mm, "Of a typical point of the body.");
  pickle_as_call(uncertainty,
                 [](const Uncertainty& u) { return nb::make_tuple(u.translation, u.rotation, u.mm); });

  nb::class_<BodyFit> fit(module, "BodyFit", "What a registration found for one body.");
  fit.def(nb::init<Pose, double, Uncertainty, bool>())
      .def_ro("motion", &BodyFit::motion, "From where its volume lies to where the given cameras see it.")
      .def_ro("score", &BodyFit::score, "The correlation of X-ray and DRR where it shows.")
      .def_ro("uncertainty", &BodyFit::uncertainty)
      .def_ro("converged", &BodyFit::converged);
  pickle_as_call(
      fit, [](const BodyFit& f) { return nb::make_tuple(f.motion, f.score, f.uncertainty, f.converged); });

  nb::class_<Registration> result(module, "Registration",
                                  "The result of a registration, which may have failed: see `converged`.");
  result.def(nb::init<std::vector<Camera>, std::vector<BodyFit>, bool, std::string, double, int, double>())
      .def(
          nb::init<std::vector<Camera>, std::vector<BodyFit>, bool, std::string, double, int, double, Pose>())
      .def_ro("rest", &Registration::rest,
              "With groups of structures: the motion of the rest of the CT, if the fit used it.")
      .def_ro("cameras", &Registration::cameras,
              "For each X-ray, the camera that sees the first body, unmoved, as it does.")
      .def_ro("bodies", &Registration::bodies)
      .def_ro("converged", &Registration::converged)
      .def_ro("reason", &Registration::reason, "Why it has not converged.")
      .def_ro("score", &Registration::score)
      .def_ro("iterations", &Registration::iterations)
      .def_ro("seconds", &Registration::seconds)
      .def("__repr__", [](const Registration& r) {
        return message("<Registration, score ", r.score, ", ", r.converged ? "converged" : r.reason, ">");
      });
  pickle_as_call(result, [](const Registration& r) {
    const nb::tuple all =
        nb::make_tuple(r.cameras, r.bodies, r.converged, r.reason, r.score, r.iterations, r.seconds);
    return r.rest ? all + nb::make_tuple(*r.rest) : nb::object(all);
  });
}

}  // namespace

void bind_registration(nb::module_& module) {
  bind_results(module);
  nb::class_<RegistrationOptions>(module, "RegistrationOptions")
      .def(nb::init())
      .def(
          "__init__",
          [](RegistrationOptions* self, std::string_view similarity, double degrees, double mm,
             std::optional<int> starts, bool intrinsics, int resolution) {
            new (self) RegistrationOptions{
                parse_similarity(similarity), degrees, mm, starts, intrinsics, resolution};
          },
          "similarity"_a, "search_degrees"_a, "search_mm"_a, "starts"_a.none(), "intrinsics"_a,
          "resolution"_a)
      .def_prop_ro("similarity", [](const RegistrationOptions& self) { return to_string(self.similarity); })
      .def_ro("search_degrees", &RegistrationOptions::search_degrees)
      .def_ro("search_mm", &RegistrationOptions::search_mm)
      .def_ro("resolution", &RegistrationOptions::resolution);
  nb::class_<Registrar>(module, "PreparedBodies")
      .def(
          "__init__",
          [](Registrar* self, const std::vector<Volume>& bodies, std::string_view device) {
            const nb::gil_scoped_release unlocked;
            new (self) Registrar(bodies, Device::parse(device));
          },
          "bodies"_a, "device"_a)
      .def(
          "__init__",
          [](Registrar* self, const Body& ct, std::string_view device, const std::vector<OneOrMore>& groups,
             bool deformable) {
            const nb::gil_scoped_release unlocked;
            new (self) Registrar(ct, as_lists(groups), Device::parse(device), deformable);
          },
          "ct"_a, "device"_a, "groups"_a, "deformable"_a)
      .def("field", &Registrar::field, WithoutGil())
      .def("solve", solve, "xrays"_a, "options"_a, "start"_a, "previous"_a.none())
      .def(
          "render",
          [](const Registrar& self, const Camera& camera, const std::vector<Pose>& motions) {
            return to_numpy(self.render(camera, motions));
          },
          "camera"_a, "motions"_a)
      .def(
          "render_result",
          [](const Registrar& self, const Registration& result, int view) {
            return to_numpy(self.render(result, view));
          },
          "result"_a, "view"_a);
  module.def("fit_landmarks", fit_to_landmarks, "camera"_a, "points"_a, "pixels"_a,
             "`camera`, moved so that it sees the points [N, 3] at the pixels [N, 2], as (column, row). N is "
             "4 or more.");
  module.def("write_transform", write_transform, "path"_a, "motion"_a,
             "Writes an ITK .tfm under which 3D Slicer shows a volume moved so.");
  module.def(
      "write_comparison",
      [](const std::filesystem::path& path, const std::vector<std::array<ArrayLike<float>, 3>>& views) {
        std::vector<Comparison> rows;
        rows.reserve(views.size());
        for (const auto& [xray, before, after] : views)
          rows.push_back({image_of(xray), image_of(before), image_of(after)});
        write_comparison(path, rows);
      },
      "path"_a, "views"_a);
}

}  // namespace drrkit::python
