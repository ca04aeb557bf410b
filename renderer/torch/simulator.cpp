#include "drrkit/torch/simulator.hpp"

#include "renderer/torch/volume_batch.hpp"

namespace drrkit::torch {
namespace {

/// The node's inputs, in the order of SceneGradients, and then those without a gradient. The settings follow.
enum Input {
  kPoses,
  kIntrinsics,
  kMotions,
  kFractions,
  kPaths,
  kWeights,
  kPhotons,
  kDisplacement,
  kFieldPlacement,
  kSpectrum,
  kSamples,
  kSettings
};

/// The node's outputs, in the order of Radiographs. Those before kMasks have gradients.
enum Output { kImages, kLengths, kShares, kLandmarks, kMasks, kInView, kCut, kDose, kScatter, kScatterParts };

/// What a pass holds besides its tensors.
struct Simulation : ::torch::CustomClassHolder {
  Simulation(drrkit::Simulator prepared, const ImageOptions& options)
      : simulator(std::move(prepared)), size(options) {}

  Views views(const variable_list& in) const {
    return {array_of(in[kPoses]), array_of(in[kIntrinsics]), size.width, size.height, size.sdd};
  }
  drrkit::Exposures exposures(const variable_list& in) const {
    std::map<std::string, Array> arrays;
    for (std::size_t n = 0; n < settings.size(); ++n)
      arrays.emplace(settings[n], array_of(in[kSettings + n]));
    return {maybe(in[kMotions]),
            maybe(in[kSpectrum]),
            maybe(in[kPhotons]),
            maybe(in[kSamples]),
            maybe(in[kFractions]),
            seed,
            arrays,
            maybe(in[kPaths]),
            maybe(in[kWeights]),
            has_cameras,
            in[kDisplacement].defined()
                ? std::optional(Deformation{array_of(in[kDisplacement]), array_of(in[kFieldPlacement])})
                : std::nullopt};
  }
  Tensor workspace(const Tensor& poses, Pass pass, std::size_t more = 0) const {
    return new_bytes(poses, more + simulator.workspace_bytes(static_cast<int>(poses.size(0)), size.width,
                                                             size.height, pass, array_of(poses).type()));
  }

  /// In the order of Output. If it `traces_only`, the paths stand in place of the images.
  variable_list new_outputs(const Tensor& poses) const {
    const std::int64_t count = poses.size(0), targets = std::ssize(simulator.target_names()),
                       landmarks = std::ssize(simulator.landmark_names());
    const auto room = [&](bool is_wanted, at::IntArrayRef shape,
                          std::optional<at::ScalarType> type = std::nullopt) {
      return is_wanted ? poses.new_empty(shape, type.value_or(poses.scalar_type())) : Tensor();
    };
    const auto planes = [&](bool is_wanted, std::int64_t each,
                            std::optional<at::ScalarType> type = std::nullopt) {
      return room(is_wanted, {count, each, size.height, size.width}, type);
    };
    return {planes(true, traces_only ? std::ssize(simulator.materials()) : 1),
            planes(wanted.lengths, targets),
            planes(wanted.shares, targets),
            room(wanted.landmarks, {count, landmarks, 2}),
            planes(wanted.masks, targets, at::kBool),
            room(wanted.landmarks, {count, landmarks}, at::kBool),
            planes(wanted.cut, 1, at::kBool),
            room(controls_exposure, {count}),
            planes(wanted.scatter, 1),
            planes(wanted.scatter && is_monte_carlo, 3)};
  }

  drrkit::Simulator simulator;
  ImageOptions size;
  Wanted wanted{};
  bool traces_only = false, has_cameras = true, controls_exposure = false, is_monte_carlo = false;
  std::uint64_t seed = 0;
  std::vector<std::string> settings;
};

variable_list transformed(at::TensorList tensors, Tensor (*change)(const Tensor&)) {
  variable_list changed(tensors.size());
  std::ranges::transform(tensors, changed.begin(), change);
  return changed;
}

struct SimulationNode : ::torch::autograd::Function<SimulationNode> {
  static variable_list forward(AutogradContext* context, at::TensorList inputs,
                               const c10::intrusive_ptr<Simulation>& call, Pass pass) {
    variable_list in = transformed(inputs, from_input);
    const variable_list out = call->new_outputs(in[kPoses]);
    const Tensor record = call->workspace(in[kPoses], pass);
    Stream stream = current_stream(record);
    if (call->traces_only) {
      call->simulator.trace(call->views(in), call->exposures(in), array_of(out[kImages]), array_of(record),
                            pass, stream);
    } else {
      const SceneOutputs outputs{.images = array_of(out[kImages]),
                                 .lengths = maybe(out[kLengths]),
                                 .masks = maybe(out[kMasks]),
                                 .shares = maybe(out[kShares]),
                                 .landmarks = maybe(out[kLandmarks]),
                                 .in_view = maybe(out[kInView]),
                                 .cut = maybe(out[kCut]),
                                 .photons = maybe(out[kDose]),
                                 .scatter = maybe(out[kScatter]),
                                 .scatter_parts = maybe(out[kScatterParts])};
      call->simulator.render(call->views(in), call->exposures(in), outputs, array_of(record), pass, stream);
    }
    // No derivative reads the fractions' values again, so they may change.
    context->saved_data["fractions"] = std::exchange(in[kFractions], {});
    context->saved_data["call"] = c10::IValue::make_capsule(call);
    in.push_back(record);
    if (pass == Pass::recorded) context->save_for_backward(transformed(in, savable));
    variable_list outputs = transformed(out, as_input);
    context->set_materialize_grads(false);
    context->mark_non_differentiable({outputs.begin() + kMasks, outputs.end()});
    return outputs;
  }

  static variable_list backward(AutogradContext* context, const variable_list& incoming) {
    const auto call = c10::static_intrusive_pointer_cast<Simulation>(context->saved_data["call"].toCapsule());
    variable_list in = context->get_saved_variables();
    in[kFractions] = context->saved_data["fractions"].toTensor();
    const Tensor &poses = in[kPoses], &record = in.back();
    variable_list by(in.size() + 1);
    for (int input = 0; input <= kDisplacement; ++input) {
      if (!context->needs_input_grad(input)) continue;
      std::vector<std::int64_t> shape = in[input].sizes().vec();
      if (input == kIntrinsics) shape = {poses.size(0), 3, 3};
      if (input == kMotions) shape = {poses.size(0), call->simulator.object_count(), 4, 4};
      by[input] = poses.new_empty(shape);
    }
    const variable_list given = transformed(
        incoming, [](const Tensor& each) { return each.defined() ? each.resolve_neg().contiguous() : each; });
    OutputGradients by_outputs{.lengths = maybe(given[kLengths]),
                               .shares = maybe(given[kShares]),
                               .landmarks = maybe(given[kLandmarks])};
    (call->traces_only ? by_outputs.paths : by_outputs.images) = maybe(given[kImages]);
    const Tensor workspace = call->workspace(
        poses, Pass::backward,
        deformation_scratch_bytes(0, by[kDisplacement].defined() ? by[kDisplacement].numel() : 0));
    call->simulator.backward(
        call->views(in), call->exposures(in), array_of(record), by_outputs,
        {maybe(by[kPoses]), maybe(by[kIntrinsics]), maybe(by[kMotions]), maybe(by[kFractions]),
         maybe(by[kPaths]), maybe(by[kWeights]), maybe(by[kPhotons]), maybe(by[kDisplacement])},
        array_of(workspace), current_stream(poses));
    in.insert(in.end(), incoming.begin(), incoming.end());
    return without_derivatives(by, in);
  }
};

variable_list simulate(const c10::intrusive_ptr<Simulation>& call, const Tensor& poses,
                       const Tensor& intrinsics, const Exposures& exposures, const Tensor& paths = {}) {
  require_that(poses.defined() && poses.dim() > 0, "world_from_camera must be [B, 4, 4]");
  const VolumeBatch batch(exposures.fractions, poses);
  const auto dense = [](const Tensor& each) { return each.defined() ? each.contiguous() : each; };
  const Tensor flat_poses = batch.flat("world_from_camera", poses, 2);
  const auto each_view = [&](const Tensor& each, int item_rank) {
    return each.defined() && each.dim() == item_rank
               ? each.unsqueeze(0).repeat_interleave(flat_poses.size(0), 0)
               : each;
  };
  variable_list inputs{flat_poses,
                       batch.flat("K", intrinsics, 2),
                       batch.flat("motions", exposures.motions, 3),
                       call->is_monte_carlo ? widened(exposures.fractions) : exposures.fractions,
                       dense(paths),
                       dense(each_view(exposures.weights, 1)),
                       dense(each_view(batch.flat("photons", exposures.photons, 0), 0)),
                       dense(batch.flat("the displacement", widened(exposures.displacement), 4)),
                       batch.flat("world_from_field", exposures.world_from_field, 2),
                       dense(batch.flat("spectrum", exposures.spectrum, 0)),
                       dense(batch.flat("samples", exposures.samples, 0))};
  for (const auto& [name, values] : exposures.settings) {
    require_that(!needs_gradient(values), name, " has no gradient; detach it");
    call->settings.push_back(name);
    inputs.push_back(batch.flat(name.c_str(), values, values.dim() > 2 ? 1 : 0));
  }
  require_that(exposures.displacement.defined() == exposures.world_from_field.defined(),
               "give both a displacement and world_from_field, or neither");
  require_that(!needs_gradient(exposures.world_from_field), "world_from_field has no gradient; detach it");
  call->seed = exposures.seed;
  const Pass pass = std::ranges::any_of(inputs, needs_gradient) ? Pass::recorded : Pass::plain;
  const variable_list given = transformed(inputs, as_input);
  variable_list outputs = SimulationNode::apply(at::TensorList(given), call, pass);
  for (Tensor& each : outputs) each = batch.unflat(from_input(each));
  return outputs;
}

}  // namespace

SimulatorImpl::SimulatorImpl(Scene scene, Physics physics, const ImageOptions& options, Quality quality,
                             at::Device device)
    : scene_(std::move(scene)),
      physics_(std::move(physics)),
      options_(options),
      quality_(quality),
      prepared_(scene_, physics_, device_of(device), quality) {
  Camera::check_detector(options.width, options.height, options.sdd);
}

Tensor SimulatorImpl::forward(const Tensor& world_from_camera, const Tensor& intrinsics,
                              const Exposures& exposures) const {
  return render(world_from_camera, intrinsics, exposures).images;
}

Radiographs SimulatorImpl::render(const Tensor& world_from_camera, const Tensor& intrinsics,
                                  const Exposures& exposures, const Wanted& wanted) const {
  const auto call = c10::make_intrusive<Simulation>(prepared_, options_);
  call->wanted = wanted;
  call->controls_exposure = physics_.exposure.has_value();
  call->is_monte_carlo = physics_.scatter_model == ScatterModel::monte_carlo;
  const variable_list out = simulate(call, world_from_camera, intrinsics, exposures);
  return {out[kImages], out[kLengths], out[kShares], out[kLandmarks], out[kMasks],
          out[kInView], out[kCut],     out[kDose],   out[kScatter],   out[kScatterParts]};
}

Tensor SimulatorImpl::paths(const Tensor& world_from_camera, const Tensor& intrinsics,
                            const Exposures& exposures) const {
  const auto call = c10::make_intrusive<Simulation>(prepared_, options_);
  call->traces_only = true;
  return simulate(call, world_from_camera, intrinsics, exposures)[kImages];
}

Tensor SimulatorImpl::detect(const Tensor& paths, const Exposures& exposures, const Tensor& world_from_camera,
                             const Tensor& intrinsics) const {
  require_that(paths.defined() && paths.dim() == 4, "paths must be [B, ", prepared_.materials().size(),
               ", H, W]");
  const auto call = c10::make_intrusive<Simulation>(
      prepared_,
      ImageOptions{static_cast<int>(paths.size(3)), static_cast<int>(paths.size(2)), options_.sdd});
  call->has_cameras = world_from_camera.defined() || intrinsics.defined();
  const Tensor wide = widened(paths);
  if (call->has_cameras) return simulate(call, world_from_camera, intrinsics, exposures, wide)[kImages];
  return simulate(call, at::eye(4, wide.options()).expand({paths.size(0), 4, 4}), at::eye(3, wide.options()),
                  exposures, wide)[kImages];
}

void SimulatorImpl::to(at::Device device, at::ScalarType /*type*/, bool non_blocking) {
  to(device, non_blocking);
}

void SimulatorImpl::to(at::Device device, bool /*non_blocking*/) {
  if (device_of(device) != prepared_.device())
    prepared_ = drrkit::Simulator(scene_, physics_, device_of(device), quality_);
}

}  // namespace drrkit::torch
