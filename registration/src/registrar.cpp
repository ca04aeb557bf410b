#include "drrkit/registration/registrar.hpp"

#include <algorithm>

#include "registration/src/bodies/cut_out.hpp"
#include "registration/src/constraints.hpp"
#include "registration/src/deformable.hpp"
#include "registration/src/drr_stage.hpp"
#include "registration/src/sequence.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace registration {
namespace {

void check_motion_count(std::size_t bodies, std::size_t motions) {
  require_that(motions == bodies, "there are ", motions, " motions for ", bodies,
               " bodies; give one for each");
}

/// With none given, the bodies stay where they lie.
std::vector<Pose> motions_for(std::size_t bodies, std::span<const Pose> given) {
  if (given.empty()) return std::vector<Pose>(bodies);
  check_motion_count(bodies, given.size());
  return {given.begin(), given.end()};
}

std::vector<Pose> motions_of(const Registration& result) {
  std::vector<Pose> motions;
  motions.reserve(result.bodies.size());
  for (const BodyFit& body : result.bodies) motions.push_back(body.motion);
  return motions;
}

Image render_bodies(const PreparedBodies& prepared, const Camera& camera, std::span<const Pose> motions,
                    double metal_depth) {
  const std::vector<Pose> moved = motions_for(prepared.bodies.size(), motions);
  const std::size_t pixels = static_cast<std::size_t>(camera.width()) * camera.height();
  std::vector<float> tissue(pixels), metal(pixels);
  FitInputs inputs{.xrays = {}, .bodies = {}, .similarity = {}, .metal_depth = metal_depth};
  for (std::size_t b = 0; b < moved.size(); ++b) {
    const auto add = [&](const std::optional<VolumePyramid>& part, std::vector<float>& sum) {
      if (!part) return;
      const Image image = part->finest().projector.render(camera_for_unmoved(camera, moved[b]));
      std::ranges::transform(sum, image.pixels, sum.begin(), std::plus{});
    };
    add(prepared.bodies[b].tissue(), tissue);
    add(prepared.bodies[b].metal(), metal);
    inputs.bodies.push_back(&prepared.bodies[b]);
  }
  const auto opacity = static_cast<float>(metal_opacity(inputs, 0));
  for (std::size_t at = 0; at < pixels; ++at) tissue[at] += kernels::shown_of_metal(metal[at], opacity);
  return {camera.width(), camera.height(), std::move(tissue)};
}

}  // namespace
}  // namespace registration

std::string_view to_string(Similarity similarity) {
  if (similarity == Similarity::ncc) return "ncc";
  return similarity == Similarity::local_ncc ? "local_ncc" : "gradient_ncc";
}

Similarity parse_similarity(std::string_view name) {
  for (const Similarity each : {Similarity::ncc, Similarity::local_ncc, Similarity::gradient_ncc}) {
    if (name == to_string(each)) return each;
  }
  throw InvalidArgument(message("unknown similarity '", name, "'; choose ncc, local_ncc or gradient_ncc"));
}

Registrar::Registrar(const Volume& volume, Device device) : Registrar(std::span(&volume, 1), device) {}

Registrar::Registrar(std::span<const Volume> bodies, Device device)
    : Registrar(std::vector<Solid>(bodies.begin(), bodies.end()), device) {}

Registrar::Registrar(std::span<const Solid> bodies, Device device) {
  if (bodies.empty()) throw InvalidArgument("there is no volume to register");
  const auto prepared = std::make_shared<PreparedBodies>();
  prepared->device = device;
  for (const Solid& body : bodies) {
    std::visit([&](const auto& solid) { prepared->bodies.emplace_back(solid, device); }, body);
    const auto* volume = std::get_if<Volume>(&body);
    if (const auto inner = volume != nullptr ? registration::without_cut_faces(*volume) : std::nullopt)
      prepared->cut_out.try_emplace(prepared->bodies.size() - 1, *inner, device);
  }
  bodies_ = prepared;
}

Registrar::Registrar(const Body& ct, const std::vector<std::vector<std::string>>& groups, Device device,
                     bool deformable, std::span<const Tool> meshes) {
  if (groups.empty()) throw InvalidArgument("there is no group of structures to register");
  const auto prepared = std::make_shared<PreparedBodies>();
  prepared->device = device;
  std::vector<Volume> parts;
  if (deformable) {
    DeformationOptions options;
    for (const std::vector<std::string>& group : groups) options.bones.push_back({group});
    prepared->model.emplace(ct, options, device);
    parts = registration::separate_bones(ct, groups);
  } else {
    for (const Body& part : split(ct, groups)) parts.push_back(part.volume);
  }
  for (const Volume& part : std::span(parts).subspan(1)) prepared->bodies.emplace_back(part, device);
  prepared->groups = groups.size();
  for (const Tool& mesh : meshes) prepared->bodies.emplace_back(mesh, device);
  if (parts[0].max() > air_value(parts[0].unit())) prepared->background.emplace(parts[0], device);
  bodies_ = prepared;
}

Registration Registrar::solve(std::span<const Xray> xrays, const RegistrationOptions& options,
                              std::span<const Pose> start) const {
  registration::check_options(options);
  require_that(!options.anywhere || start.empty(), "a search from anywhere takes no start");
  return registration::solve_first(*bodies_, xrays, registration::motions_for(body_count(), start), options);
}

Registration Registrar::track(std::span<const Xray> xrays, const Registration& previous,
                              const RegistrationOptions& options) const {
  registration::check_options(options);
  if (previous.bodies.empty()) return solve(xrays, options);
  registration::check_motion_count(body_count(), previous.bodies.size());
  return registration::solve_next(*bodies_, xrays, previous, options);
}

Image Registrar::render(const Camera& camera, std::span<const Pose> motions) const {
  return registration::render_bodies(*bodies_, camera, motions, HUGE_VAL);
}

Image Registrar::render(const Registration& result, int view) const {
  require_that(view >= 0 && view < std::ssize(result.cameras), "the result has no view ", view);
  std::vector<Pose> motions = registration::motions_of(result);
  for (Pose& motion : motions) motion = result.bodies[0].motion.inverse() * motion;
  return registration::render_bodies(*bodies_, result.cameras[view], motions, result.metal_depth);
}

DisplacementField Registrar::field(const Registration& result) const {
  if (!bodies_->model) throw InvalidArgument("only a deformable registrar gives a field");
  std::vector<Pose> bones = registration::motions_for(body_count(), registration::motions_of(result));
  bones.resize(bodies_->groups);
  return registration::whole_field(*bodies_->model, bones, result.rest.value_or(Pose()));
}

int Registrar::body_count() const {
  return static_cast<int>(bodies_->bodies.size());
}

Device Registrar::device() const {
  return bodies_->device;
}

}  // namespace drrkit
