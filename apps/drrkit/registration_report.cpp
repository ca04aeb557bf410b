#include "apps/drrkit/registration_report.hpp"

#include "apps/drrkit/terminal.hpp"
#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/field_file.hpp"
#include "registration/common/report.hpp"
#include "support/atomic_file.hpp"

namespace drrkit::app {
namespace {

nlohmann::ordered_json rows_of(const Pose& motion) {
  const Eigen::Matrix4d m = motion.matrix();
  nlohmann::ordered_json rows;
  for (int row = 0; row < 4; ++row) rows.push_back({m(row, 0), m(row, 1), m(row, 2), m(row, 3)});
  return rows;
}

void print_result(const Registration& result, const std::string& frame) {
  double uncertainty = 0;
  for (const BodyFit& body : result.bodies) uncertainty = std::max(uncertainty, body.uncertainty.mm);
  print_line(result.converged ? "" : "warning: ", frame, std::setprecision(2),
             result.converged
                 ? "converged"
                 : message(result.matched ? "matched, but" : "not matched, and", " not converged"),
             "; score ", result.score, ", uncertainty ", uncertainty, " mm, ", result.iterations,
             " iterations in ", result.seconds, " s", result.converged ? "" : ": " + result.reason);
}

}  // namespace

RegistrationReport::Json RegistrationReport::write_frame(const Registration& result,
                                                         const std::string& prefix) const {
  Json report{{"matched", result.matched}, {"converged", result.converged},   {"reason", result.reason},
              {"score", result.score},     {"iterations", result.iterations}, {"seconds", result.seconds}};
  if (std::isfinite(result.metal_depth)) report["metal_depth"] = result.metal_depth;
  for (const Camera& camera : result.cameras) report["cameras"].push_back(Json::parse(format_camera(camera)));
  for (std::size_t b = 0; b < result.bodies.size(); ++b) {
    const BodyFit& body = result.bodies[b];
    const std::filesystem::path transform = files_.beside(message(prefix, "body", b, ".tfm"));
    write_transform(transform, body.motion);
    Json rivals = Json::array();
    for (const Rival& rival : body.rivals)
      rivals.push_back({{"score", rival.score},
                        {"mm", rival.mm},
                        {"degrees", rival.degrees},
                        {"motion", rows_of(rival.motion)}});
    const auto& [mm, degrees, typical] = body.uncertainty;
    report["bodies"].push_back({{"name", escape_invalid_utf8(bodies_.names()[b])},
                                {"matched", body.matched},
                                {"converged", body.converged},
                                {"score", body.score},
                                {"motion", rows_of(body.motion)},
                                {"transform", transform.filename().string()},
                                {"uncertainty",
                                 {{"mm", typical},
                                  {"translation", {mm.x, mm.y, mm.z}},
                                  {"rotation", {degrees.x, degrees.y, degrees.z}}}},
                                {"free_directions", body.free_directions},
                                {"misfit", body.misfit},
                                {"rivals", rivals}});
  }
  if (bodies_.is_deformable()) {
    const std::filesystem::path field = files_.beside(prefix + "field.nii.gz");
    write_field(field, registrar_.field(result));
    report["field"] = field.filename().string();
  }
  return report;
}

void RegistrationReport::add(std::span<const Xray> xrays, const Registration& result,
                             std::span<const Pose> start) {
  const int frame = frames_++;
  const Json own = write_frame(result, is_sequence_ ? message("frame", frame, ".") : "");
  registration::add_rows(rows_, frame, bodies_.names(), result);
  if (frame == 0) {
    json_.update(own);
    save_json();
    write_comparison(files_.beside("overlay.png"),
                     registration::comparisons(registrar_, xrays, result, start),
                     registration::caption_of(result));
  }
  const std::string label = is_sequence_ ? message("frame ", frame, ": ") : "";
  print_result(result, label);
  if (!is_sequence_) return;
  json_["frames"].push_back(own);
  if ((!result.converged && (json_["converged"] || frame == 0)) || (!result.matched && json_["matched"]))
    json_["reason"] = label + result.reason;
  json_["converged"] = json_["converged"] && result.converged;
  json_["matched"] = json_["matched"] && result.matched;
  registration::add_frame(animation_, frame, registrar_, xrays, result);
}

void RegistrationReport::stop(std::string_view cause) {
  json_["converged"] = json_["matched"] = false;
  json_["reason"] = message("the sequence stopped early: ", cause);
}

void RegistrationReport::save_json() const {
  write_atomically(files_.json, json_.dump(1, ' ', false, Json::error_handler_t::replace) + '\n');
}

void RegistrationReport::save(const Camera& camera) const {
  const std::size_t count = bodies_.names().size();
  for (std::size_t body = 0; body < count && files_.wants_jts; ++body) {
    std::vector<PoseRow> own;
    for (std::size_t n = body; n < rows_.size(); n += count) own.push_back(rows_[n]);
    write_poses(files_.jts(body), own, camera);
  }
  if (!is_sequence_) return;
  save_json();
  write_poses(files_.beside("poses.csv"), rows_);
  animation_.write(files_.beside("overlay.gif"));
}

}  // namespace drrkit::app
