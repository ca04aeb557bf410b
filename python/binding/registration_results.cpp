#include "python/binding/binding.hpp"
#include "registration/common/report.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kUncertaintyDoc =
    R"doc(One standard deviation of a fitted pose, along and about the first camera's axes.

Args:
    translation: of the body's centre along x, y and z, in mm.
    rotation: about those axes, in degrees.
    mm: of a typical point of the body.)doc";

constexpr const char* kRivalDoc =
    R"doc(Another pose of a body that fits about as well as the one that was returned.

`Registrar.solve` makes these. The constructor's arguments are the attributes of the same names.)doc";

constexpr const char* kBodyFitDoc =
    R"doc(What a registration found for one body.

`Registrar.solve` makes these. The constructor's arguments are the attributes of the same names, but for
`trajectory`, which is the private state of a sequence, or None.)doc";

constexpr const char* kReadPosesDoc =
    R"doc(Reads one body's poses in a sequence from JointTrack's .jts, .jtak or .jtp.

Args:
    path: the file.
    camera: the first view's. JointTrack's poses count from it.

Returns:
    For each frame, the Pose that moves the body to its place in the world (LPS, mm), or None where the
    file says NOT_OPTIMIZED.)doc";

constexpr const char* kRegistrationDoc =
    R"doc(The result of a registration, which may have failed: see `matched` and `converged`.

`Registrar.solve` makes these. The constructor's arguments are the attributes of the same names.)doc";

void bind_body_fit(nb::module_& module) {
  nb::class_<Uncertainty> uncertainty(module, "Uncertainty", kUncertaintyDoc);
  uncertainty.def(nb::init<Vector3D, Vector3D, double>(), "translation"_a, "rotation"_a, "mm"_a)
      .def_ro("translation", &Uncertainty::translation,
              "The standard deviation of the body's centre along the first camera's axes, in mm. Its z is "
              "the depth.")
      .def_ro("rotation", &Uncertainty::rotation,
              "The standard deviation of the turn about the first camera's axes through the body's centre, "
              "in degrees.")
      .def_ro("mm", &Uncertainty::mm, "The standard deviation of a typical point of the body, in mm.");
  pickle_as_call(uncertainty,
                 [](const Uncertainty& u) { return nb::make_tuple(u.translation, u.rotation, u.mm); });

  nb::class_<Rival> rival(module, "Rival", kRivalDoc);
  rival.def(nb::init<Pose, double, double, double>(), "motion"_a, "score"_a, "mm"_a, "degrees"_a)
      .def_ro("motion", &Rival::motion,
              "The motion of the world (LPS, mm) that takes the body to this pose, as in `BodyFit.motion`.")
      .def_ro("score", &Rival::score, "The correlation of X-ray and DRR where the body shows, from -1 to 1.")
      .def_ro("mm", &Rival::mm, "The distance of the body's centre from where the fit has it, in mm.")
      .def_ro("degrees", &Rival::degrees, "The angle by which the body is turned from the fit, in degrees.")
      .def("__repr__", [](const Rival& r) {
        return message("<Rival, ", r.mm, " mm and ", r.degrees, " degrees away, score ", r.score, ">");
      });
  pickle_as_call(rival, [](const Rival& r) { return nb::make_tuple(r.motion, r.score, r.mm, r.degrees); });

  nb::class_<Trajectory> trajectory(module, "Trajectory");
  trajectory.def(nb::init<Pose, Pose, int>());
  pickle_as_call(trajectory,
                 [](const Trajectory& t) { return nb::make_tuple(t.last, t.step, t.frames_lost); });

  nb::class_<BodyFit> fit(module, "BodyFit", kBodyFitDoc);
  // Pickles of release 0.1 have the first four, and what has converged is matched.
  fit.def(
         "__init__",
         [](BodyFit* self, const Pose& motion, double score, const Uncertainty& deviations, bool converged) {
           new (self) BodyFit{motion, score, deviations, converged, converged};
         },
         "motion"_a, "score"_a, "uncertainty"_a, "converged"_a)
      .def(nb::init<Pose, double, Uncertainty, bool, bool, std::vector<Rival>, std::vector<std::string>,
                    double, std::optional<Trajectory>>(),
           "motion"_a, "score"_a, "uncertainty"_a, "converged"_a, "matched"_a, "rivals"_a,
           "free_directions"_a, "misfit"_a, "trajectory"_a.none())
      .def_ro("motion", &BodyFit::motion,
              "The motion of the world (LPS, mm) that takes the body from where its volume lies to where the "
              "given cameras see it.")
      .def_ro("score", &BodyFit::score,
              "The correlation of X-ray and DRR where the body shows, from -1 to 1.")
      .def_ro("uncertainty", &BodyFit::uncertainty,
              "One standard deviation of the pose. It covers the rivals too.")
      .def_ro(
          "converged", &BodyFit::converged,
          "Whether the body is `matched`, and the images also fix its pose well enough in every direction.")
      .def_ro(
          "matched", &BodyFit::matched,
          "Whether the fit is judged to be the right optimum, with no distinct pose that fits about as well.")
      .def_ro("rivals", &BodyFit::rivals,
              "The distinct poses that fit about as well, as a list of Rival with the strongest first.")
      .def_ro("free_directions", &BodyFit::free_directions,
              "Those of x, y, depth, rx, ry and rz that the images fix poorly. They are along and about the "
              "first camera's axes.")
      .def_ro(
          "misfit", &BodyFit::misfit,
          "The mm by which parts of the X-ray lie beside the DRR's, as breathing or distortion leaves them.");
  pickle_as_call(fit, [](const BodyFit& f) {
    return nb::make_tuple(f.motion, f.score, f.uncertainty, f.converged, f.matched, f.rivals,
                          f.free_directions, f.misfit, f.trajectory);
  });
}

void bind_result_files(nb::module_& module) {
  module.def("write_transform", write_transform, "path"_a, "motion"_a,
             "Writes an ITK transform, .tfm or .txt, under which 3D Slicer shows a volume moved by `motion` "
             "(LPS, mm). ITK's transforms resample, so the file's numbers are the inverse's.");
  module.def("read_poses", read_poses, "path"_a, "camera"_a, kReadPosesDoc);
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
  nb::class_<Registration> result(module, "Registration", kRegistrationDoc);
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
              "The motion (LPS, mm) of the rest of the CT, if the bodies are groups of structures and the "
              "fit used that rest. Otherwise it is None.")
      .def_ro("cameras", &Registration::cameras,
              "For each X-ray, the camera that sees the first body, unmoved, as the X-ray does.")
      .def_ro("bodies", &Registration::bodies, "A BodyFit for each body, in their order.")
      .def_ro("matched", &Registration::matched,
              "Whether every body's fit is judged to be the right optimum.")
      .def_ro("converged", &Registration::converged,
              "Whether every body is matched, and its pose is fixed well enough in every direction.")
      .def_ro("reason", &Registration::reason, "The likely cause, in words, if the fit has not converged.")
      .def_ro("score", &Registration::score,
              "The lowest of the bodies' correlations of X-ray and DRR, from -1 to 1.")
      .def_ro("metal_depth", &Registration::metal_depth,
              "The mm of metal that the detector was found to see into. It is infinite if metal does not "
              "saturate.")
      .def_ro("iterations", &Registration::iterations,
              "The number of iterations, each of which renders all of the starts that are left.")
      .def_ro("seconds", &Registration::seconds, "The time that the fit took, in seconds.")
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
