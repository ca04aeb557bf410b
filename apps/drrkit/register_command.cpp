#include <iomanip>
#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>

#include "apps/drrkit/commands.hpp"
#include "apps/drrkit/device_option.hpp"
#include "apps/drrkit/output_check.hpp"
#include "apps/drrkit/registration_inputs.hpp"
#include "drrkit/io/field_file.hpp"
#include "drrkit/io/result_file.hpp"
#include "support/atomic_file.hpp"
#include "support/message.hpp"
#include "support/unicode.hpp"

namespace drrkit::app {
namespace {

using Report = nlohmann::ordered_json;

struct RegisterCall {
  std::string out;
  std::string similarity = "gradient_ncc";
  RegistrationOptions options;
  RegistrationInputs inputs;
  DeviceOption device;

  std::filesystem::path beside(const std::string& ending) const {
    return std::filesystem::path(out).replace_extension(ending);
  }
};

/// Writes each body's transform and any field, whose names start with `prefix`, and describes the result.
Report save_result(RegisterCall& call, const Registrar& registrar, const Registration& result,
                   const std::string& prefix) {
  Report report{{"converged", result.converged},
                {"reason", result.reason},
                {"score", result.score},
                {"iterations", result.iterations},
                {"seconds", result.seconds}};
  for (const Camera& camera : result.cameras)
    report["cameras"].push_back(Report::parse(format_camera(camera)));
  std::vector<Pose> motions;
  for (std::size_t b = 0; b < result.bodies.size(); ++b) {
    const BodyFit& body = result.bodies[b];
    motions.push_back(body.motion);
    const std::filesystem::path transform = call.beside(message(prefix, "body", b, ".tfm"));
    write_transform(transform, body.motion);
    const Eigen::Matrix4d m = body.motion.matrix();
    Report rows;
    for (int row = 0; row < 4; ++row) rows.push_back({m(row, 0), m(row, 1), m(row, 2), m(row, 3)});
    const auto& [mm, degrees, typical] = body.uncertainty;
    report["bodies"].push_back({{"name", escape_invalid_utf8(call.inputs.body_names()[b])},
                                {"converged", body.converged},
                                {"score", body.score},
                                {"motion", rows},
                                {"transform", transform.filename().string()},
                                {"uncertainty",
                                 {{"mm", typical},
                                  {"translation", {mm.x, mm.y, mm.z}},
                                  {"rotation", {degrees.x, degrees.y, degrees.z}}}}});
  }
  if (call.inputs.is_deformable()) {
    const std::filesystem::path field = call.beside(prefix + "field.nii.gz");
    write_field(field, registrar.field(result));
    report["field"] = field.filename().string();
  }
  call.inputs.check_clipping(motions);
  return report;
}

void print_result(const Registration& result, const std::string& frame) {
  double uncertainty = 0;
  for (const BodyFit& body : result.bodies) uncertainty = std::max(uncertainty, body.uncertainty.mm);
  std::cerr << "drrkit: " << (result.converged ? "" : "warning: ") << frame << std::setprecision(2)
            << (result.converged ? "converged" : "not converged") << "; score " << result.score
            << ", uncertainty " << uncertainty << " mm, " << result.iterations << " iterations in "
            << result.seconds << " s" << (result.converged ? "" : ": " + result.reason) << '\n';
}

void register_xrays(RegisterCall& call) {
  RegistrationInputs& inputs = call.inputs;
  inputs.check();
  if (!call.out.ends_with(".json")) throw CLI::ValidationError("--out must end in .json");
  const std::filesystem::path picture = call.beside("overlay.png");
  protect_inputs(inputs.files(), {call.out, picture});
  check_image_path(picture);
  call.options.similarity = parse_similarity(call.similarity);
  call.device.require();
  inputs.read();
  std::vector<Xray> xrays = inputs.next_frame();
  const Registrar registrar = inputs.prepare(call.device.choose());
  Registration result = registrar.solve(xrays, call.options, inputs.start());

  Report report{{"version", 1}};
  const auto save = [&] {
    write_atomically(call.out, report.dump(1, ' ', false, Report::error_handler_t::replace) + '\n');
  };
  report.update(save_result(call, registrar, result, inputs.is_sequence() ? "frame0." : ""));
  save();
  std::vector<Comparison> views;
  views.reserve(xrays.size());
  for (std::size_t v = 0; v < xrays.size(); ++v) {
    views.push_back({xrays[v].image, registrar.render(xrays[v].camera, inputs.start()),
                     registrar.render(result, static_cast<int>(v))});
  }
  write_comparison(picture, views);
  if (!inputs.is_sequence()) return print_result(result, "");

  try {
    for (int frame = 0; !xrays.empty(); xrays = inputs.next_frame(), ++frame) {
      if (frame > 0) result = registrar.track(xrays, result, call.options);
      print_result(result, message("frame ", frame, ": "));
      report["frames"].push_back(save_result(call, registrar, result, message("frame", frame, ".")));
      if (result.converged || !report["converged"]) continue;
      report["converged"] = false;
      report["reason"] = message("frame ", frame, ": ", result.reason);
    }
  } catch (const std::exception& error) {
    report["converged"] = false;
    report["reason"] = message("the sequence stopped early: ", error.what());
    save();
    throw;
  }
  save();
}

}  // namespace

void add_register_command(CLI::App& program) {
  const auto call = std::make_shared<RegisterCall>();
  CLI::App* command = program.add_subcommand("register", "Find the pose of a CT in X-rays");
  command->footer(
      "A fit that fails is a result too: look at \"converged\" in it, and at RESULT.overlay.png.\n"
      "Example:\n"
      "  drrkit register chest.nii.gz --xray ap.tiff --camera start.json --out result.json");
  command->add_option("--out", call->out, "Beside it go RESULT.overlay.png and RESULT.bodyN.tfm")
      ->option_text("RESULT.json")
      ->required();
  call->device.add_to(*command);
  RegistrationOptions& options = call->options;
  const auto add = [&](const char* name, auto& value, const char* text, const std::string& help) {
    return command->add_option(name, value, help)->option_text(text)->group("Search");
  };
  add("--similarity", call->similarity, "gradient_ncc|local_ncc|ncc", "The default is the first")
      ->check(CLI::IsMember({"gradient_ncc", "local_ncc", "ncc"}));
  add("--search-degrees", options.search_degrees, "DEG",
      message("How far the start may be off about each axis; ", options.search_degrees,
              ", or 180 for any way round"));
  add("--search-mm", options.search_mm, "MM", message("And along each; ", options.search_mm));
  add("--starts", options.starts, "N", "By default the number grows with that range");
  add("--resolution", options.resolution, "N",
      message("The most pixels across the anatomy; ", options.resolution));
  command->add_flag("--intrinsics", options.intrinsics, "Also fit the focal length and the principal point")
      ->group("Search");
  call->inputs.add_to(*command);
  command->callback([call] { register_xrays(*call); });
}

}  // namespace drrkit::app
