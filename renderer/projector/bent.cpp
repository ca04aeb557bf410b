// A prepared volume's calls that take displacement fields.
#include "renderer/projector/bent.cuh"

#include "renderer/projector/cpu_march.hpp"
#include "renderer/projector/prepared.hpp"
#include "renderer/rays/inputs.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

/// The first stack of each axis, in host memory.
struct StackSource {
  using Real = float;
  static constexpr int kChannels = 1, swaps = 0;
  const kernels::StackTable& table;
  int channels;

  float scale(int channel) const { return table.scales[channel]; }
  template <typename Body>
  void with_planes(const kernels::AxisRay<float>& ray, int channel, const Body& body) const {
    body(cpu::LayerSampler{cpu::Layers::of(table, ray.axis, 0, channels, channel)});
  }
};

/// A shift of a tenth of a voxel changes a chest's image by about 4e-3.
double stray_in_voxels(Quality quality) {
  return quality == Quality::exact ? 0 : quality == Quality::fast ? 0.1 : 0.02;
}

template <typename Task>
void run_bent(const Queue& queue, const Task& task) {
  const int width = task.images.rays.width, height = task.images.rays.height,
            images = task.images.rays.count * task.images.groups;
  if constexpr (std::is_same_v<decltype(task.images.source), StackSource>) {
    for_cells_on_cpu(task, width, height, images);
  } else if constexpr (requires { task.images.source.textures; }) {
    queue.for_cells_in_warps_on_gpu(task, width, height, images);
  } else {
    queue.for_cells_in_warps(task, width, height, images);
  }
}

}  // namespace

template <typename T>
kernels::Bending<T> PreparedVolume::bending(const kernels::Displacements<T>& fields,
                                            bool by_compression) const {
  kernels::Bending<T> bending{
      .fields = fields,
      .world_from_index = placement_of<T>(grid_),
      .size = dense_voxels(nullptr, grid_).size,
      .hull = hull_,
      .error = sharpness_.for_steps,
      .least_steps = {},
      .may_skip = {},
      .most_stray = static_cast<float>(stray_in_voxels(quality_) * grid_.spacing().eigen().minCoeff()),
      .by_compression = by_compression};
  for (int field = 0; field < kernels::kFieldClasses; ++field) {
    // Only a part of a bent ray is as oblique as the worst straight one.
    const float error = sharpness_.worst(field) / 2;
    bending.least_steps[field] =
        sharpness_.needs_cells ? kernels::kMaxSteps : kernels::steps_for(error * error);
    // Twice the step has four times the error.
    bending.may_skip[field] = quality_ == Quality::fast && error > 0 && 4 * error <= 1;
  }
  return bending;
}

template <bool kGathers, typename T, typename Body>
void PreparedVolume::with_source(const Queue& queue, const kernels::PinholeRays<T>& rays,
                                 const kernels::Bending<T>& bending, const Body& body) const {
  queue.require_context(context_);
  const auto with = [&]<typename Source>(const Source& source) {
    body(kernels::BentImages<kernels::PinholeRays<T>, T, Source>{rays, bending, source,
                                                                 channels_ / Source::kChannels});
  };
  if (voxels_) return with(kernels::VoxelSource<T>{voxel_batch()});
  require_that(!table_.has_only_slices(),
               "a displacement needs a volume's stacks across all three axes, and the memory "
               "budget had room for one; give it about three times as much");
  if (!queue.on_gpu()) return with(StackSource{table_, channels_});
  const auto texture = [&](int axis) { return table_.axes[axis].stacks[0].handle; };
  with_channels(channels_, [&](auto channels) {
    with(kernels::TextureSource<channels, kGathers>{
        {texture(0), texture(1), texture(2)}, table_.swaps, {table_.scales[0], table_.scales[1]}});
  });
}

template <typename T>
void PreparedVolume::render(const Queue& queue, const kernels::PinholeRays<T>& rays,
                            const kernels::Bending<T>& bending,
                            const kernels::MarchOutputs<T>& outputs) const {
  with_flag(
      outputs.wants_derivatives() || (queue.on_gpu() && table_.needs_exact_weights), [&](auto derivatives) {
        constexpr bool kDerivatives = decltype(derivatives)::value;
        with_source<kDerivatives>(queue, rays, bending, [&](const auto& images) {
          run_bent(queue,
                   kernels::ProjectBent<kernels::PinholeRays<T>, T, decltype(images.source), kDerivatives>{
                       images, outputs});
        });
      });
}

template <typename T>
void PreparedVolume::backward_field(const Queue& queue, const kernels::PinholeRays<T>& rays,
                                    const kernels::Bending<T>& bending,
                                    const kernels::ImageGradient<T>& by_images,
                                    const kernels::NodeSums& sums) const {
  using Kind = kernels::PinholeRays<T>;
  queue.for_pixels(
      kernels::BoundBentGradient<Kind, T>{
          rays, bending, by_images, channels_, {peaks_[0], peaks_[1]}, sums.scale},
      rays);
  with_source<true>(queue, rays, bending, [&](const auto& images) {
    run_bent(queue, kernels::BentBackward<Kind, T, decltype(images.source)>{images, by_images, sums});
  });
}

#define DRRKIT_INSTANTIATE(T)                                                                                \
  template kernels::Bending<T> PreparedVolume::bending(const kernels::Displacements<T>&, bool) const;        \
  template void PreparedVolume::render(const Queue&, const kernels::PinholeRays<T>&,                         \
                                       const kernels::Bending<T>&, const kernels::MarchOutputs<T>&) const;   \
  template void PreparedVolume::backward_field(const Queue&, const kernels::PinholeRays<T>&,                 \
                                               const kernels::Bending<T>&, const kernels::ImageGradient<T>&, \
                                               const kernels::NodeSums&) const
DRRKIT_INSTANTIATE(float);
DRRKIT_INSTANTIATE(double);
#undef DRRKIT_INSTANTIATE

}  // namespace drrkit
