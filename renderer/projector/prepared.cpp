#include "renderer/projector/prepared.hpp"

#include "renderer/projector/channels.hpp"
#include "renderer/projector/cpu_march.hpp"
#include "renderer/projector/cpu_stacks.hpp"
#include "renderer/projector/live.hpp"
#include "renderer/projector/plan.hpp"
#include "renderer/projector/sheared_plan.hpp"
#include "renderer/projector/textures.cuh"
#include "support/message.hpp"

namespace drrkit {
namespace {

/// What stacks leave free on a GPU, for loading kernels and for the driver's own padding.
constexpr std::size_t kSpareBytes = std::size_t{64} << 20;

std::size_t room_in(std::size_t free) {
  return free - std::min(free, kSpareBytes);
}

}  // namespace

kernels::Voxels<const float> dense_voxels(const float* data, const Grid& grid) {
  const auto [ni, nj, nk] = grid.size();
  return {data, {ni, nj, nk}, {1, ni, static_cast<kernels::Index>(ni) * nj}};
}

PreparedVolume::PreparedVolume(const Queue& queue, const Volume& volume, const kernels::Transfer& transfer,
                               Quality quality, const std::optional<Sharpness>& sharpness,
                               std::optional<std::size_t> memory)
    : grid_(volume.grid()),
      device_(queue.device()),
      context_(queue.context()),
      quality_(quality),
      channels_(transfer.channels),
      hull_(find_hull(volume, transfer)) {
  for (int c = 0; c < channels_; ++c)
    peaks_[c] = transfer.units[c] *
                std::max(std::abs(transfer(volume.min(), c)), std::abs(transfer(volume.max(), c)));
  if (queue.on_gpu()) cuda::free_after_graphs();
  Buffer<float> uploaded = queue.on_gpu() ? queue.upload(volume.voxels()) : nullptr;
  const kernels::Voxels<const float> voxels =
      dense_voxels(uploaded ? uploaded.get() : volume.voxels().data(), grid_);
  sharpness_ =
      sharpness ? *sharpness : measure_sharpness(queue, volume, voxels, transfer.ramps[0], hull_, quality);

  const std::size_t free = queue.free_bytes();
  const Plan plan =
      sharpness_.needs_cells ? Plan{} : plan_stacks(queue, volume, transfer, quality, memory, room_in(free));
  if (plan.lacks_memory) {
    warnings_.push_back(message(device_.name(), " had only ", free >> 20,
                                " MiB free beside the volume, so it has ", plan.table ? "fewer" : "no",
                                " stacks and renders more slowly, within the same bound; free some of the "
                                "GPU's memory before preparing it"));
  }
  if (!plan.table) {
    copy_voxels(queue, voxels.data, uploaded, transfer);
    if (sharpness_.worst(0) > 1) cells_ = {sharpness_.needs_cells, sharpness_.for_steps, true, hull_};
    return;
  }
  table_ = *plan.table;
  table_.hull = hull_;
  bytes_ = plan.bytes;
  if (queue.on_gpu()) {
    fill_textures(queue, voxels, transfer);
    uploaded.reset();
  } else {
    host_stacks_ = cpu::build_stacks(voxels, transfer, table_);
  }
  const RenderStacks probe = [&](const auto& table, const auto& rays, float* images) {
    render_stacks(queue, table, rays, kernels::MarchOutputs<float>{images, nullptr, nullptr});
  };
  calibrate(queue, table_, channels_, quality, probe);
  table_.for_steps = sharpness_.for_steps;
  table_.for_layers = sharpness_.for_layers;
  table_.sharp_field_classes = sharpness_.sharp_field_classes();
  if (!memory || *memory <= default_budget(grid_, channels_) || table_.needs_exact_weights ||
      table_.has_only_slices())
    return;
  sheared_ = shear(queue, table_, channels_, grid_, quality,
                   std::min(*memory - bytes_, room_in(queue.free_bytes())), probe);
  bytes_ += sheared_.bytes();
}

void PreparedVolume::copy_voxels(const Queue& queue, const float* values, const Buffer<float>& uploaded,
                                 const kernels::Transfer& transfer) {
  const auto count = static_cast<kernels::Index>(grid_.voxel_count());
  bytes_ = sizeof(float) * channels_ * count;
  voxels_ = uploaded && channels_ == 1 ? uploaded : queue.allocate<float>(channels_ * count);
  queue.for_items(kernels::ApplyTransfer{values, voxels_.get(), count, transfer}, count);
  queue.wait();
}

void PreparedVolume::fill_textures(const Queue& queue, const kernels::Voxels<const float>& voxels,
                                   const kernels::Transfer& transfer) {
  for (int axis = 0; axis < 3; ++axis) {
    const bool swapped = table_.is_swapped(axis);
    const int u = kernels::u_axis_of(axis, swapped);
    const int v = kernels::v_axis_of(axis, swapped);
    for (kernels::Stack& stack : std::span(table_.axes[axis].stacks, table_.axes[axis].count)) {
      std::array<int, 3> cells = grid_.size();
      cells[axis] = stack.layering.layers;
      const cuda::Texture& texture =
          textures_.emplace_back(cuda::TextureShape{cells[u], cells[v], cells[axis], channels_});
      stack.handle = texture.for_reading();
      with_channels(channels_, [&](auto channels) {
        const kernels::FillTexture<channels> fill{voxels, transfer, stack.layering,       axis,
                                                  u,      v,        texture.for_writing()};
        queue.for_cells_on_gpu(fill, cells[0], cells[1], cells[2]);
      });
    }
  }
  queue.wait();
}

template <typename Kind, typename T>
void PreparedVolume::render_stacks(const Queue& queue, const kernels::StackTable& table, const Kind& rays,
                                   const kernels::MarchOutputs<T>& outputs) const {
  if (!queue.on_gpu()) return cpu::project_stacks(table, channels_, rays, outputs);
  with_channels_of<Kind>(channels_, [&](auto channels) {
    with_flag(outputs.wants_derivatives() || table.needs_exact_weights, [&](auto derivatives) {
      const auto launch = [&](const auto& task) {
        queue.for_cells_in_warps_on_gpu(task, rays.width, rays.height, rays.count);
      };
      table.has_only_slices()
          ? launch(kernels::ProjectSlices<Kind, T, channels, derivatives>{rays, table, outputs})
          : launch(kernels::ProjectTextures<Kind, T, channels, derivatives>{rays, table, outputs});
    });
  });
}

template <template <typename> typename Kind, typename T>
void PreparedVolume::render(const Queue& queue, const Kind<T>& rays,
                            const kernels::MarchOutputs<T>& outputs) const {
  queue.require_context(context_);
  if (voxels_) {
    project_voxels(queue, rays, voxel_batch(), outputs, cells_);
  } else if (sheared_.bytes() > 0 && !outputs.wants_derivatives()) {
    sheared_.render(queue, table_, channels_, rays, outputs);
  } else {
    render_stacks(queue, outputs.wants_derivatives() ? for_derivatives(table_, quality_) : table_, rays,
                  outputs);
  }
}

std::size_t PreparedVolume::sample_count(const kernels::PinholeRays<float>& rays) const {
  const kernels::PinholeView<float> view = kernels::load_view<float>(rays, 0);
  const kernels::Vec3<int> size = dense_voxels(nullptr, grid_).size;
  const int field = field_class(view, rays, size);
  const bool suits = suits_shear(sheared_.table(), view, rays, field);
  const auto layers = [](const kernels::Walk<float>& walk) -> std::size_t {
    return std::max(0, walk.last - walk.first + 1);
  };
  std::size_t count = 0;
  for (int row = 0; row < rays.height; ++row) {
    for (int column = 0; column < rays.width; ++column) {
      const kernels::AxisRay<float> ray = along_main_axis(view.ray(column, row));
      if (cells_ && cells_->applies(ray, field)) {
        // Two Gauss points, each between two planes.
        for_passages(ray, cells_->span(ray, size), size, [&](const auto&) { count += 4; });
      } else if (voxels_) {
        count += layers(walk_grid(ray, size));
      } else {
        const kernels::StackWalk plain(table_, view.ray(column, row), field, true);
        const kernels::ShearedWalk sheared(table_, sheared_.table().axes[ray.axis], plain.ray, field, suits);
        const int fetches = (2 * plain.steps - 1) * (table_.has_only_slices() && ray.axis != 2 ? 2 : 1);
        count += sheared.is_served ? layers(sheared.walk) : layers(plain.walk) * fetches;
      }
    }
  }
  return count;
}

void PreparedVolume::keep_for(const Queue& queue) const {
  if (queue.on_gpu()) readers_.add(queue.stream(), shared_from_this());
}

template void PreparedVolume::render(const Queue&, const kernels::PinholeRays<float>&,
                                     const kernels::MarchOutputs<float>&) const;
template void PreparedVolume::render(const Queue&, const kernels::PinholeRays<double>&,
                                     const kernels::MarchOutputs<double>&) const;
template void PreparedVolume::render(const Queue&, const kernels::FreeRays<float>&,
                                     const kernels::MarchOutputs<float>&) const;
template void PreparedVolume::render(const Queue&, const kernels::FreeRays<double>&,
                                     const kernels::MarchOutputs<double>&) const;

}  // namespace drrkit
