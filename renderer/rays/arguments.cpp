#include "renderer/rays/arguments.hpp"

#include "drrkit/geometry/camera.hpp"
#include "renderer/device/launch.cuh"
#include "support/require.hpp"

namespace drrkit {
namespace {

static_assert(kRayDerivativePlanes == kernels::kRayPlanes);

const char* explain(kernels::Fault fault) {
  switch (fault) {
    case kernels::Fault::pose:
      return "world_from_camera is singular, not finite, or does not end in the row (0, 0, 0, 1)";
    case kernels::Fault::intrinsics:
      return "K is singular, not finite, or does not end in the row (0, 0, 1)";
    case kernels::Fault::placement:
      return "world_from_index is singular, not finite, or does not end in the row (0, 0, 0, 1)";
    default:
      return "sdd is not positive and finite";
  }
}

}  // namespace

Arguments::Arguments(const Views& views, const Grid* grid, std::initializer_list<Input> others)
    : Inputs(views.world_from_camera, others,
             {{"world_from_camera", &views.world_from_camera},
              {"K", &views.intrinsics},
              {"world_from_index", given(views.world_from_index)},
              {"sdd", given(views.sdd_by_view)}}),
      views_(views),
      grid_(grid) {
  const Array& poses = views.world_from_camera;
  if (poses.rank() != 3 || !has_shape(poses, {poses.size(0), 4, 4}))
    fail("world_from_camera must be [B, 4, 4]");
  finish(views.width, views.height, given(views.world_from_index), grid);
  check_matrices("K", &views.intrinsics, 3);
  if (views.sdd_by_view && !has_shape(*views.sdd_by_view, {count()}))
    fail("an sdd for each view must be [B]");
  Camera::check_detector(views.width, views.height, views.sdd_by_view ? 1 : views.sdd);
}

template <typename T>
kernels::PinholeRays<T> Arguments::rays() const {
  kernels::PinholeRays<T> rays{};
  static_cast<kernels::ImageBatch&>(rays) = size();
  rays.world_from_camera = matrices_of<T>(&views_.world_from_camera);
  rays.intrinsics = matrices_of<T>(&views_.intrinsics);
  rays.world_from_index = matrices_of<T>(given(views_.world_from_index));
  if (!views_.world_from_index) rays.fixed_world_from_index = placement_of<T>(*grid_);
  if (views_.sdd_by_view)
    rays.sdd_by_view = {views_.sdd_by_view->data<T>(), views_.sdd_by_view->stride(0), 0, 0};
  rays.sdd = static_cast<T>(views_.sdd);
  for (int view = 0; view < rays.count && !device().is_cuda(); ++view) {
    const kernels::Fault fault = kernels::load_view<T>(rays, view).fault;
    if (fault != kernels::Fault::none) throw InvalidArgument(message("view ", view, ": ", explain(fault)));
  }
  return rays;
}

RayArguments::RayArguments(const Rays& rays, const Grid* grid, std::initializer_list<Input> others)
    : Inputs(rays.starts, others,
             {{"starts", &rays.starts},
              {"ends", &rays.ends},
              {"world_from_index", given(rays.world_from_index)}}),
      rays_(rays),
      grid_(grid) {
  const Array& starts = rays.starts;
  if (starts.rank() != 4 || starts.size(3) != 3 ||
      !has_shape(rays.ends, {starts.size(0), starts.size(1), starts.size(2), 3}))
    fail("starts and ends must both be [B, H, W, 3]");
  if (std::max(starts.size(1), starts.size(2)) > Camera::kMaxPixels ||
      starts.size(1) * starts.size(2) > Camera::kMaxPixels)
    fail(message("an image takes at most ", Camera::kMaxPixels, " rays"));
  finish(starts.size(2), starts.size(1), given(rays.world_from_index), grid);
}

template <typename T>
kernels::FreeRays<T> RayArguments::rays() const {
  const auto points = [](const Array& array) {
    return kernels::Points<T>{array.data<T>(), array.stride(0), array.stride(1), array.stride(2),
                              array.stride(3)};
  };
  kernels::FreeRays<T> rays{size(),
                            size().width,
                            size().height,
                            points(rays_.starts),
                            points(rays_.ends),
                            matrices_of<T>(given(rays_.world_from_index)),
                            rays_.world_from_index ? kernels::Affine<T>{} : placement_of<T>(*grid_)};
  // A thin image is laid out anew: see FreeRays.
  if (rays.width < kernels::kTileWidth || rays.height < kernels::kTileHeight) {
    rays.width = kernels::kTileWidth;
    rays.height = static_cast<int>((rays.pixels() + rays.width - 1) / rays.width);
  }
  for (int view = 0; view < rays.count && !device().is_cuda(); ++view)
    require_that(kernels::load_view<T>(rays, view).is_valid(), explain(kernels::Fault::placement));
  return rays;
}

template kernels::PinholeRays<float> Arguments::rays() const;
template kernels::PinholeRays<double> Arguments::rays() const;
template kernels::FreeRays<float> RayArguments::rays() const;
template kernels::FreeRays<double> RayArguments::rays() const;

}  // namespace drrkit
