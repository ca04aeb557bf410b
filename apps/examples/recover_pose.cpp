// Recovers a camera's pose from its X-ray with Adam, in libtorch.
#include <torch/cuda.h>
#include <torch/optim/adam.h>

#include <drrkit/geometry/carm.hpp>
#include <drrkit/geometry/phantom.hpp>
#include <drrkit/torch/projector.hpp>
#include <iostream>

int main() try {
  const torch::Device device = torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
  const drrkit::Volume ct = drrkit::make_phantom(4).ct;
  const drrkit::Camera camera = drrkit::CArm{{64, 64, 8, 8, 1020}, 750, {}}.camera(20, 10);
  drrkit::torch::Projector projector(ct, drrkit::torch::ImageOptions{64, 64, camera.sdd()});
  projector->to(device);

  auto [truth, k] = drrkit::torch::camera_tensors(camera);
  truth = truth.to(device);
  k = k.to(device);
  const torch::Tensor target = projector(truth, k);

  // Start 12 mm and 5 degrees off. In units of 100 mm and of radians, one learning rate suits both.
  const torch::Tensor units = torch::tensor({100., 100., 100., 1., 1., 1.}, device);
  const torch::Tensor error = torch::tensor({0.08, -0.05, 0.07, 0.05, -0.04, 0.06}, device).requires_grad_();
  torch::optim::Adam adam({error}, torch::optim::AdamOptions(0.005));
  for (int step = 0; step < 200; ++step) {
    adam.zero_grad();
    torch::mse_loss(projector(drrkit::torch::se3_exp(error * units).matmul(truth), k), target).backward();
    adam.step();
  }
  const auto off = (error * 100).norm().item<double>();
  std::cout << "on " << device << ", a point 100 mm from the centre is within " << off << " mm\n";
  return off < 0.1 ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
