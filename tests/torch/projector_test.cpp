#include "drrkit/torch/projector.hpp"

#include <c10/core/StreamGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <torch/csrc/autograd/autograd.h>

#include "drrkit/torch/simulator.hpp"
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

/// Checks each input's gradient along a random direction.
void expect_finite_differences(const std::function<Tensor(const std::vector<Tensor>&)>& loss,
                               const std::vector<Tensor>& inputs) {
  const std::vector<Tensor> gradients = ::torch::autograd::grad({loss(inputs)}, inputs);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Tensor direction = at::rand_like(inputs[i]);
    const auto loss_at = [&](double step) {
      std::vector<Tensor> moved = inputs;
      moved[i] = inputs[i] + step * direction;
      return loss(moved).item<double>();
    };
    EXPECT_NEAR((gradients[i] * direction).sum().item<double>() / ((loss_at(1e-7) - loss_at(-1e-7)) / 2e-7),
                1, 1e-4)
        << "input " << i;
  }
}

TEST_P(Libtorch, GradientsMatchFiniteDifferences) {
  expect_finite_differences(live_loss, live_inputs(device()));
}

TEST_P(Libtorch, ASecondDerivativeThrows) {
  const std::vector<Tensor> inputs = live_inputs(device());
  const Tensor images = torch::project(inputs[0], inputs[1], inputs[2], inputs[3], kSize);
  const Tensor first = ::torch::autograd::grad({images.sum()}, {inputs[2]}, {}, true, true)[0];
  EXPECT_ERROR(::torch::autograd::grad({first.sum() + inputs[2].sum()}, {inputs[2]}), std::exception,
               "no second derivatives");
}

TEST_P(Libtorch, ABatchAndItsBackProjectionAreAdjointAndEachOthersDerivative) {
  const std::vector<Tensor> x = live_inputs(device());
  const Tensor mu = at::rand({2, 3, 5, 6, 7}, x[0].options()).requires_grad_(),
               weights = at::rand({2, 1, 3, 5, 7}, x[0].options()).requires_grad_();
  const auto back = [&](const std::vector<Tensor>& y) {
    return torch::backproject(y[0], y[1], y[2], y[3], {5, 6, 7}, kSize.sdd);
  };
  const Tensor images = torch::project(mu, x[1], x[2], x[3], kSize);
  EXPECT_TRUE(at::allclose(images[1].narrow(1, 2, 1), torch::project(mu[1][2], x[1], x[2], x[3], kSize)));
  EXPECT_TRUE(at::allclose((images * weights).sum(), (back({weights, x[1], x[2], x[3]}) * mu).sum()));
  expect_finite_differences([&](const auto& y) { return back(y).square().sum(); },
                            {weights, x[1], x[2], x[3]});
  expect_finite_differences(
      [](const auto& y) {
        return ::torch::autograd::grad({live_loss(y)}, {y[0]}, {}, true, true)[0].square().sum();
      },
      x);
}

TEST_P(Libtorch, ACamerasRaysGiveItsImage) {
  const std::vector<Tensor> x = live_inputs(device());
  auto [starts, ends] = torch::ray_tensors(camera_rays(oblique()));
  starts = starts[0][0].to(x[0].options()).requires_grad_();
  ends = ends.to(x[0].options()).requires_grad_();
  const Tensor image = torch::project(x[0], x[1], x[2], x[3], kSize)[0][0];
  EXPECT_TRUE(at::allclose(torch::project_rays(x[0], x[1], starts, ends), image, 0, 1e-3));
  const Tensor batch = torch::project_rays(x[0].expand({2, 3, 5, 6, 7}), x[1].expand({2, 4, 4}), starts,
                                           ends.expand({2, 4, 5, 7, 3}));
  EXPECT_EQ(batch.sizes(), at::IntArrayRef({2, 3, 4, 5, 7}));
  EXPECT_TRUE(at::allclose(batch, image, 0, 1e-3));
  expect_finite_differences(
      [](const auto& y) { return torch::project_rays(y[0], y[1], y[2], y[3]).square().sum(); },
      {x[0], x[1], starts, ends});

  const Bead bead{{1, -1, 0.5}, 4, 0.1};
  const torch::Projector projector(sample_field(Grid::centred({90, 90, 90}, {0.4, 0.4, 0.4}), bead), kSize,
                                   Quality::standard, torch_device(device()));
  const Tensor seen = projector->project_rays(starts.to(at::kFloat), ends.to(at::kFloat)).cpu();
  EXPECT_LT(relative_error(std::span(seen.const_data_ptr<float>(), 35), image_of(bead, oblique()).pixels),
            2e-3);
}

TEST_P(Libtorch, ASimulatorsStagesAndTargetsHaveGradients) {
  const std::vector<Tensor> x = live_inputs(device());
  const Scene scene{.tools = {{"ball", make_sphere(3, 1), Material::parse("aluminium")}},
                    .targets = {"ball"},
                    .live = LiveBody{Grid::centred({7, 6, 5}, {1.5, 1.5, 1.5}),
                                     {Material::parse("water"), Material::parse("bone")}}};
  const Spectrum tube = Spectrum::tube(80);
  torch::Simulator simulator(scene, Physics{.spectra = {tube}}, kSize, Quality::exact);
  simulator->to(torch_device(device()));
  const Tensor fractions = at::rand({2, 5, 6, 7}, x[0].options()).requires_grad_(),
               motions = at::eye(4, x[0].options()).repeat({2, 1, 1}).requires_grad_();
  expect_finite_differences(
      [&](const auto& y) {
        const torch::Radiographs result = simulator->render(y[0], y[1], {.motions = y[2], .fractions = y[3]},
                                                            {.lengths = true, .masks = true});
        return (result.images * result.masks).sum() + 0.01 * result.lengths.sum();
      },
      {x[2], x[3], motions, fractions});

  const Tensor paths = simulator->paths(x[2], x[3], {.fractions = fractions}),
               images = simulator->forward(x[2], x[3], {.fractions = fractions});
  EXPECT_TRUE(at::allclose(simulator->detect(paths), images, 1e-3));
  EXPECT_TRUE(
      at::equal(simulator->forward(x[2], x[3], {.fractions = fractions.expand({3, 2, 5, 6, 7})})[2], images));
  const Tensor weights = at::rand({std::ssize(tube.energies())}, x[0].options()).requires_grad_();
  expect_finite_differences(
      [&](const auto& y) {
        return simulator->detect(simulator->paths(x[2], x[3], {.fractions = y[0]}), {.weights = y[1]}).sum();
      },
      {fractions, weights});
}

TEST_P(Libtorch, ASimulatorHasGradientsInItsFieldAndThroughIt) {
  const std::vector<Tensor> x = live_inputs(device());
  const Volume bead = sample_field(Grid::centred({20, 20, 20}, {1, 1, 1}), Bead{{1, -1, 0.5}, 3, 0.1});
  torch::Simulator simulator(Scene{.bodies = {{bead}}}, Physics{}, kSize, Quality::exact);
  simulator->to(torch_device(device()));
  Tensor placement = at::eye(4, x[0].options()) * 20;
  placement.select(1, 3).copy_(at::tensor({-20, -20, -20, 1}));
  const Tensor u = at::rand({3, 3, 3, 3}, x[0].options()).requires_grad_();
  expect_finite_differences(
      [&](const auto& y) {
        return simulator->forward(y[0], x[3], {.displacement = y[1], .world_from_field = placement})
            .square()
            .sum();
      },
      {x[2], u});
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
