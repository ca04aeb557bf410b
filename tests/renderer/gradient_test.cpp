#include <numeric>

#include "drrkit/renderer/live.hpp"
#include "tests/renderer/scenes.hpp"

namespace drrkit::test {
namespace {

FOR_EACH_DEVICE(Gradients);

std::vector<double> noise(std::size_t count, unsigned seed) {
  Random random(seed);
  std::vector<double> values(count);
  for (double& value : values) value = random.uniform(0, 1);
  return values;
}

double inner(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// Random voxels, right up to the border, under some cameras, and the loss <images, weights>.
struct Problem {
  Problem(Device on, const Grid& grid, const std::vector<Camera>& cameras, std::optional<Quality> asked = {})
      : device(on),
        quality(asked),
        batch(on, cameras),
        mu(on, {grid.size()[2], grid.size()[1], grid.size()[0]}, noise(grid.voxel_count(), 1)),
        placement(on, {4, 4}),
        weights(on, shape(1), noise(batch.images.array().count(), 2)),
        scratch(on, {static_cast<std::int64_t>(
                        backward_scratch_bytes(batch.count, batch.views.width, batch.views.height))}) {
    std::vector<double> affine;
    append(affine, grid.world_from_index());
    placement.write(affine);
    batch.views.world_from_index = placement.array();
  }

  std::vector<std::int64_t> shape(int planes) const {
    return {batch.count, planes, batch.views.height, batch.views.width};
  }

  double loss() const {
    project(mu.array(), batch.views, {batch.images.array()}, nullptr, quality);
    return inner(batch.images.read(), weights.read());
  }

  /// By the poses, the intrinsics and the placement, each [view, row, column].
  std::array<std::vector<double>, 3> gradients() const {
    const Tensor<double> rays(device, shape(kRayDerivativePlanes));
    const Tensor<double> pose(device, {batch.count, 4, 4}), k(device, {batch.count, 3, 3}),
        grid(device, {batch.count, 4, 4});
    project(mu.array(), batch.views, {batch.images.array(), rays.array()}, nullptr, quality);
    backward_geometry(batch.views, rays.array(), weights.array(), {pose.array(), k.array(), grid.array()},
                      scratch.array());
    return {pose.read(), k.read(), grid.read()};
  }

  std::vector<double> volume_gradient() const {
    const Tensor<double> gradient(device, {mu.array().size(0), mu.array().size(1), mu.array().size(2)});
    backward_volume(batch.views, weights.array(), gradient.array(), scratch.array(), nullptr, quality);
    return gradient.read();
  }

  Device device;
  std::optional<Quality> quality;
  Batch<double> batch;
  Tensor<double> mu, placement, weights;
  Tensor<std::uint8_t> scratch;
};

Grid oblique_grid() {
  Eigen::Matrix4d affine;
  affine << 2, 0.2, 0, -9, -0.1, 1.5, 0.6, -11, 0.3, 0, -3, 8, 0, 0, 0, 1;
  return {{9, 12, 7}, affine};
}

/// From all sides; with the detector inside the volume; with the source inside; and with both inside.
std::vector<Camera> oblique_cameras(double sdd, double sod) {
  Random random(31);
  Eigen::Matrix3d k;
  k << -sdd / 2.3, 0.4, 5.2, 0, sdd / 2.9, 3.1, 0, 0, 1;
  std::vector<Camera> cameras;
  cameras.reserve(5);
  for (int i = 0; i < 5; ++i)
    cameras.emplace_back(11, 9, sdd, k, random.pose(2) * Pose::from_translation({0, 0, -sod}));
  return cameras;
}
constexpr std::pair<double, double> kDistances[] = {{100, 70}, {72, 70}, {40, 2}, {7, 3}};

void expect_finite_differences(Device device, std::optional<Quality> quality) {
  for (const auto& [sdd, sod] : kDistances) {
    Problem problem(device, oblique_grid(), oblique_cameras(sdd, sod), quality);
    auto gradients = problem.gradients();
    for (std::size_t i = 16; i < gradients[2].size(); ++i) gradients[2][i % 16] += gradients[2][i];
    Tensor<double>* inputs[] = {&problem.batch.poses, &problem.batch.intrinsics, &problem.placement};
    for (int input = 0; input < 3; ++input) {
      const std::vector<double> values = inputs[input]->read();
      for (std::size_t i = 0; i < values.size(); ++i) {
        const auto loss_at = [&](double step) {
          std::vector<double> nudged = values;
          nudged[i] += step;
          inputs[input]->write(nudged);
          return problem.loss();
        };
        const double slope = (loss_at(1e-7) - loss_at(-1e-7)) / 2e-7;
        EXPECT_NEAR(gradients[input][i], slope, 1e-4 + 1e-5 * std::abs(slope))
            << "sdd " << sdd << ", input " << input << ", entry " << i;
      }
      inputs[input]->write(values);
    }
  }
}

TEST_P(Gradients, EveryMatrixEntryMatchesFiniteDifferences) {
  expect_finite_differences(device(), std::nullopt);
}

TEST_P(Gradients, EveryMatrixEntryMatchesFiniteDifferencesCellByCell) {
  expect_finite_differences(device(), Quality::exact);
}

TEST_P(Gradients, CellByCellTheVolumeGradientIsTheTranspose) {
  for (const auto& [sdd, sod] : kDistances) {
    std::vector<Camera> cameras = oblique_cameras(sdd, sod);
    cameras.push_back(Camera::look_at({11, 9, 2, 2, sdd}, {0, -sod, 0}, {0, 0, 0}));
    for (const Grid& grid : {oblique_grid(), Grid::centred({9, 9, 9}, {1, 1, 1})}) {
      const Problem problem(device(), grid, cameras, Quality::exact);
      const std::vector<double> transposed = problem.volume_gradient();
      EXPECT_NEAR(inner(problem.mu.read(), transposed) / problem.loss(), 1, 1e-12) << sdd;
      const ScopedVariable threads("DRRKIT_THREADS", "5");
      EXPECT_EQ(problem.volume_gradient(), transposed);
    }
  }
}

TEST_P(Gradients, TheVolumeGradientIsTheTranspose) {
  for (const auto& [sdd, sod] : kDistances) {
    const Problem problem(device(), oblique_grid(), oblique_cameras(sdd, sod));
    const std::vector<double> transposed = problem.volume_gradient();
    EXPECT_NEAR(inner(problem.mu.read(), transposed) / problem.loss(), 1, 1e-12) << sdd;
    const ScopedVariable threads("DRRKIT_THREADS", "5");
    EXPECT_EQ(problem.volume_gradient(), transposed);
  }
}

TEST_P(Gradients, TheTransposeHoldsForPixelsFarFinerThanVoxels) {
  Random random(5);
  std::vector<Camera> cameras;
  for (const double sod : {70, 60, 50, 8, 3})
    cameras.emplace_back(Panel{131, 101, 0.3, 0.2, 75},
                         random.pose(2) * Pose::from_translation({0, 0, -sod}));
  const Problem problem(device(), oblique_grid(), cameras);
  EXPECT_NEAR(inner(problem.mu.read(), problem.volume_gradient()) / problem.loss(), 1, 1e-12);
}

TEST_P(Gradients, RaysAlongAnAxisAt45DegreesGrazingAndMissingAreFiniteAndStillTransposed) {
  const Panel panel{9, 9, 2, 2, 200};
  const std::vector<Camera> cameras = {
      Camera::look_at(panel, {0, -100, 0}, {0, 0, 0}),    Camera::look_at(panel, {-70, -70, 0}, {0, 0, 0}),
      Camera::look_at(panel, {-60, 60, -60}, {0, 0, 0}),  Camera::look_at(panel, {4, -100, 4}, {4, 0, 4}),
      Camera::look_at(panel, {5, -100, 0}, {5, 0, 0}),    Camera::look_at(panel, {0, 0, 0}, {1, 0, 0}),
      Camera::look_at(panel, {500, -100, 0}, {500, 0, 0})};
  const Problem problem(device(), Grid::centred({9, 9, 9}, {1, 1, 1}), cameras);
  EXPECT_NEAR(inner(problem.mu.read(), problem.volume_gradient()) / problem.loss(), 1, 1e-12);
  for (const std::vector<double>& gradient : problem.gradients()) {
    for (const double value : gradient) EXPECT_TRUE(std::isfinite(value));
    EXPECT_THAT(std::vector(gradient.end() - 9, gradient.end()), ::testing::Each(0));
  }
}

TEST_P(Gradients, ThePoseJacobianIsThatOfABeadsClosedForm) {
  const Bead bead{{6, -3, 4}, 10, 0.02};
  const Volume volume = sample_field(Grid::centred({110, 110, 100}, {1, 1, 1}), bead);
  const Camera camera = CArm{{30, 20, 3, 4, 1000}, 700, {}}.camera(20, -15);
  constexpr std::ptrdiff_t kPixels = 600;
  for (const Quality quality : kQualities) {
    const Batch<float> batch(device(), {camera});
    const Tensor<float> jacobian(device(), {1, 6, 20, 30});
    Projector(volume, device(), quality)
        .render(batch.views, {.images = batch.images.array(), .pose_jacobian = jacobian.array()});
    EXPECT_LT(relative_error(batch.images.read(), image_of(bead, camera).pixels), 2e-3);
    const std::vector<float> planes = jacobian.read();
    for (int dof = 0; dof < 6; ++dof) {
      const Twist step = Twist::Unit(dof) * (dof < 3 ? 0.1 : 1e-4);
      const Image ahead = image_of(bead, camera.with_pose(camera.world_from_camera() * Pose::exp(step)));
      const Image behind = image_of(bead, camera.with_pose(camera.world_from_camera() * Pose::exp(-step)));
      std::vector<double> slopes(kPixels);
      for (int i = 0; i < kPixels; ++i) slopes[i] = (ahead.pixels[i] - behind.pixels[i]) / (2 * step.norm());
      // Linear interpolation has one slope for each cell, which alone is worth up to 2% on this bead.
      EXPECT_LT(relative_error(std::span(planes).subspan(dof * kPixels, kPixels), slopes), 0.02) << dof;
    }
  }
}

TEST_P(Gradients, APreparedVolumeCutByTheDetectorHasTheExactModelsDerivatives) {
  const Grid grid = oblique_grid();
  const std::vector<double> values = noise(grid.voxel_count(), 3);
  const Volume volume(grid, {values.begin(), values.end()}, Unit::attenuation);
  for (const auto& [sdd, sod] : kDistances) {
    const Batch<double> batch(device(), oblique_cameras(sdd, sod));
    const auto derivatives = [&](Quality quality) {
      const Tensor<double> rays(device(), {5, kRayDerivativePlanes, 9, 11});
      Projector(volume, device(), quality).render(batch.views, {batch.images.array(), rays.array()});
      return rays.read();
    };
    EXPECT_LT(relative_error(derivatives(Quality::standard), derivatives(Quality::exact)), 2e-3) << sdd;
  }
}

}  // namespace
}  // namespace drrkit::test
