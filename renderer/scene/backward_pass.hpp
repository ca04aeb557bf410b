// The stages' backward steps, from the last to the first.
#pragma once

#include "renderer/scene/passes.hpp"
#include "renderer/scene/targets_backward.cuh"
#include "renderer/scene/trace_derivatives.hpp"

namespace drrkit {

template <typename T>
class BackwardPass {
 public:
  /// Checks the arrays. `space` is this pass's own.
  BackwardPass(const Stages<T>& stages, const OutputGradients& by_outputs, const SceneGradients& gradients,
               const Workspace<T>& space)
      : stages_(stages),
        queue_(stages.queue),
        call_(stages.call),
        scene_(stages.scene),
        record_(stages.record),
        space_(space),
        gradients_(gradients) {
    call_.check_derivatives(gradients, by_outputs.images.has_value());
    require_that(!call_.given || !(by_outputs.paths || by_outputs.lengths || by_outputs.shares),
                 "a pass that was given its paths has neither paths nor targets as outputs");
    const Arguments& arguments = call_.arguments;
    const int count = call_.pixels.count;
    matrices_ = {
        .rays = {},
        .by_world_from_camera = arguments.dense<T>("the gradient of world_from_camera",
                                                   gradients.world_from_camera, {count, 4, 4}),
        .by_intrinsics = arguments.dense<T>("the gradient of K", gradients.intrinsics, {count, 3, 3}),
        .by_world_from_index = arguments.dense<T>("the gradient of the motions", gradients.motions,
                                                  {count, scene_.objects, 4, 4}),
        .objects = scene_.objects,
        .accumulate = true};
    call_.like_fractions("the gradient of the fractions", gradients.fractions);
    if (gradients.displacement && call_.deformation)
      by_field_.emplace(arguments, *call_.deformation, *gradients.displacement,
                        space.scratch.template rest<kernels::FixedPointSum>());
    by_given_paths_ = stages.material_planes("the gradient of the paths", gradients.paths);
    by_weights_ = arguments.dense<T>("the gradient of the weights", gradients.weights,
                                     {count, scene_.primary.given_paths().energy_count()});
    by_photons_ = arguments.dense<T>("the gradient of the photons", gradients.photons, {count});

    if (by_outputs.images) by_images_ = arguments.image_gradient<T>(*by_outputs.images, 1);
    by_material_paths_ = stages.material_planes("the paths' gradient", by_outputs.paths);
    by_lengths_ =
        arguments.planes<T>("the lengths' gradient", by_outputs.lengths, std::ssize(scene_.target_names));
    by_shares_ =
        arguments.planes<T>("the shares' gradient", by_outputs.shares, std::ssize(scene_.target_names));
    by_landmarks_ = arguments.dense<T>("the landmarks' gradient", by_outputs.landmarks,
                                       {count, std::ssize(scene_.landmark_names), 2});
  }

  void run() const {
    for (const auto* array :
         {&gradients_.world_from_camera, &gradients_.intrinsics, &gradients_.motions, &gradients_.photons}) {
      if (array->has_value()) queue_.zero((*array)->data(), (*array)->count() * sizeof(T));
    }
    const bool moves = gradients_.world_from_camera || gradients_.intrinsics || gradients_.motions;
    if (by_field_) by_field_->clear(queue_);
    if ((moves || by_field_) && by_landmarks_ != nullptr) backward_landmarks();
    if (call_.given) {
      return scene_.primary.given_paths().template backward<T>(
          queue_, *call_.given, record_.detector.line_integrals, backward_image(), by_given_paths_,
          by_weights_, space_.given_paths);
    }

    if (by_images_ || by_shares_ != nullptr) {
      T* by_line_integrals = backward_image();
      if (by_shares_ != nullptr) backward_targets(Factor::line_integral, by_line_integrals);
      backward_primary(by_line_integrals);
    } else {
      queue_.zero(space_.trace.paths, space_.trace.rays * scene_.primary.channel_count() * sizeof(T));
    }
    if (by_material_paths_ != nullptr) stages_.mix(space_.trace, by_material_paths_, true);
    if (by_shares_ != nullptr) backward_targets(Factor::whole, space_.trace.paths);

    const TraceBackward<T> trace(queue_, call_, record_.trace, space_.trace, matrices_, by_field_);
    if ((moves || by_field_) && (by_lengths_ != nullptr || by_shares_ != nullptr))
      backward_target_parts(trace);
    if (moves) trace.add_geometry();
    trace.add_field();
    if (gradients_.fractions) trace.write_fractions(*gradients_.fractions);
  }

 private:
  using Factor = typename kernels::TargetsBackward<T>::Factor;

  /// From the gradient by the images to that by the primary line integrals.
  T* backward_image() const {
    const kernels::ImageBatch& size = call_.pixels;
    if (!by_images_) {
      queue_.zero(space_.detector.plane, size.count * size.pixels() * sizeof(T));
      return space_.detector.plane;
    }
    kernels::ImageGradient<T> by_images = *by_images_;
    if (stages_.display && space_.display) {
      stages_.display->backward(by_images, space_.undisplayed, *space_.display);
      by_images = {space_.undisplayed, size.pixels(), 0, size.width, 1};
    }
    const DetectorStage& detector = scene_.detector;
    T* by_transmissions =
        detector.backward_read_out(queue_, stages_.detector, by_images, record_.detector, space_.detector);
    if (by_photons_ != nullptr) {
      queue_.sum(
          kernels::DoseBackward<T>{stages_.detector_record(), by_images, by_transmissions, by_photons_},
          size.count, size.width * size.height, space_.detector.partial_sums);
    }
    if (record_.exposure && space_.exposure && stages_.scales_counts()) {
      ExposureStage::backward<T>(queue_, size, by_images, record_.detector.transmissions, by_transmissions,
                                 *record_.exposure, *space_.exposure);
    }
    T* by_line_integrals =
        detector.backward_beam(queue_, stages_.detector, record_.detector, space_.detector);
    if (scene_.kernel_scatter && record_.kernel_scatter && space_.kernel_scatter) {
      scene_.kernel_scatter->template backward<T>(
          queue_, stages_.scatter_inputs(), record_.detector.line_integrals, by_transmissions,
          by_line_integrals, matrices_, *record_.kernel_scatter, *space_.kernel_scatter);
    }
    return by_line_integrals;
  }

  /// From that to the gradient by the channels that attenuate.
  void backward_primary(const T* by_line_integrals) const {
    scene_.primary.template backward<T>(queue_, stages_.primary, record_.detector.line_integrals,
                                        by_line_integrals,
                                        space_.focal_spot ? space_.focal_spot->blurred : space_.trace.paths);
    if (!record_.focal_spot || !space_.focal_spot) return;
    for (const BlurredPart& part : scene_.blurred_parts) {
      FocalSpotStage::backward(queue_, stages_.penumbra(part), stages_.offset_of(part),
                               space_.trace.paths_of(part), matrices_.of_object(part.object),
                               *record_.focal_spot, *space_.focal_spot);
    }
  }

  /// Adds to `gradient`, which is by the line integrals or by paths.
  void backward_targets(Factor factor, T* gradient, const kernels::TargetPart& part = {}) const {
    const kernels::Paths<const T> paths = stages_.tracer.paths();
    queue_.for_pixels(
        kernels::TargetsBackward<T>{measure_targets<T>(call_, paths, record_.detector.line_integrals,
                                                       by_lengths_, nullptr, by_shares_),
                                    factor,
                                    gradient,
                                    {paths, gradient},
                                    part},
        call_.pixels);
  }

  /// A tool's channels attenuate too, so its gradient joins theirs. A structure has its own.
  void backward_target_parts(const TraceBackward<T>& trace) const {
    for (kernels::TargetPart part : scene_.target_parts) {
      if (part.is_cover) continue;
      const auto structure = std::ranges::find(scene_.structures, part.length.block, &VolumePart::block);
      if (structure == scene_.structures.end()) {
        backward_targets(Factor::part, space_.trace.paths, part);
        continue;
      }
      part.length.block = part.integral.block = 0;
      trace.add_structure(*structure, [&](T* by_paths) { backward_targets(Factor::part, by_paths, part); });
    }
  }

  void backward_landmarks() const {
    const kernels::Landmarks<T> landmarks = landmarks_of(call_);
    for (const int object : scene_.objects_with_landmarks) {
      kernels::LandmarksBackward<T> task{matrices_.of_object(object), object, landmarks, by_landmarks_};
      task.rays = landmarks.rays_through(object);
      queue_.sum(task, call_.pixels.count, landmarks.count, space_.trace.partial_sums);
    }
    if (!by_field_) return;
    const kernels::Index count = kernels::Index{call_.pixels.count} * landmarks.count;
    by_field_->add(queue_, static_cast<double>(count), [&](const kernels::NodeSums& sums) {
      for (const bool measures : {true, false})
        queue_.for_items(kernels::LandmarksFieldBackward<T>{landmarks, by_landmarks_, sums, measures}, count);
    });
  }

  const Stages<T>& stages_;
  const Queue& queue_;
  const SceneCall<T>& call_;
  const PreparedScene& scene_;
  const Workspace<T>&record_, &space_;
  const SceneGradients& gradients_;
  kernels::PinholeBackward<T> matrices_{};
  std::optional<DisplacementGradient<T>> by_field_;
  std::optional<kernels::ImageGradient<T>> by_images_;
  T *by_material_paths_, *by_lengths_, *by_shares_, *by_landmarks_;  ///< given
  T *by_given_paths_, *by_weights_, *by_photons_;                    ///< wanted
};

}  // namespace drrkit
