#include "drrkit/torch/projector.hpp"

#include "renderer/torch/projection.hpp"
#include "renderer/torch/volume_batch.hpp"

namespace drrkit::torch {
namespace {

Geometry camera_geometry(c10::intrusive_ptr<Setup> setup, const VolumeBatch& batch, const Tensor& placement,
                         const Tensor& poses, const Tensor& intrinsics) {
  return {std::move(setup), batch.flat_placement(placement), batch.flat("world_from_camera", poses, 2),
          batch.flat("K", intrinsics, 2)};
}

/// Takes rays of any shape to the images of rays that the library takes, and back.
Tensor along_rays(c10::intrusive_ptr<Setup> setup, const Tensor& mu, const Tensor& placement,
                  const Tensor& starts, const Tensor& ends) {
  require_that(starts.defined() && ends.defined() && starts.dim() > 0 && ends.dim() > 0 &&
                   starts.size(-1) == 3 && ends.size(-1) == 3 &&
                   at::are_expandable(starts.sizes(), ends.sizes()),
               "starts and ends must be [..., 3], and broadcast against each other");
  const std::vector<std::int64_t> points = at::infer_size(starts.sizes(), ends.sizes()),
                                  shape(points.begin(), points.end() - 1);
  const bool has_volumes = mu.defined() && mu.dim() == 5,
             has_placements = placement.defined() && placement.dim() == 3;
  const int outer = has_volumes || has_placements ? 1 : 0;
  require_that(std::ssize(shape) >= outer && (!has_volumes || mu.size(0) == shape[0]) &&
                   (!has_placements || placement.size(0) == shape[0]),
               "the rays' first axis must count the volumes and the placements, but the rays are ",
               at::IntArrayRef(points));
  std::vector<std::int64_t> inner{1, 1};
  inner.insert(inner.end(), shape.begin() + outer, shape.end());
  const std::int64_t repeats = c10::multiply_integers(inner.begin(), inner.end() - 2);
  const auto as_images = [&](const Tensor& each) {
    return each.expand(points).reshape(
        {(outer > 0 ? shape[0] : 1) * repeats, inner.end()[-2], inner.back(), 3});
  };
  const Tensor images =
      in_graph({std::move(setup), has_placements ? placement.repeat_interleave(repeats, 0) : placement,
                as_images(starts), as_images(ends)},
               mu);
  if (!mu.defined() || mu.dim() == 3) return images.reshape(shape);
  std::vector<std::int64_t> by_channel{images.size(1)};
  by_channel.insert(by_channel.end(), shape.begin(), shape.end());
  return images.movedim(1, 0).reshape(by_channel).movedim(0, has_volumes ? 1 : 0);
}

}  // namespace

Tensor project(const Tensor& mu, const Tensor& world_from_index, const Tensor& world_from_camera,
               const Tensor& intrinsics, const ImageOptions& options, std::optional<Quality> quality) {
  const VolumeBatch batch(mu, world_from_camera);
  const auto setup = c10::make_intrusive<Setup>(std::nullopt, options, quality);
  return batch.unflat(
      in_graph(camera_geometry(setup, batch, world_from_index, world_from_camera, intrinsics), mu));
}

Tensor backproject(const Tensor& images, const Tensor& world_from_index, const Tensor& world_from_camera,
                   const Tensor& intrinsics, at::IntArrayRef shape, double sdd,
                   std::optional<Quality> quality) {
  require_that(images.defined() && world_from_camera.defined() &&
                   (images.dim() == 5 || (images.dim() == 4 && world_from_camera.dim() != 4)),
               "images must be [B, C, H, W] for poses [B, 4, 4], or else [N, B, C, H, W]");
  require_that(shape.size() == 3 && std::ranges::min(shape) > 0,
               "shape must be three positive sizes, (k, j, i), but is ", shape);
  const VolumeBatch batch(images, world_from_camera);
  const ImageOptions options{static_cast<int>(images.size(-1)), static_cast<int>(images.size(-2)), sdd};
  const auto setup = c10::make_intrusive<Setup>(std::nullopt, options, quality);
  const Tensor mu = in_graph(camera_geometry(setup, batch, world_from_index, world_from_camera, intrinsics),
                             widened(batch.flat("images", images, 3)),
                             {batch.volumes(), images.size(-3), shape[0], shape[1], shape[2]});
  return images.dim() == 5 ? mu : mu.squeeze(0);
}

Tensor project_rays(const Tensor& mu, const Tensor& world_from_index, const Tensor& starts,
                    const Tensor& ends, std::optional<Quality> quality) {
  return along_rays(c10::make_intrusive<Setup>(std::nullopt, std::nullopt, quality), widened(mu),
                    world_from_index, starts, ends);
}

std::pair<Tensor, Tensor> ray_tensors(const RayBundle& rays) {
  const auto tensor_of = [&](const std::vector<Point3D>& points) {
    std::vector<double> values;
    for (const auto& [x, y, z] : points) values.insert(values.end(), {x, y, z});
    return at::tensor(values, at::kDouble).reshape({rays.height, rays.width, 3}).to(at::kFloat);
  };
  return {tensor_of(rays.starts), tensor_of(rays.ends)};
}

Tensor se3_exp(const Tensor& twist) {
  if (twist.dim() == 0 || twist.size(-1) != 6)
    throw InvalidArgument(message("a twist must be [..., 6], but is ", twist.sizes()));
  // In float64, which neither autocast nor TF32 touches.
  const std::vector<Tensor> t = twist.to(at::kDouble).unbind(-1);
  const Tensor o = at::zeros_like(t[0]);
  const Tensor generator =
      at::stack({o, -t[5], t[4], t[0], t[5], o, -t[3], t[1], -t[4], t[3], o, t[2], o, o, o, o}, -1);
  return at::linalg_matrix_exp(generator.unflatten(-1, {4, 4}))
      .to(twist.scalar_type() == at::kDouble ? at::kDouble : at::kFloat);
}

std::pair<Tensor, Tensor> camera_tensors(const Camera& camera) {
  const auto tensor_of = [](auto matrix) {
    return at::from_blob(matrix.data(), {matrix.cols(), matrix.rows()}, at::kDouble)
        .t()
        .contiguous()
        .to(at::kFloat);
  };
  return {tensor_of(camera.world_from_camera().matrix()).unsqueeze(0), tensor_of(camera.intrinsics())};
}

ProjectorImpl::ProjectorImpl(const Volume& volume, const ImageOptions& options, Quality quality,
                             at::Device device)
    : volume_(volume), options_(options), prepared_(volume, device_of(device), quality) {
  Camera::check_detector(options.width, options.height, options.sdd);
}

Tensor ProjectorImpl::forward(const Tensor& world_from_camera, const Tensor& intrinsics,
                              const Tensor& world_from_index) const {
  const VolumeBatch batch({}, world_from_camera);
  const auto setup = c10::make_intrusive<Setup>(prepared_, options_);
  return batch.unflat(
      in_graph(camera_geometry(setup, batch, world_from_index, world_from_camera, intrinsics), {}));
}

Tensor ProjectorImpl::project_rays(const Tensor& starts, const Tensor& ends,
                                   const Tensor& world_from_index) const {
  return along_rays(c10::make_intrusive<Setup>(prepared_, std::nullopt), {}, world_from_index, starts, ends);
}

std::pair<Tensor, Tensor> ProjectorImpl::jacobian(const Tensor& world_from_camera,
                                                  const Tensor& intrinsics) const {
  const Geometry geometry{c10::make_intrusive<Setup>(std::nullopt, options_),
                          {},
                          from_input(world_from_camera),
                          from_input(intrinsics)};
  const Tensor images = geometry.new_planes(1), planes = geometry.new_planes(6);
  prepared_.render(geometry.views(), {.images = array_of(images), .pose_jacobian = array_of(planes)},
                   geometry.stream());
  return {images, planes};
}

void ProjectorImpl::to(at::Device device, at::ScalarType /*type*/, bool non_blocking) {
  to(device, non_blocking);
}

void ProjectorImpl::to(at::Device device, bool /*non_blocking*/) {
  if (device_of(device) != prepared_.device())
    prepared_ = drrkit::Projector(volume_, device_of(device), prepared_.quality());
}

}  // namespace drrkit::torch
