#include "python/binding/binding.hpp"
#include "registration/common/report.hpp"

namespace drrkit::python {
namespace {

void bind_body_fit(nb::module_& module) {
  nb::class_<Uncertainty> uncertainty(module, "Uncertainty",
                                      "One standard deviation. The axes are the first camera's.");
  uncertainty.def(nb::init<Vector3D, Vector3D, double>())
      .def_ro("translation", &Uncertainty::translation, "Of the body's centre, in mm; z is depth.")
      .def_ro("rotation", &Uncertainty::rotation, "About that centre, in degrees.")
      .def_ro("mm", &Uncertainty::mm, "Of a typical point of the body.");
  pickle_as_call(uncertainty,
                 [](const Uncertainty& u) { return nb::make_tuple(u.translation, u.rotation, u.mm); });

  nb::class_<Rival> rival(module, "Rival", "Another pose of a body that fits about as well.");
  rival.def(nb::init<Pose, double, double, double>())
      .def_ro("motion", &Rival::motion, "As the fit's own.")
      .def_ro("score", &Rival::score, "The correlation of X-ray and DRR where the body shows.")
      .def_ro("mm", &Rival::mm, "How far its centre lies from the fit's.")
      .def_ro("degrees", &Rival::degrees, "How far it is turned from the fit.")
      .def("__repr__", [](const Rival& r) {
        return message("<Rival, ", r.mm, " mm and ", r.degrees, " degrees away, score ", r.score, ">");
      });
  pickle_as_call(rival, [](const Rival& r) { return nb::make_tuple(r.motion, r.score, r.mm, r.degrees); });

  nb::class_<Trajectory> trajectory(module, "Trajectory");
  trajectory.def(nb::init<Pose, Pose, int>());
  pickle_as_call(trajectory,
                 [](const Trajectory& t) { return nb::make_tuple(t.last, t.step, t.frames_lost); });

  nb::class_<BodyFit> fit(module, "BodyFit", "What a registration found for one body.");
  // Pickles of release 0.1 have the first four, and what has converged is matched.
  fit.def("__init__",
          [](BodyFit* self, const Pose& motion, double score, const Uncertainty& deviations, bool converged) {
            new (self) BodyFit{motion, score, deviations, converged, converged};
          })
      .def(nb::init<Pose, double, Uncertainty, bool, bool, std::vector<Rival>, std::vector<std::string>,
                    double, std::optional<Trajectory>>(),
           "motion"_a, "score"_a, "uncertainty"_a, "converged"_a, "matched"_a, "rivals"_a,
           "free_directions"_a, "misfit"_a, "trajectory"_a.none())
      .def_ro("motion", &BodyFit::motion, "From where its volume lies to where the given cameras see it.")
      .def_ro("score", &BodyFit::score, "The correlation of X-ray and DRR where it shows.")
      .def_ro("uncertainty", &BodyFit::uncertainty, "It covers the rivals too.")
      .def_ro("converged", &BodyFit::converged, "Matched, and certain enough to trust in every direction.")
      .def_ro("matched", &BodyFit::matched,
              "This is the right optimum, and no distinct pose fits about as well.")
      .def_ro("rivals", &BodyFit::rivals, "The poses that do, the closest first.")
      .def_ro("free_directions", &BodyFit::free_directions,
              "Those of x, y, depth, rx, ry and rz that the images fix poorly.")
      .def_ro("misfit", &BodyFit::misfit, "The mm by which parts of the X-ray lie beside the DRR's.");
  pickle_as_call(fit, [](const BodyFit& f) {
    return nb::make_tuple(f.motion, f.score, f.uncertainty, f.converged, f.matched, f.rivals,
                          f.free_directions, f.misfit, f.trajectory);
  });
}

void bind_result_files(nb::module_& module) {
  module.def("write_transform", write_transform, "path"_a, "motion"_a,
             "Writes an ITK .tfm under which 3D Slicer shows a volume moved so.");
  module.def(
      "read_poses", read_poses, "path"_a, "camera"_a,
      "Reads JointTrack's poses: for each frame, the motion with which `camera` sees a body so, or None.");
  module.def(
      "write_poses",
      [](const std::filesystem::path& path, const std::vector<Registration>& frames,
         const std::vector<std::string>& names, std::optional<int> body,
         const std::optional<Camera>& camera) {
        require_that(!body || (*body >= 0 && *body < std::ssize(names)), "there is no body ",
                     body.value_or(0));
        std::vector<PoseRow> rows, all;
        for (int frame = 0; frame < std::ssize(frames); ++frame)
          registration::add_rows(all, frame, names, frames[frame]);
        for (std::size_t n = body.value_or(0); n < all.size(); n += body ? names.size() : 1)
          rows.push_back(all[n]);
        write_poses(path, rows, camera);
      },
      "path"_a, "frames"_a, "names"_a, "body"_a.none(), "camera"_a.none());
  nb::class_<Animation>(module, "Animation").def(nb::init()).def("write", &Animation::write);
}

}  // namespace

void bind_registration_results(nb::module_& module) {
  bind_body_fit(module);
  nb::class_<Registration> result(
      module, "Registration",
      "The result of a registration, which may have failed: see `matched` and `converged`.");
  result
      .def(
          "__init__",
          [](Registration* self, const std::vector<Camera>& cameras, const std::vector<BodyFit>& bodies,
             bool converged, const std::string& reason, double score, int iterations, double seconds,
             const std::optional<Pose>& rest, std::optional<double> metal_depth) {
            new (self) Registration{cameras,
                                    bodies,
                                    converged,
                                    reason,
                                    score,
                                    iterations,
                                    seconds,
                                    rest,
                                    std::ranges::all_of(bodies, &BodyFit::matched),
                                    metal_depth.value_or(HUGE_VAL)};
          },
          "cameras"_a, "bodies"_a, "converged"_a, "reason"_a, "score"_a, "iterations"_a, "seconds"_a,
          "rest"_a = nb::none(), "metal_depth"_a = nb::none())
      .def_ro("rest", &Registration::rest,
              "With groups of structures: the motion of the rest of the CT, if the fit used it.")
      .def_ro("cameras", &Registration::cameras,
              "For each X-ray, the camera that sees the first body, unmoved, as it does.")
      .def_ro("bodies", &Registration::bodies, "A BodyFit for each.")
      .def_ro("matched", &Registration::matched, "Whether every body is.")
      .def_ro("converged", &Registration::converged, "Whether every body has.")
      .def_ro("reason", &Registration::reason, "Why it has not converged.")
      .def_ro("score", &Registration::score, "The lowest of the bodies'.")
      .def_ro("metal_depth", &Registration::metal_depth,
              "The mm of metal that the detector sees into; inf if all.")
      .def_ro("iterations", &Registration::iterations, "Each renders all of the starts that are left.")
      .def_ro("seconds", &Registration::seconds, "That the fit took.")
      .def("__repr__", [](const Registration& r) {
        return message("<Registration, score ", r.score, ", ", registration::verdict_word(r),
                       r.converged ? "" : ": ", r.reason, ">");
      });
  pickle_as_call(result, [](const Registration& r) {
    return nb::make_tuple(r.cameras, r.bodies, r.converged, r.reason, r.score, r.iterations, r.seconds,
                          r.rest, r.metal_depth);
  });
  bind_result_files(module);
}

}  // namespace drrkit::python
