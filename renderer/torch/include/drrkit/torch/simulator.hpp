// Scenes with physics in libtorch's graphs. Their outputs are differentiable once, in reverse mode.
#pragma once

#include "drrkit/renderer/simulator.hpp"
#include "drrkit/torch/projector.hpp"

namespace drrkit::torch {

/// As drrkit::Exposures. Any tensor may be undefined. Motions, photons, fractions, weights and the
/// displacement have gradients.
struct Exposures {
  Tensor motions{}, spectrum{}, photons{}, samples{}, fractions{}, weights{};
  std::uint64_t seed = 0;
  std::map<std::string, Tensor> settings{};
  Tensor displacement{}, world_from_field{};  ///< as in Deformation
};

/// As SceneOutputs. What was not wanted is undefined. The first four have gradients.
struct Radiographs {
  Tensor images, lengths, shares, landmarks, masks, in_view, cut, photons, scatter, scatter_parts;
};

/// A snapshot of a scene and its physics, prepared for the device that the module is on.
class DRRKIT_API SimulatorImpl : public ::torch::nn::Module {
 public:
  SimulatorImpl(Scene scene, Physics physics, const ImageOptions& options,
                Quality quality = Quality::standard, at::Device device = at::kCPU);

  /// [B, 4, 4] and [3, 3] or [B, 3, 3] -> [B, 1, H, W]. N volumes of fractions, or poses [N, B, 4, 4], give
  /// [N, B, 1, H, W]; settings then lead with [N, B], and the rest broadcasts to that.
  Tensor forward(const Tensor& world_from_camera, const Tensor& intrinsics,
                 const Exposures& exposures = {}) const;

  Radiographs render(const Tensor& world_from_camera, const Tensor& intrinsics,
                     const Exposures& exposures = {}, const Wanted& wanted = {}) const;

  /// [B, M, H, W]: the mm of each of prepared().materials() on each pixel's ray.
  Tensor paths(const Tensor& world_from_camera, const Tensor& intrinsics,
               const Exposures& exposures = {}) const;

  /// The stages after `paths`, for any H and W. Only scatter, fall-off and a shaped field need the cameras.
  Tensor detect(const Tensor& paths, const Exposures& exposures = {}, const Tensor& world_from_camera = {},
                const Tensor& intrinsics = {}) const;

  const drrkit::Simulator& prepared() const { return prepared_; }

  using Module::to;
  void to(at::Device device, at::ScalarType type, bool non_blocking = false) override;
  void to(at::Device device, bool non_blocking = false) override;

 private:
  Scene scene_;
  Physics physics_;
  ImageOptions options_;
  Quality quality_;
  drrkit::Simulator prepared_;
};

class Simulator : public ::torch::nn::ModuleHolder<SimulatorImpl> {
 public:
  using ModuleHolder::ModuleHolder;
};

}  // namespace drrkit::torch
