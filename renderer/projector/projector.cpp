#include "drrkit/renderer/projector.hpp"

#include "renderer/displacement/displacements.hpp"
#include "renderer/projector/backward.hpp"
#include "renderer/projector/live.hpp"
#include "renderer/projector/plan.hpp"
#include "renderer/projector/prepared.hpp"
#include "renderer/projector/transfer.hpp"
#include "renderer/rays/arguments.hpp"
#include "renderer/rays/cameras.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

template <typename Checked>
void render_prepared(const PreparedVolume& prepared, const Checked& arguments, const Outputs& outputs,
                     Stream stream) {
  if (arguments.device() != prepared.device())
    arguments.fail("the projector is on " + prepared.device().name());
  arguments.with_type([&]<typename T>(T) {
    const auto rays = arguments.template rays<T>();
    const kernels::MarchOutputs<T> checked = check_outputs<T>(arguments, outputs, 1);
    if (rays.count == 0) return;
    const Queue queue(prepared.device(), stream, checked.images);
    prepared.render(queue, rays, checked);
    prepared.keep_for(queue);
  });
}

/// Calls `body(queue, arguments, rays, bending, the rest of the scratch)` for a call with fields.
template <typename Body>
void with_bending(const PreparedVolume& prepared, const Views& views, const Deformation& deformation,
                  const Array* image_gradient, const Array& scratch, Stream stream, const Body& body) {
  const Arguments arguments(views, &prepared.grid(),
                            {{"the displacement", &deformation.displacement},
                             {"world_from_field", &deformation.world_from_field},
                             {"the images' gradient", image_gradient}});
  if (arguments.device() != prepared.device())
    arguments.fail("the projector is on " + prepared.device().name());
  arguments.with_type([&]<typename T>(T) {
    const kernels::PinholeRays<T> rays = arguments.rays<T>();
    kernels::Displacements<T> fields = check_displacements<T>(arguments, deformation);
    fields.measures = static_cast<kernels::FixedPointSum*>(
        check_scratch("scratch", scratch, prepared.device(),
                      deformation_scratch_bytes(
                          rays.count, image_gradient != nullptr ? deformation.displacement.count() : 0)));
    const Queue queue(prepared.device(), stream, fields.measures);
    measure_displacements(queue, fields, rays.count);
    body(queue, arguments, rays, prepared.bending(fields), fields.measures + fields.kMeasures * fields.count);
    prepared.keep_for(queue);
  });
}

}  // namespace

std::vector<float> attenuation(const Volume& volume) {
  std::vector<float> mu(volume.voxels().size());
  const kernels::ApplyTransfer task{volume.voxels().data(), mu.data(), std::ssize(mu),
                                    attenuation_transfer(volume)};
  Queue(Device::cpu()).for_items(task, task.count);
  return mu;
}

std::string_view to_string(Quality quality) {
  if (quality == Quality::exact) return "exact";
  return quality == Quality::standard ? "standard" : "fast";
}

Quality parse_quality(std::string_view name) {
  for (const Quality quality : {Quality::exact, Quality::standard, Quality::fast}) {
    if (name == to_string(quality)) return quality;
  }
  throw InvalidArgument(message("unknown quality '", name, "'; choose exact, standard or fast"));
}

Projector::Projector(const Volume& volume, Device device, Quality quality, Stream stream, Stepping stepping,
                     std::optional<std::size_t> memory) {
  const Queue queue = Queue::with_own_stream(device, stream);
  prepared_ = std::make_shared<const PreparedVolume>(
      queue, volume, attenuation_transfer(volume), quality,
      stepping == Stepping::planes ? std::optional(Sharpness{}) : std::nullopt, memory);
  require_within_budget("this volume", bytes(), memory);
}

Image Projector::render(const Camera& camera) const {
  Image image{camera.width(), camera.height(), {}};
  image.pixels.resize(static_cast<std::size_t>(image.width) * image.height);
  render({&camera, 1}, image.pixels);
  return image;
}

void Projector::render(std::span<const Camera> cameras, std::span<float> images) const {
  const std::size_t pixels = cameras.empty() ? 0 : cameras.size() * cameras[0].width() * cameras[0].height();
  if (images.size() != pixels) {
    throw InvalidArgument(message("the images need ", pixels, " values, but the buffer has ", images.size()));
  }
  if (cameras.empty()) return;
  const Queue queue = Queue::with_own_stream(device(), prepared_->context());
  const UploadedViews uploaded = upload_views(queue, cameras);
  const Buffer<float> on_gpu = queue.on_gpu() ? queue.allocate<float>(pixels) : nullptr;
  prepared_->render(queue, Arguments(uploaded.views, &grid()).rays<float>(),
                    {on_gpu ? on_gpu.get() : images.data(), nullptr, nullptr});
  if (on_gpu) queue.copy_out(images.data(), on_gpu.get(), images.size_bytes());
}

void Projector::render(const Views& views, const Outputs& outputs, Stream stream) const {
  render_prepared(*prepared_, Arguments(views, &grid()), outputs, stream);
}

void Projector::render(const Views& views, const Deformation& deformation, const Outputs& outputs,
                       const Array& scratch, Stream stream) const {
  with_bending(
      *prepared_, views, deformation, nullptr, scratch, stream,
      [&]<typename T>(const Queue& queue, const Arguments& arguments, const kernels::PinholeRays<T>& rays,
                      const kernels::Bending<T>& bending, void*) {
        prepared_->render(queue, rays, bending, check_outputs<T>(arguments, outputs, 1));
      });
}

Image Projector::render(const Camera& camera, const DisplacementField& field) const {
  const Queue queue = Queue::with_own_stream(device(), prepared_->context());
  const UploadedViews uploaded = upload_views(queue, {&camera, 1});
  const UploadedField on_device(queue, field);
  Image image{camera.width(), camera.height(),
              std::vector<float>(static_cast<std::size_t>(camera.width()) * camera.height())};
  const auto bytes = static_cast<std::int64_t>(deformation_scratch_bytes(1));
  const Buffer<float> pixels = queue.allocate<float>(image.pixels.size());
  const Buffer<std::uint8_t> scratch = queue.allocate<std::uint8_t>(bytes);
  render(uploaded.views, on_device.deformation,
         {Array(pixels.get(), {1, 1, image.height, image.width}, device())},
         Array(scratch.get(), {bytes}, device()), queue.stream());
  queue.copy_out(image.pixels.data(), pixels.get(), std::span(image.pixels).size_bytes());
  return image;
}

void Projector::backward_displacement(const Views& views, const Deformation& deformation,
                                      const Array& image_gradient, const Array& gradient,
                                      const Array& scratch, Stream stream) const {
  with_bending(
      *prepared_, views, deformation, &image_gradient, scratch, stream,
      [&]<typename T>(const Queue& queue, const Arguments& arguments, const kernels::PinholeRays<T>& rays,
                      const kernels::Bending<T>& bending, kernels::FixedPointSum* room) {
        const kernels::ImageGradient<T> by_images = arguments.image_gradient<T>(image_gradient, 1);
        const DisplacementGradient<T> total(arguments, deformation, gradient, room);
        total.clear(queue);
        total.add(queue, static_cast<double>(rays.count * rays.pixels()), [&](const kernels::NodeSums& sums) {
          prepared_->backward_field(queue, rays, bending, by_images, sums);
        });
      });
}

Image Projector::project_rays(const RayBundle& rays) const {
  const std::int64_t count = std::int64_t{rays.width} * rays.height;
  require_that(
      rays.width > 0 && std::ssize(rays.starts) == count && std::ssize(rays.ends) == count && count > 0,
      "a bundle of ", rays.width, " x ", rays.height, " rays has ", rays.starts.size(), " starts and ",
      rays.ends.size(), " ends");
  const Queue queue = Queue::with_own_stream(device(), prepared_->context());
  const auto upload = [&](const std::vector<Point3D>& points) {
    std::vector<float> values;
    for (const auto& [x, y, z] : points)
      values.insert(values.end(), {static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)});
    return queue.upload<float>(values);
  };
  const Buffer<float> starts = upload(rays.starts), ends = upload(rays.ends),
                      integrals = queue.allocate<float>(count);
  const Rays arrays{Array(starts.get(), {1, rays.height, rays.width, 3}, device()),
                    Array(ends.get(), {1, rays.height, rays.width, 3}, device())};
  prepared_->render(queue, RayArguments(arrays, &grid()).rays<float>(), {integrals.get(), nullptr, nullptr});
  Image image{rays.width, rays.height, std::vector<float>(count)};
  queue.copy_out(image.pixels.data(), integrals.get(), count * sizeof(float));
  return image;
}

void Projector::project_rays(const Rays& rays, const Outputs& outputs, Stream stream) const {
  require_that(!outputs.pose_jacobian, "free rays have no pose, and so no pose_jacobian");
  render_prepared(*prepared_, RayArguments(rays, &grid()), outputs, stream);
}

void Projector::backward_geometry(const Views& views, const Array& ray_derivatives,
                                  const Array& image_gradient, const GeometryGradients& gradients,
                                  const Array& scratch, Stream stream) const {
  backward_cameras(views, &grid(), ray_derivatives, image_gradient, gradients, scratch, stream);
}

const Grid& Projector::grid() const {
  return prepared_->grid();
}

Device Projector::device() const {
  return prepared_->device();
}

Quality Projector::quality() const {
  return prepared_->quality();
}

std::size_t Projector::sample_count(const Camera& camera) const {
  const UploadedViews uploaded = upload_views(Queue(Device::cpu()), {&camera, 1});
  return prepared_->sample_count(Arguments(uploaded.views, &grid()).rays<float>());
}

std::vector<std::string> Projector::warnings() const {
  return prepared_->warnings();
}

std::size_t Projector::bytes() const {
  return prepared_->bytes();
}

}  // namespace drrkit
