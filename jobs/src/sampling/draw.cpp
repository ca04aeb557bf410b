#include <algorithm>

#include "drrkit/error.hpp"
#include "drrkit/jobs/sampler.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/device/scratch.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

/// Views [first, first + count) of an output that has `views`.
std::optional<Array> part_of(const std::optional<Array>& array, std::int64_t views, std::int64_t first,
                             std::int64_t count) {
  if (!array) return std::nullopt;
  if (array->rank() == 0 || array->size(0) != views || !array->is_dense()) {
    throw InvalidArgument(
        message("each output must be dense, and hold ", views, " samples, but one is ", array->describe()));
  }
  std::vector<std::int64_t> shape{count};
  for (int axis = 1; axis < array->rank(); ++axis) shape.push_back(array->size(axis));
  return Array(array->data<std::byte>() + array->count() / views * first * array->type().bits / 8,
               array->type(), array->device(), shape);
}

/// How a run divides its workspace.
struct RunBuffers {
  RunBuffers(const Draw::Run& run, void* memory) : scratch(memory) {
    const Camera& camera = run.shots[0].camera;
    const auto count = static_cast<int>(run.shots.size());
    simulator_bytes =
        static_cast<std::int64_t>(run.simulator.workspace_bytes(count, camera.width(), camera.height()));
    scratch.take<std::uint8_t>(simulator_bytes);
    if (!run.model) return;
    model_bytes = static_cast<std::int64_t>(run.model->scratch_bytes(count));
    for_model = scratch.take<std::uint8_t>(model_bytes);
    placement = scratch.take<float>(16);
    fields = scratch.take<float>(3 * run.model->grid().voxel_count() * count);
  }

  Scratch scratch;
  std::int64_t simulator_bytes, model_bytes = 0;
  std::uint8_t* for_model = nullptr;
  float *placement = nullptr, *fields = nullptr;
};

/// Enqueues the run's fields, if it has any.
std::optional<Deformation> deformation_of(const Draw::Run& run, const Array& workspace, Stream stream) {
  if (!run.model) return std::nullopt;
  const Device device = run.model->device();
  const RunBuffers buffers(run, workspace.data());
  require_that(
      workspace.device() == device && workspace.is_dense() &&
          static_cast<std::size_t>(workspace.count()) * workspace.type().bits / 8 >= buffers.scratch.used(),
      "the workspace must be ", buffers.scratch.used(), " dense bytes on ", device.name(), ", but is ",
      workspace.describe());
  const auto [ni, nj, nk] = run.model->grid().size();
  const Deformation deformation{Array(buffers.fields, {std::ssize(run.shots), 3, nk, nj, ni}, device),
                                Array(buffers.placement, {4, 4}, device)};
  const Eigen::Matrix4f by_rows = run.model->grid().world_from_index().transpose().cast<float>();
  Queue(device, stream, workspace.data()).copy_in(buffers.placement, by_rows.data(), sizeof by_rows);
  run.model->fill(run.postures, deformation.displacement,
                  Array(buffers.for_model, {buffers.model_bytes}, device), stream);
  return deformation;
}

}  // namespace

Radiographs Draw::render() const {
  Radiographs all;
  const auto add = [&](Radiographs more) {
    if (all.count == 0) return static_cast<void>(all = std::move(more));
    const auto append = [&](auto member) {
      (all.*member).insert((all.*member).end(), (more.*member).begin(), (more.*member).end());
    };
    for (const auto member :
         {&Radiographs::images, &Radiographs::lengths, &Radiographs::shares, &Radiographs::landmarks,
          &Radiographs::photons, &Radiographs::scatter, &Radiographs::scatter_parts})
      append(member);
    for (const auto member : {&Radiographs::masks, &Radiographs::in_view, &Radiographs::cut}) append(member);
    all.count += more.count;
  };
  for (const Run& run : runs_) {
    if (!run.model) add(run.simulator.render(run.shots, seed_, wanted_));
    // One at a time, since a field may be large.
    for (std::size_t n = 0; run.model && n < run.shots.size(); ++n) {
      Shot shot = run.shots[n];
      shot.displacement = run.model->field(run.postures[n]);
      add(run.simulator.render({&shot, 1}, seed_, wanted_));
    }
  }
  return all;
}

void Draw::render(const SceneOutputs& outputs, const Array& workspace, Stream stream) const {
  std::int64_t first = 0;
  for (const Run& run : runs_) {
    const auto part = [&](const std::optional<Array>& array) {
      return part_of(array, std::ssize(samples_), first, std::ssize(run.shots));
    };
    run.simulator.render(
        run.shots, seed_,
        {part(outputs.images).value(), part(outputs.lengths), part(outputs.masks), part(outputs.shares),
         part(outputs.landmarks), part(outputs.in_view), part(outputs.cut), part(outputs.photons),
         part(outputs.scatter), part(outputs.scatter_parts)},
        workspace, stream, deformation_of(run, workspace, stream));
    first += std::ssize(run.shots);
  }
}

std::size_t Draw::workspace_bytes() const {
  std::size_t most = 0;
  for (const Run& run : runs_) most = std::max(most, RunBuffers(run, nullptr).scratch.used());
  return most;
}

}  // namespace drrkit
