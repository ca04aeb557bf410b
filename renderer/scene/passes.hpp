// The order of the stages. backward_pass.hpp and tangent_pass.hpp have that of their derivatives.
#pragma once

#include "renderer/scene/annotate.hpp"
#include "support/require.hpp"

namespace drrkit {

/// The stages of one call, over the buffers of its forward pass.
template <typename T>
struct Stages {
  Stages(const Queue& on, const SceneCall<T>& checked, const Workspace<T>& buffers)
      : queue(on),
        call(checked),
        scene(call.scene),
        record(buffers),
        tracer(queue, call, record.trace),
        primary(scene.primary.forward(tracer.paths(), call.spectrum, record.scaled_rows)),
        detector(call.detector) {
    if (record.focal_spot) primary.paths.data = record.focal_spot->blurred;
    if (call.given) primary.known = record.given_paths.attenuations;
    if (record.exposure && call.controls_exposure)
      detector.dose.photons = {record.exposure->control.photons, 1};
    if (record.display && scene.physics.display)
      display.emplace(queue, call.settings, record.undisplayed, *record.display);
  }

  std::size_t offset_of(const Part& part) const { return record.trace.rays * part.block; }

  ScatterInputs<T> scatter_inputs() const {
    return {primary,
            detector,
            call.pixels,
            call.object_stride,
            call.spectrum,
            call.settings,
            call.fractions != nullptr
                ? call.arguments.template volumes<const T>("the fractions", *call.fractions)
                : kernels::VolumeBatch<const T>{},
            call.fields};
  }

  kernels::Penumbra<T> penumbra(const BlurredPart& part) const {
    // A tool's mean path and coverage are linear in the light that passes already.
    return {call.rays_through(part.object),
            kernels::Vec3<double>{part.centre.x, part.centre.y, part.centre.z}.as<T>(),
            call.settings["focal_spot"],
            false,
            part.channels,
            part.is_tool ? nullptr : scene.primary.at_70_kev() + part.block,
            record.trace.paths_of(part),
            nullptr};
  }

  kernels::DetectorRecord<T> detector_record() const {
    return {detector, record.detector.line_integrals, record.detector.transmissions, record.scatter};
  }

  /// Exposure control then makes each pixel depend on those in the middle.
  bool scales_counts() const { return call.controls_exposure && detector.signal == kernels::Signal::counts; }

  /// The address of a dense [B, M, H, W]; null if it was not given.
  T* material_planes(const char* name, const std::optional<Array>& array) const {
    return call.arguments.template planes<T>(name, array, std::ssize(scene.primary.materials()));
  }
  /// From the channels in `buffers` to such planes, or back.
  void mix(const TraceBuffers<T>& buffers, T* planes, bool is_transposed = false) const {
    scene.primary.template mix<T>(queue, {tracer.paths(), buffers.paths}, call.settings, planes,
                                  is_transposed);
  }

  const Queue& queue;
  const SceneCall<T>& call;
  const PreparedScene& scene;
  const Workspace<T>& record;
  Tracer<T> tracer;
  kernels::Primary<T> primary;
  kernels::DetectorModel<T> detector;
  std::optional<DisplayStage<T>> display;
};

template <typename T>
void trace_pass(const Stages<T>& stages, const Array& paths) {
  require_that(!stages.call.given, "the paths are given, so there is nothing to trace");
  T* planes = stages.material_planes("paths", paths);
  if (stages.call.pixels.count == 0) return;
  stages.tracer.forward();
  stages.mix(stages.record.trace, planes);
}

/// After this, `stages.primary` can be evaluated.
template <typename T>
void prepare_primary(const Stages<T>& stages) {
  const auto& [queue, call, scene, record, tracer, primary, detector, display] = stages;
  if (call.given)
    return queue.for_pixels(kernels::AttenuateGiven<T>{*call.given, record.given_paths.attenuations},
                            call.pixels);
  scene.primary.scale(queue, tracer.forward(), call.spectrum, call.settings, record.scaled_rows);
  if (!record.focal_spot) return;
  for (const BlurredPart& part : scene.blurred_parts)
    FocalSpotStage::forward(queue, stages.penumbra(part), stages.offset_of(part), *record.focal_spot);
}

template <typename T>
void forward_pass(const Stages<T>& stages, const SceneOutputs& outputs) {
  const auto& [queue, call, scene, record, tracer, primary, detector, display] = stages;
  const Arguments& arguments = call.arguments;
  const kernels::ImageBatch& size = call.pixels;
  T* images = arguments.planes<T>("images", outputs.images, 1);
  T* photons = arguments.dense<T>("the photons that were used", outputs.photons, {size.count});
  T* scatter_alone = arguments.planes<T>("scatter", outputs.scatter, 1);
  T* scatter_parts =
      arguments.planes<T>("the scatter's parts", outputs.scatter_parts, kernels::kScatterParts);
  require_that(!outputs.scatter || scene.physics.scatter,
               "the scatter is asked for, but the physics has none");
  require_that(!outputs.scatter_parts || scene.monte_carlo, "only the scatter model monte-carlo has parts");
  const Annotations<T> annotations(call, outputs);
  if (size.count == 0) return;

  prepare_primary(stages);
  T* scatter = record.scatter;
  if (scene.kernel_scatter && record.kernel_scatter)
    scene.kernel_scatter->forward(queue, stages.scatter_inputs(), scatter, *record.kernel_scatter);
  if (scene.monte_carlo && record.monte_carlo)
    scene.monte_carlo->forward(queue, stages.scatter_inputs(), scatter, scatter_parts, *record.monte_carlo);
  if (record.exposure && call.controls_exposure)
    ExposureStage::forward(queue, primary, detector.field, scatter, call.settings["exposure"],
                           *record.exposure);
  scene.detector.forward(queue, detector, primary, scatter, display ? record.undisplayed : images,
                         record.detector);
  if (display) display->forward(detector.field, images);

  if (scatter_alone != nullptr) queue.copy(scatter_alone, scatter, sizeof(T) * size.count * size.pixels());
  if (photons != nullptr) queue.for_items(kernels::ReportDose<T>{detector, photons}, size.count);
  annotations.write(queue, tracer, record.detector.line_integrals);
}

}  // namespace drrkit
