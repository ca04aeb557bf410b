// A projection and its transpose as nodes of autograd, along cameras' rays or free ones.
#pragma once

#include "drrkit/renderer/live.hpp"
#include "renderer/torch/tensors.hpp"

namespace drrkit::torch {

/// What a projection holds besides its tensors.
struct Setup : ::torch::CustomClassHolder {
  Setup(std::optional<drrkit::Projector> volume, const std::optional<ImageOptions>& size,
        std::optional<Quality> live = std::nullopt)
      : prepared(std::move(volume)), detector(size), live_quality(live) {
    if (size) Camera::check_detector(size->width, size->height, size->sdd);
  }

  std::optional<drrkit::Projector> prepared;
  std::optional<ImageOptions> detector;  ///< none for free rays
  std::optional<Quality> live_quality;
};

/// With a detector, `first` and `second` are world_from_camera and K. Without one they are starts and ends.
struct Geometry {
  c10::intrusive_ptr<Setup> setup;
  Tensor placement, first, second;

  /// The images, and their ray derivatives if it `records`.
  std::pair<Tensor, Tensor> project(const Tensor& mu, bool records) const {
    const std::int64_t channels = mu.defined() && mu.dim() > 3 ? mu.size(-4) : 1;
    const Tensor images = new_planes(channels),
                 record = records ? new_planes(channels * kRayDerivativePlanes) : Tensor();
    const Outputs outputs{array_of(images), maybe(record)};
    if (setup->prepared) {
      setup->detector ? setup->prepared->render(views(), outputs, stream())
                      : setup->prepared->project_rays(rays(), outputs, stream());
    } else if (setup->detector) {
      drrkit::project(array_of(mu), views(), outputs, stream(), setup->live_quality);
    } else {
      drrkit::project_rays(array_of(mu), rays(), outputs, stream(), setup->live_quality);
    }
    return {images, record};
  }

  Tensor backproject(const Tensor& images, at::IntArrayRef shape) const {
    Tensor mu = first.new_empty(shape);
    const Tensor room = scratch(images, mu.numel());
    setup->detector ? backward_volume(views(), array_of(images), array_of(mu), array_of(room), stream(),
                                      setup->live_quality)
                    : backproject_rays(rays(), array_of(images), array_of(mu), array_of(room), stream(),
                                       setup->live_quality);
    return mu;
  }

  /// The gradients of its three tensors, where the node, whose inputs 1 to 3 they are, needs them.
  variable_list backward(const AutogradContext& context, const Tensor& record,
                         const Tensor& by_images) const {
    const std::int64_t count = first.size(0);
    const auto room = [&](int input, at::IntArrayRef shape) {
      return context.needs_input_grad(input) ? first.new_empty(shape) : Tensor();
    };
    variable_list by{room(1, {count, 4, 4}), room(2, first.sizes()),
                     setup->detector ? room(3, {count, 3, 3}) : room(3, first.sizes())};
    const Tensor space = scratch(by_images, 0);
    const GeometryGradients wanted{maybe(by[1]), maybe(by[2]), maybe(by[0])};
    if (!setup->detector) {
      backward_rays(rays(), array_of(record), array_of(by_images), {maybe(by[1]), maybe(by[2]), maybe(by[0])},
                    array_of(space), stream(), setup->prepared ? &setup->prepared->grid() : nullptr);
    } else if (setup->prepared) {
      setup->prepared->backward_geometry(views(), array_of(record), array_of(by_images), wanted,
                                         array_of(space), stream());
    } else {
      backward_geometry(views(), array_of(record), array_of(by_images), wanted, array_of(space), stream());
    }
    return by;
  }

  Tensor new_planes(std::int64_t planes) const {
    const std::optional<ImageOptions>& size = setup->detector;
    require_that(first.defined(), "an input is an undefined tensor");
    return size ? first.new_empty({first.dim() == 3 ? first.size(0) : 0, planes, size->height, size->width})
                : first.new_empty({first.size(0), planes, first.size(1), first.size(2)});
  }
  Tensor scratch(const Tensor& images, std::size_t voxels) const {
    const auto count = static_cast<int>(images.size(0) * images.size(1)),
               height = static_cast<int>(images.size(2)), width = static_cast<int>(images.size(3));
    return new_bytes(first, setup->detector ? backward_scratch_bytes(count, width, height)
                                            : ray_scratch_bytes(count, width * height, voxels));
  }
  Views views() const {
    const ImageOptions size = setup->detector.value_or(ImageOptions{});
    return {array_of(first), array_of(second), size.width, size.height, size.sdd, maybe(placement)};
  }
  Rays rays() const { return {array_of(first), array_of(second), maybe(placement)}; }
  Stream stream() const { return current_stream(first); }
};

/// The images of `input`, a volume, or with a `shape` the back projection of `input`, images.
Tensor in_graph(const Geometry& geometry, const Tensor& input, at::IntArrayRef shape = {});

}  // namespace drrkit::torch
