// What a call gives beside its images: the targets, the landmarks and the rays that a scan's ends cut.
#pragma once

#include "renderer/scene/trace.hpp"
#include "support/require.hpp"

namespace drrkit {

template <typename T>
kernels::MeasureTargets<T> measure_targets(const SceneCall<T>& call, const kernels::Paths<const T>& paths,
                                           const T* line_integrals, T* lengths, unsigned char* masks,
                                           T* shares) {
  const PreparedScene& scene = call.scene;
  return {scene.primary.forward(paths, call.spectrum, nullptr),
          scene.primary.at_70_kev(),
          line_integrals,
          scene.target_parts_on_device.get(),
          static_cast<int>(scene.target_parts.size()),
          static_cast<int>(scene.target_names.size()),
          lengths,
          masks,
          shares,
          scene.masks_in_field,
          call.detector.field};
}

template <typename T>
kernels::Landmarks<T> landmarks_of(const SceneCall<T>& call) {
  const PreparedScene& scene = call.scene;
  return {call.pixels,           call.object_stride,
          scene.landmarks.get(), static_cast<int>(scene.landmark_names.size()),
          scene.bodies,          call.fields};
}

template <typename T>
class Annotations {
 public:
  /// Checks the arrays.
  Annotations(const SceneCall<T>& call, const SceneOutputs& outputs)
      : call_(call),
        scene_(call.scene),
        target_count_(static_cast<int>(scene_.target_names.size())),
        landmark_count_(static_cast<int>(scene_.landmark_names.size())) {
    const Arguments& arguments = call.arguments;
    const int count = call.pixels.count, width = call.pixels.width, height = call.pixels.height;
    lengths_ = arguments.dense<T>("lengths", outputs.lengths, {count, target_count_, height, width});
    masks_ = arguments.dense<unsigned char>("masks", outputs.masks, {count, target_count_, height, width});
    shares_ = arguments.dense<T>("shares", outputs.shares, {count, target_count_, height, width});
    landmarks_ = arguments.dense<T>("landmarks", outputs.landmarks, {count, landmark_count_, 2});
    in_view_ = arguments.dense<unsigned char>("in_view", outputs.in_view, {count, landmark_count_});
    cut_ = arguments.dense<unsigned char>("cut", outputs.cut, {count, 1, height, width});
    require_that(!outputs.shares || scene_.varying.at("densities").is_off,
                 "shares go by the CT's own attenuation, and so exclude a body's densities");
    require_that(!outputs.shares || !call.fields.is_on() ||
                     std::ranges::none_of(scene_.volumes, &VolumePart::by_compression),
                 "shares go by the CT's own attenuation, and so exclude structures that keep their mass");
    require_that(!call.given || !(outputs.lengths || outputs.masks || outputs.shares),
                 "paths that are given have no targets");
    require_that(!outputs.cut || scene_.cut_ends, "the scene has no body whose ends could be cut");
  }

  /// After the tracer's forward pass. `line_integrals` are the primary beam's.
  void write(const Queue& queue, const Tracer<T>& tracer, const T* line_integrals) const {
    const kernels::PinholeRays<T>& pixels = call_.pixels;
    if (target_count_ > 0 && (lengths_ != nullptr || masks_ != nullptr || shares_ != nullptr)) {
      tracer.forward_targets(lengths_ == nullptr && shares_ == nullptr);
      queue.for_pixels(measure_targets(call_, tracer.paths(), line_integrals, lengths_, masks_, shares_),
                       pixels);
    }
    if (landmarks_ != nullptr || in_view_ != nullptr) {
      queue.for_items(
          kernels::ProjectLandmarks<T>{landmarks_of(call_), call_.detector.field, landmarks_, in_view_},
          kernels::Index{pixels.count} * landmark_count_);
    }
    if (cut_ != nullptr && scene_.cut_ends) {
      kernels::PinholeRays<T> rays = pixels;
      rays.fixed_world_from_index = placement_of<T>(scene_.cut_ends->grid());
      queue.for_pixels(
          kernels::MarkCutRays<T>{rays, scene_.cut_ends->faces(scene_.cut_tissue.get()), call_.fields, cut_},
          pixels);
    }
  }

 private:
  const SceneCall<T>& call_;
  const PreparedScene& scene_;
  int target_count_, landmark_count_;
  T *lengths_, *shares_, *landmarks_;
  unsigned char *masks_, *in_view_, *cut_;
};

}  // namespace drrkit
