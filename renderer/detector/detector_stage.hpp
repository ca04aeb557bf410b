// The stage that turns the primary beam and any scatter into an image.
#pragma once

#include "drrkit/renderer/physics.hpp"
#include "renderer/detector/derivatives.cuh"
#include "renderer/device/queue.hpp"
#include "renderer/device/scratch.hpp"
#include "renderer/physics/view_settings.hpp"

namespace drrkit {

template <typename T>
kernels::Shutter<T> shutter_of(const ViewSettings<T>& settings) {
  const auto side = [&](int n) { return settings.element("shutter", n); };
  return {{side(0), side(1), side(2), side(3)}};
}

class DetectorStage {
 public:
  DetectorStage(const Queue& queue, const Physics& physics);

  /// Planes [view, row, column]. What a pass does not need is null.
  template <typename T>
  struct Buffers {
    T* line_integrals;  ///< of the primary beam; a forward pass keeps these two
    T* transmissions;   ///< as they were read out
    T *plane, *other_plane;
    double* partial_sums;
    float* blur_weights;
  };
  template <typename T>
  Buffers<T> buffers(Scratch& scratch, const kernels::ImageBatch& size, bool keeps_line_integrals,
                     bool is_recorded, bool is_forward) const {
    const std::size_t pixels = size.count * size.pixels();
    const bool needs_planes = !is_forward || blur_radius_ > 0;
    return {.line_integrals = scratch.take<T>(pixels, is_recorded || (is_forward && keeps_line_integrals)),
            .transmissions = scratch.take<T>(pixels, is_recorded),
            .plane = scratch.take<T>(pixels, needs_planes),
            .other_plane = scratch.take<T>(pixels, needs_planes),
            .partial_sums = scratch.take<double>(
                Queue::partial_count<kernels::DoseBackward<T>>(size.count, size.width * size.height),
                !is_forward),
            .blur_weights = scratch.take<float>(static_cast<std::size_t>(size.count) * (blur_radius_ + 1),
                                                blur_radius_ > 0)};
  }

  /// The settings for one call, as the kernels take them.
  template <typename T>
  kernels::DetectorModel<T> model(const kernels::PinholeRays<T>& rays, const kernels::Dose<T>& dose,
                                  const ViewSettings<T>& varied, bool is_noisy) const {
    return {.field = field(rays, varied),
            .signal = static_cast<kernels::Signal>(signal_),
            .is_noisy = is_noisy,
            .is_direct = !is_noisy && !has_scatter_ && blur_radius_ == 0 && signal_ == Signal::line_integral,
            .default_photons = static_cast<T>(photons_),
            .electronic_noise = varied["electronic_noise"],
            .dose = dose,
            .blur = varied["blur"]};
  }

  /// `scatter` may be null.
  template <typename T>
  void forward(const Queue& queue, const kernels::DetectorModel<T>& model, const kernels::Primary<T>& primary,
               const T* scatter, T* images, const Buffers<T>& buffers) const {
    const kernels::ReadOut<T> read_out{images, buffers.transmissions};
    queue.for_pixels(
        kernels::Detect<T>{primary, model, scatter, buffers.line_integrals, buffers.plane, read_out},
        model.field.rays);
    if (blur_radius_ > 0) blur<T>(queue, model, buffers, nullptr, read_out);
  }

  /// The gradient by each pixel's transmission, and so by its scatter, in `buffers`; if the model is direct,
  /// that by its line integral. The noise that was drawn counts as a constant.
  template <typename T>
  T* backward_read_out(const Queue& queue, const kernels::DetectorModel<T>& model,
                       const kernels::ImageGradient<T>& by_images, const Buffers<T>& record,
                       const Buffers<T>& buffers) const {
    queue.for_pixels(kernels::ReadOutBackward<T>{model, by_images, record.transmissions, buffers.plane},
                     model.field.rays);
    if (blur_radius_ > 0) blur<T>(queue, model, buffers, buffers.plane, {});
    return buffers.plane;
  }

  /// From that to the gradient by the primary line integrals.
  template <typename T>
  T* backward_beam(const Queue& queue, const kernels::DetectorModel<T>& model, const Buffers<T>& record,
                   const Buffers<T>& buffers) const {
    if (model.is_direct) return buffers.plane;
    queue.for_pixels(
        kernels::DetectBackward<T>{model.field, record.line_integrals, buffers.plane, buffers.other_plane},
        model.field.rays);
    return buffers.other_plane;
  }

  /// From the line integrals' tangents, in `buffers.plane`, and any of the photons, to those of the images.
  template <typename T>
  void tangent(const Queue& queue, const kernels::DetectorRecord<T>& record, const T* photon_tangents,
               T* images, const Buffers<T>& buffers) const {
    const kernels::DetectorModel<T>& model = record.detector;
    const auto step = [&](bool is_read_out, T* result) {
      queue.for_pixels(
          kernels::DetectorTangent<T>{record, photon_tangents, is_read_out, buffers.plane, result},
          model.field.rays);
    };
    if (!model.is_direct) step(false, buffers.plane);
    if (blur_radius_ > 0) blur<T>(queue, model, buffers, buffers.plane, {});
    step(true, images);
  }

 private:
  template <typename T>
  kernels::OpenBeam<T> field(const kernels::PinholeRays<T>& rays, const ViewSettings<T>& varied) const {
    const bool is_shaped = has_focal_spot_ || settings_.blade_angle != 0 || settings_.round_field ||
                           settings_.vignetting > 0 || varied.is_given("collimation") ||
                           varied.is_given("blade_angle") || varied.is_given("vignetting");
    const auto [left, top, right, bottom] = is_shaped ? std::array<double, 4>{} : settings_.collimation;
    kernels::OpenBeam<T> beam{.rays = rays,
                              .left = static_cast<T>(left * rays.width),
                              .top = static_cast<T>(top * rays.height),
                              .right = static_cast<T>((1 - right) * rays.width),
                              .bottom = static_cast<T>((1 - bottom) * rays.height),
                              .is_collimated = left + top + right + bottom > 0,
                              .falls_off = settings_.falloff || varied.is_given("falloff"),
                              .is_shaped = is_shaped,
                              .shape = {},
                              .falloff = varied["falloff"],
                              .shutter = shutter_of(varied)};
    if (!is_shaped) return beam;
    const auto blade = [&](int side) { return varied.element("collimation", side); };
    beam.shape = {{blade(0), blade(1), blade(2), blade(3)},
                  varied["blade_angle"],
                  varied["focal_spot"],
                  varied["round_field"],
                  varied["vignetting"],
                  varied["blade_distance"]};
    return beam;
  }

  /// Blurs `buffers.plane` into `blurred` or, if that is null, into the read-out.
  template <typename T>
  void blur(const Queue& queue, const kernels::DetectorModel<T>& model, const Buffers<T>& buffers, T* blurred,
            const kernels::ReadOut<T>& read_out) const {
    const bool varies = model.blur.own.data != nullptr;
    const float* weights = varies ? buffers.blur_weights : blur_weights_.get();
    const kernels::Index stride = varies ? blur_radius_ + 1 : 0;
    if (varies)
      queue.for_items(kernels::WeighBlur<T>{model.blur, blur_radius_, buffers.blur_weights},
                      model.field.rays.count);
    queue.for_pixels(
        kernels::Blur<T>{model, weights, stride, blur_radius_, false, buffers.plane, buffers.other_plane, {}},
        model.field.rays);
    queue.for_pixels(
        kernels::Blur<T>{model, weights, stride, blur_radius_, true, buffers.other_plane, blurred, read_out},
        model.field.rays);
  }

  Detector settings_;
  Signal signal_;
  double photons_;
  bool has_scatter_, has_focal_spot_;
  Buffer<float> blur_weights_;
  int blur_radius_ = 0;
};

}  // namespace drrkit
