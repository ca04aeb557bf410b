#include "renderer/projector/backward.hpp"

#include "drrkit/geometry/camera.hpp"
#include "drrkit/renderer/live.hpp"
#include "renderer/device/dispatch.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/projector/cpu_transpose.hpp"
#include "renderer/projector/splat.hpp"
#include "renderer/projector/transpose.cuh"

namespace drrkit {

std::size_t backward_scratch_bytes(int views, int width, int height) {
  Camera::check_detector(width, height, 1);
  return sizeof(double) *
         Queue::partial_count<kernels::VolumeRaysBackward<double>>(std::max(views, 1), width * height);
}

template <typename T>
void backproject(const Queue& queue, const kernels::PinholeRays<T>& rays,
                 const kernels::ImageGradient<T>& gradient, const kernels::VolumeBatch<T>& volumes,
                 bool by_cells) {
  if (!queue.on_gpu()) return cpu::backproject(rays, gradient, volumes, by_cells);
  if (rays.count == 0) return queue.zero(volumes.first.data, sizeof(T) * volumes.voxel_count());
  with_flag(by_cells, [&](auto cells) {
    const auto task = kernels::BackprojectBricks<T, cells>::of(rays, gradient, volumes);
    queue.for_thread_blocks_on_gpu(task, task.blocks());
  });
}

template void backproject(const Queue&, const kernels::PinholeRays<float>&,
                          const kernels::ImageGradient<float>&, const kernels::VolumeBatch<float>&, bool);
template void backproject(const Queue&, const kernels::PinholeRays<double>&,
                          const kernels::ImageGradient<double>&, const kernels::VolumeBatch<double>&, bool);

void backward_cameras(const Views& views, const Grid* grid, const Array& ray_derivatives,
                      const Array& image_gradient, const GeometryGradients& gradients, const Array& scratch,
                      Stream stream) {
  const Arguments arguments(views, grid, {{"the images' gradient", &image_gradient}});
  const int count = arguments.count(), channels = channels_of(image_gradient);
  arguments.with_type([&]<typename T>(T) {
    const kernels::VolumeRaysBackward<T> task{
        {arguments.rays<T>(),
         arguments.dense<T>("the gradient of world_from_camera", gradients.world_from_camera, {count, 4, 4}),
         arguments.dense<T>("the gradient of K", gradients.intrinsics, {count, 3, 3}),
         arguments.dense<T>("the gradient of world_from_index", gradients.world_from_index, {count, 4, 4})},
        channels,
        arguments.planes<T>("ray_derivatives", ray_derivatives, std::int64_t{kernels::kRayPlanes} * channels),
        arguments.image_gradient<T>(image_gradient, channels)};
    void* partial = check_scratch("scratch", scratch, arguments.device(),
                                  backward_scratch_bytes(count, views.width, views.height));
    const Queue queue(arguments.device(), stream, ray_derivatives.data());
    queue.sum(task, count, views.width * views.height, static_cast<double*>(partial));
  });
}

void backward_geometry(const Views& views, const Array& ray_derivatives, const Array& image_gradient,
                       const GeometryGradients& gradients, const Array& scratch, Stream stream) {
  backward_cameras(views, nullptr, ray_derivatives, image_gradient, gradients, scratch, stream);
}

void backward_volume(const Views& views, const Array& image_gradient, const Array& mu_gradient,
                     const Array& scratch, Stream stream, std::optional<Quality> quality) {
  const Arguments arguments(views, nullptr, {{"the images", &image_gradient}, {"mu", &mu_gradient}});
  arguments.with_type([&]<typename T>(T) {
    const kernels::PinholeRays<T> rays = arguments.rays<T>();
    const auto [volumes, images] = BackProjection<T>(arguments, image_gradient, mu_gradient);
    check_scratch("scratch", scratch, arguments.device(),
                  backward_scratch_bytes(rays.count * volumes.channels, rays.width, rays.height));
    backproject(Queue(arguments.device(), stream, volumes.first.data), rays, images, volumes,
                quality.has_value());
  });
}

}  // namespace drrkit
