#include "drrkit/renderer/live.hpp"

#include "renderer/projector/live.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

template <typename Voxel>
kernels::VolumeBatch<const Voxel> transposed(const Queue& queue, kernels::VolumeBatch<const Voxel> volumes,
                                             Voxel* copy) {
  const auto [ni, nj, nk] = volumes.first.size;
  queue.for_cells_on_gpu(kernels::TransposeSlices<Voxel>{volumes, copy}, nj,
                         (ni - 1) / kernels::TransposeSlices<Voxel>::kRun + 1,
                         kernels::Index{nk} * volumes.channels * volumes.count);
  volumes.first = {copy, volumes.first.size, {nj, 1, kernels::Index{ni} * nj}};
  volumes.channel_stride = volumes.first.strides.z * nk;
  volumes.volume_stride = volumes.channel_stride * volumes.channels;
  return volumes;
}

Arguments live_arguments(const Array& mu, const Views& views) {
  return {views, nullptr, {{.name = "mu", .array = &mu, .may_be_half = true}}};
}

}  // namespace

template <typename T>
void project_array(const Queue& queue, const kernels::PinholeRays<T>& rays, const Inputs& inputs,
                   const Array& mu, const kernels::MarchOutputs<T>& outputs, bool by_cells,
                   void* room_for_copy) {
  with_voxel_type<T>(mu, [&]<typename Voxel>(Voxel) {
    const kernels::VolumeBatch<const Voxel> volumes = inputs.volumes<const Voxel>("mu", mu);
    const kernels::VolumeBatch<const Voxel> along_i =
        room_for_copy != nullptr ? transposed(queue, volumes, static_cast<Voxel*>(room_for_copy)) : volumes;
    project_voxels(queue, rays, volumes, outputs, cells_if(by_cells), &along_i);
  });
}

template void project_array(const Queue&, const kernels::PinholeRays<float>&, const Inputs&, const Array&,
                            const kernels::MarchOutputs<float>&, bool, void*);
template void project_array(const Queue&, const kernels::PinholeRays<double>&, const Inputs&, const Array&,
                            const kernels::MarchOutputs<double>&, bool, void*);

std::size_t project_scratch_bytes(const Array& mu, const Views& views, std::optional<Quality> quality) {
  if (quality || !mu.device().is_cuda()) return 0;
  const Arguments arguments = live_arguments(mu, views);
  const kernels::VolumeBatch<const void> volumes = arguments.volumes<const void>("mu", mu);
  // The copy takes as long as two such views do.
  constexpr int kFewestViews = 32, kVoxelsForEachRay = 32;
  const kernels::Index count = views.world_from_camera.count() / 16,
                       rays = count * views.width * views.height;
  const bool pays = count >= kernels::Index{kFewestViews} * volumes.count &&
                    rays * volumes.channels * kVoxelsForEachRay >= mu.count();
  return pays ? mu.count() * mu.type().bits / 8 : 0;
}

void project(const Array& mu, const Views& views, const Outputs& outputs, Stream stream,
             std::optional<Quality> quality, const std::optional<Array>& scratch) {
  const Arguments arguments = live_arguments(mu, views);
  const std::size_t bytes = scratch ? project_scratch_bytes(mu, views, quality) : 0;
  void* room_for_copy =
      scratch && bytes > 0 ? check_scratch("scratch", *scratch, arguments.device(), bytes) : nullptr;
  arguments.with_type([&]<typename T>(T) {
    const kernels::PinholeRays<T> rays = arguments.rays<T>();
    const kernels::MarchOutputs<T> checked =
        check_outputs<T>(arguments, outputs, arguments.volumes<const void>("mu", mu).channels);
    project_array(Queue(arguments.device(), stream, checked.images), rays, arguments, mu, checked,
                  quality.has_value(), room_for_copy);
  });
}

void project_rays(const Array& mu, const Rays& rays, const Outputs& outputs, Stream stream,
                  std::optional<Quality> quality) {
  const RayArguments arguments(rays, nullptr, {{"mu", &mu}});
  require_that(!outputs.pose_jacobian, "free rays have no pose, and so no pose_jacobian");
  arguments.with_type([&]<typename T>(T) {
    const kernels::VolumeBatch<const T> volumes = arguments.volumes<const T>("mu", mu);
    const kernels::MarchOutputs<T> checked = check_outputs<T>(arguments, outputs, volumes.channels);
    project_voxels(Queue(arguments.device(), stream, checked.images), arguments.rays<T>(), volumes, checked,
                   cells_if(quality.has_value()));
  });
}

}  // namespace drrkit
