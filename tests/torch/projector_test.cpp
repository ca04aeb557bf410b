#include "drrkit/torch/projector.hpp"

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/csrc/autograd/autograd.h>

#include "tests/renderer/scenes.hpp"

namespace drrkit::test {
namespace {

using at::Tensor;

FOR_EACH_DEVICE(Libtorch);

constexpr torch::ImageOptions kSize{7, 5, 200};

at::Device torch_device(Device device) {
  return device.is_cuda() ? at::kCUDA : at::kCPU;
}

Camera oblique() {
  return CArm{{7, 5, 2.1, 2.3, 200}, 120, {0.3, 0.2, 0.1}}.camera(25, 15);
}

/// mu, world_from_index, world_from_camera and K.
std::vector<Tensor> live_inputs(Device device) {
  at::globalContext().defaultGenerator(at::kCPU).unsafeGetGeneratorImpl()->set_current_seed(1);
  const auto [pose, k] = torch::camera_tensors(oblique());
  Tensor placement = at::eye(4) * 1.5;
  placement.select(1, 3).fill_(-4)[3] = 1;
  std::vector<Tensor> inputs = {at::rand({5, 6, 7}), placement, pose, k};
  for (Tensor& input : inputs) input = input.to(torch_device(device), at::kDouble).requires_grad_();
  return inputs;
}

Tensor live_loss(const std::vector<Tensor>& x) {
  return torch::project(x[0], x[1], x[2], x[3], kSize).square().sum();
}

TEST_P(Libtorch, GradientsMatchFiniteDifferences) {
  const std::vector<Tensor> inputs = live_inputs(device());
  live_loss(inputs).backward();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor direction = at::rand_like(inputs[i]);
    const auto loss_at = [&](double step) {
      std::vector<Tensor> moved = inputs;
      moved[i] = inputs[i] + step * direction;
      return live_loss(moved).item<double>();
    };
    EXPECT_NEAR(
        (inputs[i].grad() * direction).sum().item<double>() / ((loss_at(1e-7) - loss_at(-1e-7)) / 2e-7), 1,
        1e-4)
        << i;
  }
}

TEST_P(Libtorch, ASecondDerivativeThrows) {
  const std::vector<Tensor> inputs = live_inputs(device());
  const Tensor images = torch::project(inputs[0], inputs[1], inputs[2], inputs[3], kSize);
  const Tensor first = ::torch::autograd::grad({images.sum()}, {inputs[2]}, {}, true, true)[0];
  EXPECT_ERROR(::torch::autograd::grad({first.sum() + inputs[2].sum()}, {inputs[2]}), std::exception,
               "no second derivatives");
}

TEST_P(Libtorch, TheModuleFollowsToAndItsJacobianIsItsGradient) {
  const Bead bead{{1, -1, 0.5}, 4, 0.1};
  torch::Projector projector(sample_field(Grid::centred({90, 90, 90}, {0.4, 0.4, 0.4}), bead), kSize);
  projector->to(torch_device(device()));
  auto [pose, k] = torch::camera_tensors(oblique());
  pose = pose.to(torch_device(device()));
  k = k.to(pose.device());

  const Tensor twist = at::zeros({6}, pose.options()).requires_grad_();
  const Tensor images = projector(pose.matmul(torch::se3_exp(twist)), k);
  const Tensor on_host = images.detach().cpu();
  EXPECT_LT(relative_error(std::span(on_host.data_ptr<float>(), 35), image_of(bead, oblique()).pixels), 2e-3);
  images.sum().backward();
  EXPECT_TRUE(projector->jacobian(pose, k).second.sum({0, 2, 3}).allclose(twist.grad(), 1e-3, 1e-3));
  EXPECT_ERROR(projector(pose, k.to(at::kHalf)), InvalidArgument, "K is float16 [3, 3]");
}

TEST_P(Libtorch, ARenderWaitsForTheCurrentStream) {
  const std::vector<Tensor> x = live_inputs(device());
  const auto expected = live_loss(x).item<double>();
  const c10::impl::VirtualGuardImpl backend(x[0].device().type());
  const c10::StreamGuard guard(device().is_cuda() ? backend.getStreamFromGlobalPool(x[0].device())
                                                  : backend.getStream(at::kCPU));
  const Tensor late = at::zeros_like(x[0]);
  const Tensor busy = at::ones({device().is_cuda() ? 1 << 28 : 1}, x[0].options());
  for (int i = 0; i < 50; ++i) busy.mul_(1.5);
  late.copy_(x[0].detach());
  EXPECT_EQ(live_loss({late, x[1], x[2], x[3]}).item<double>(), expected);
}

}  // namespace
}  // namespace drrkit::test
