// The stages in forward mode.
#pragma once

#include "renderer/scene/passes.hpp"
#include "renderer/scene/trace_derivatives.hpp"

namespace drrkit {

/// `space` is that of a backward pass.
template <typename T>
void tangent_pass(const Stages<T>& stages, const SceneGradients& tangents, const OutputGradients& outputs,
                  const Workspace<T>& space) {
  const auto& [queue, call, scene, record, tracer, primary, detector, display] = stages;
  const auto refuse = [](bool is_used, const char* what) {
    require_that(!is_used, "forward mode does not go through ", what, "; use reverse mode, or turn that off");
  };
  refuse(outputs.lengths || outputs.shares || outputs.landmarks, "the targets' gradients");
  refuse(tangents.displacement.has_value(), "a displacement");
  refuse(!call.given && scene.tools_cover && !scene.tools.empty(), "tools that cover pixels by area");
  if (outputs.images) {
    refuse(!call.given && scene.physics.focal_spot, "a focal spot");
    refuse(scene.kernel_scatter.has_value(), "kernel scatter");
    refuse(stages.scales_counts(), "exposure control of counts");
    refuse(display.has_value(), "a display");
  }
  call.check_derivatives(tangents, outputs.images.has_value());
  require_that(!call.given || !outputs.paths,
               "a pass that was given its paths does not have them as an output");

  const Arguments& arguments = call.arguments;
  const int count = call.pixels.count;
  T* images = arguments.planes<T>("the images' tangent", outputs.images, 1);
  T* material_paths = stages.material_planes("the paths' tangent", outputs.paths);
  const T* photons = arguments.dense<T>("the tangent of the photons", tangents.photons, {count});
  const T* line_integrals = record.detector.line_integrals;
  if (call.given) {
    queue.for_pixels(
        kernels::GivenPathsTangent<T>{*call.given, line_integrals,
                                      stages.material_planes("the tangent of the paths", tangents.paths),
                                      arguments.dense<T>("the tangent of the weights", tangents.weights,
                                                         {count, scene.primary.given_paths().energy_count()}),
                                      space.detector.plane},
        call.pixels);
  } else {
    kernels::PinholeTangents<T> matrices =
        arguments.tangents<T>({tangents.world_from_camera, tangents.intrinsics});
    matrices.world_from_index = {
        arguments.dense<T>("the tangent of the motions", tangents.motions, {count, scene.objects, 4, 4}),
        kernels::Index{16} * scene.objects, 4, 1};
    call.like_fractions("the tangent of the fractions", tangents.fractions);
    trace_tangents(queue, call, record.trace, space.trace, matrices, given(tangents.fractions));
    if (material_paths != nullptr) stages.mix(space.trace, material_paths);
    if (images != nullptr) {
      queue.for_pixels(
          kernels::PrimaryTangent<T>{
              primary, line_integrals, {tracer.paths(), space.trace.paths}, space.detector.plane},
          call.pixels);
    }
  }
  if (images != nullptr)
    scene.detector.tangent(queue, stages.detector_record(), photons, images, space.detector);
}

}  // namespace drrkit
