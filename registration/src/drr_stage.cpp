#include "registration/src/drr_stage.hpp"

namespace drrkit::registration {

double metal_opacity(const FitInputs& inputs, double footprint) {
  // A blurred volume that saturates as quickly as a sharp one grows by about its blur, which one view takes
  // for a change of depth. The edge of a ball of radius r, blurred by s, stays in place at a depth of about
  // sqrt(1.5 r s).
  constexpr double kDepthPerBlur = 1.5;
  double opacity = HUGE_VAL;
  for (const RigidBody* body : inputs.bodies) {
    if (!body->metal()) continue;
    const double added = kDepthPerBlur * body->metal()->level_for(footprint).blur *
                         std::sqrt(body->metal()->mass_covariance().trace());
    opacity = std::min(
        opacity, 1 / body->metal_attenuation() / std::sqrt(inputs.metal_depth * inputs.metal_depth + added));
  }
  return std::isfinite(opacity) ? opacity : 0;
}

DrrStage::DrrStage(const Queue& queue, Arena& arena, const FitInputs& inputs, double footprint, int views,
                   std::size_t pixels, bool wants_jacobians)
    : queue_(queue),
      inputs_(inputs),
      footprint_(footprint),
      field_scratch_(arena.take<std::uint8_t>(queue, deformation_scratch_bytes(views))) {
  const std::size_t count = inputs.bodies.size() * views * pixels;
  const auto planes = [&] {
    return Planes{arena.take<float>(queue, count),
                  wants_jacobians ? arena.take<float>(queue, count * kernels::kMotionParameters) : nullptr};
  };
  all_ = planes();
  if (!inputs.has_metal()) return;
  metal_ = planes();
  std::vector<kernels::BodyParts> parts;
  parts.reserve(inputs.bodies.size());
  for (const RigidBody* body : inputs.bodies)
    parts.push_back({body->tissue().has_value(), body->metal().has_value()});
  parts_ = arena.upload(queue, parts);
}

void DrrStage::render(const kernels::BodyCamera* cameras, int views, int width, int height) const {
  using kernels::BodyCamera;
  const auto bodies = static_cast<int>(inputs_.bodies.size());
  const auto render_part = [&](int body, const VolumePyramid& part, const Planes& into) {
    const auto member = [&](std::size_t offset, const std::vector<std::int64_t>& shape) {
      const std::int64_t strides[] = {sizeof(BodyCamera) / sizeof(float), shape.back(), 1};
      return Array(reinterpret_cast<const std::byte*>(cameras + std::int64_t{body} * views) + offset,
                   Scalar::of<float>(), queue_.device(), shape, std::span(strides, shape.size()));
    };
    const auto planes = [&](const float* memory, std::int64_t count) {
      return Array(memory + count * body * views * height * width, {views, count, height, width},
                   queue_.device());
    };
    const Views own{.world_from_camera = member(offsetof(BodyCamera, body_from_camera), {views, 4, 4}),
                    .intrinsics = member(offsetof(BodyCamera, intrinsics), {views, 3, 3}),
                    .width = width,
                    .height = height,
                    .sdd_by_view = member(offsetof(BodyCamera, sdd), {views})};
    Outputs outputs{.images = planes(into.images, 1)};
    if (into.jacobians != nullptr) outputs.pose_jacobian = planes(into.jacobians, kernels::kMotionParameters);
    const Projector& projector = part.level_for(footprint_).projector;
    if (body + 1 < bodies || !inputs_.background_field)
      return projector.render(own, outputs, queue_.stream());
    projector.render(
        own, *inputs_.background_field, outputs,
        Array(field_scratch_, {static_cast<std::int64_t>(deformation_scratch_bytes(views))}, queue_.device()),
        queue_.stream());
  };
  for (int body = 0; body < bodies; ++body) {
    if (const auto& tissue = inputs_.bodies[body]->tissue()) render_part(body, *tissue, all_);
    if (const auto& metal = inputs_.bodies[body]->metal()) render_part(body, *metal, metal_);
  }
  if (parts_ == nullptr) return;
  queue_.for_cells(kernels::SaturateMetal{.width = width,
                                          .height = height,
                                          .bodies = bodies,
                                          .views = views,
                                          .opacity = static_cast<float>(metal_opacity(inputs_, footprint_)),
                                          .parts = parts_,
                                          .metal = metal_.images,
                                          .metal_jacobians = metal_.jacobians,
                                          .images = all_.images,
                                          .jacobians = all_.jacobians},
                   width, height, views);
}

}  // namespace drrkit::registration
