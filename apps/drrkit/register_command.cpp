#include <memory>

#include "apps/drrkit/commands.hpp"
#include "apps/drrkit/device_option.hpp"
#include "apps/drrkit/registration_report.hpp"
#include "apps/drrkit/registration_views.hpp"

namespace drrkit::app {
namespace {

struct RegisterCall {
  ResultFiles out;
  std::string similarity = "gradient_ncc";
  std::vector<std::string> priors;
  RegistrationOptions options;
  RegistrationBodies bodies;
  RegistrationViews views;
  DeviceOption device;
};

void check_call(RegisterCall& call) {
  call.views.check();
  call.bodies.check();
  if (!call.out.json.ends_with(".json")) throw CLI::ValidationError("--out must end in .json");
  for (const std::string& text : call.priors) {
    const std::size_t sign = text.find('=');
    if (sign == std::string::npos ||
        !CLI::detail::lexical_cast(text.substr(sign + 1), call.options.prior[text.substr(0, sign)]))
      throw CLI::ValidationError(
          message("--prior '", text, "' needs a name and a standard deviation, such as depth=5"));
  }
  call.options.similarity = parse_similarity(call.similarity);
  check_image_path(call.out.beside("overlay.png"));
  call.device.require();
}

void protect_registration_inputs(const RegisterCall& call) {
  Paths outputs{call.out.json, call.out.beside("overlay.png")};
  if (call.views.is_sequence())
    outputs.insert(outputs.end(), {call.out.beside("poses.csv"), call.out.beside("overlay.gif")});
  if (call.bodies.is_deformable()) outputs.push_back(call.out.beside("field.nii.gz"));
  for (std::size_t body = 0; body < call.bodies.names().size(); ++body) {
    outputs.push_back(call.out.beside(message("body", body, ".tfm")));
    if (call.out.wants_jts) outputs.push_back(call.out.jts(body));
  }
  protect_inputs(call.views.files(), outputs);
  protect_inputs(call.bodies.files(), outputs);
}

void register_xrays(RegisterCall& call) {
  check_call(call);
  RegistrationBodies& bodies = call.bodies;
  RegistrationViews& views = call.views;
  bodies.read();
  protect_registration_inputs(call);
  std::vector<Xray> xrays = views.first_frame(bodies.grid(), call.options.anywhere);
  const Camera& camera = views.cameras().front();
  bodies.read_starts(camera);
  int frame = views.first_frame_number();
  std::vector<Pose> start = bodies.start(frame, true);
  if (!call.options.anywhere) bodies.check_clipping(views.cameras(), start);
  const Registrar registrar = bodies.prepare(call.device.choose());
  RegistrationReport report(call.out, bodies, registrar, views.is_sequence());
  Registration result = registrar.solve(xrays, call.options, start);
  const auto record = [&] {
    std::vector<Pose> motions;
    for (const BodyFit& body : result.bodies) motions.push_back(body.motion);
    bodies.check_clipping(views.cameras(), motions);
    report.add(xrays, result, start);
  };
  record();
  try {
    while (!(xrays = views.next_frame()).empty()) {
      start = bodies.start(++frame, false);
      // A frame's own start takes the place of the motion so far.
      for (std::size_t b = 0; b < start.size(); ++b)
        result.bodies[b].trajectory = Trajectory{start[b], {}, 0};
      result = registrar.track(xrays, result, call.options);
      record();
    }
  } catch (const std::exception& error) {
    report.stop(error.what());
    report.save(camera);
    throw;
  }
  report.save(camera);
}

void add_search_options(CLI::App& command, RegisterCall& call) {
  RegistrationOptions& options = call.options;
  std::string group = "Search";
  const auto add = [&](const char* name, auto& value, const char* text, const std::string& help) {
    return command.add_option(name, value, help)->option_text(text)->group(group);
  };
  CLI::Option* anywhere =
      command
          .add_flag("--anywhere", options.anywhere,
                    "With no start: the cameras give only intrinsics, and poses relative to each other")
          ->group(group);
  add("--similarity", call.similarity, "gradient_ncc|local_ncc|ncc", "The default is the first")
      ->check(CLI::IsMember({"gradient_ncc", "local_ncc", "ncc"}));
  add("--search-degrees", options.search_degrees, "DEG",
      message("How far the start may be off about each axis; ", options.search_degrees,
              ", or 180 for any way round"));
  add("--search-mm", options.search_mm, "MM", message("And along each; ", options.search_mm));
  add("--starts", options.starts, "N", "By default the number grows with that range");
  add("--resolution", options.resolution, "N",
      message("The most pixels across the anatomy; ", options.resolution));
  command.add_flag("--intrinsics", options.intrinsics, "Also fit the focal length and the principal point")
      ->group(group);

  group = "What is known";
  add("--hold", options.hold, "NAME,...",
      "Keep the start's x, y, depth, rx, ry or rz, along the first camera's axes")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->excludes(anywhere);
  add("--prior", call.priors, "NAME=SD",
      "How well the start is known in one of those, in mm or degrees, such as depth=5")
      ->allow_extra_args(false)
      ->excludes(anywhere);
  const auto add_limits = [&](const char* name, std::optional<std::array<double, 2>>& limits,
                              const char* help) {
    command
        .add_option_function<std::array<double, 2>>(
            name, [&limits](const auto& given) { limits = given; }, help)
        ->option_text("LOW HIGH")
        ->group(group)
        ->needs(anywhere);
  };
  add_limits("--primary-limits", options.primary_limits,
             "With --anywhere: the first camera's primary angle, in the body's frame");
  add_limits("--secondary-limits", options.secondary_limits, "Its secondary angle");
  add_limits("--roll-limits", options.roll_limits, "Its roll, which is 0 for head up");
  add_limits("--distance-limits", options.distance_limits,
             "The mm from its source to the body's centre; from half of sdd to the detector");
  add("--calibration-tolerance", options.calibration_tolerance, "FRACTION",
      "By which sdd or the pixel size may be off, such as 0.01. The uncertainty then holds it");
}

}  // namespace

void add_register_command(CLI::App& program) {
  const auto call = std::make_shared<RegisterCall>();
  CLI::App* command = program.add_subcommand("register", "Find the poses of CTs and meshes in X-rays");
  command->footer(
      "A fit that fails is a result too: look at \"matched\" and \"converged\" in it, and at "
      "RESULT.overlay.png.\n"
      "Examples:\n"
      "  drrkit register chest.nii.gz --xray ap.tiff --camera start.json --out result.json\n"
      "  drrkit register femur.stl --xray knee.png --anywhere --sdd 1200 --pixel 0.37 --out result.json");
  command
      ->add_option("--out", call->out.json,
                   "Beside it go RESULT.overlay.png and RESULT.bodyN.tfm, and for a sequence "
                   "RESULT.poses.csv and RESULT.overlay.gif")
      ->option_text("RESULT.json")
      ->required();
  command->add_flag("--jts", call->out.wants_jts, "Also write RESULT.bodyN.jts, for JointTrack");
  call->device.add_to(*command);
  add_search_options(*command, *call);
  call->bodies.add_to(*command);
  call->views.add_to(*command);
  command->callback([call] { register_xrays(*call); });
}

}  // namespace drrkit::app
