// The Simulator from C++, with every part switched on. tests/python has the physics.
#include "drrkit/renderer/simulator.hpp"

#include <numeric>

#include "tests/renderer/scenes.hpp"

namespace drrkit::test {
namespace {

FOR_EACH_DEVICE(Simulating);

Scene crowded_scene() {
  const Grid grid = Grid::centred({12, 10, 8}, {4, 5, 6});
  const Volume ct = sample_field(
      grid, [](const Point3D& p) { return 300 + 800 * std::sin(p.x / 9 + p.z / 7); }, Unit::hounsfield);
  const Volume map = sample_field(grid, [](const Point3D& p) { return p.x > 10 ? 1 : p.z > 10 ? 2 : 3; });
  const std::vector<std::string> names{"", "left", "top", "rest"};
  const Body body{
      ct, Labels::from_map(map, names), {{"top", Material::parse("iodine@0.1")}}, {{"mark", {12, 0, 0}}}};
  return {split(body, {{"left"}}),
          {{"ball", make_sphere(9, 1), Material::parse("Al"), true}},
          {"left", "top", "rest", "ball"}};
}

const Camera kSmallCamera = CArm{{21, 17, 4, 5, 400}, 250, {}}.camera(25, -10);

TEST_P(Simulating, SharesAddUpAndLandmarksMoveWithTheirBody) {
  const Simulator simulator(crowded_scene(), {.spectra = {Spectrum::tube(80)}}, device());
  const std::vector<Shot> shots{{kSmallCamera}, {kSmallCamera, {{}, Pose::from_translation({0, 0, 7}), {}}}};
  const Radiographs result = simulator.render(shots, 0, {true, true, true, true});
  std::vector<double> sums(result.images.size());
  const std::size_t pixels = sums.size() / 2;
  for (std::size_t at = 0; at < result.shares.size(); ++at)
    sums[at / (4 * pixels) * pixels + at % pixels] += result.shares[at];
  EXPECT_LT(relative_error(sums, result.images), 1e-3);
  EXPECT_NEAR(result.landmarks[1], kSmallCamera.project({12, 0, 0}).row, 1e-3);
  EXPECT_NEAR(result.landmarks[3], kSmallCamera.project({12, 0, 7}).row, 1e-3);
}

TEST_P(Simulating, TheGradientThroughEveryStageMatchesFiniteDifferences) {
  const Physics physics{.spectra = {Spectrum::tube(80)},
                        .detector = {.blur = 0.8, .falloff = true, .supersampling = 2},
                        .scatter = true};
  const Simulator simulator(crowded_scene(), physics, device(), Quality::exact);
  Batch<double> batch(device(), {kSmallCamera});
  const auto room = [&](Pass pass) {
    return Tensor<std::uint8_t>(
        device(),
        {static_cast<std::int64_t>(simulator.workspace_bytes(1, 21, 17, pass, Scalar::of<double>()))});
  };
  const auto record = room(Pass::recorded), workspace = room(Pass::backward);
  const std::vector<double> pose = batch.poses.read();
  const auto loss = [&](int entry, double change) {
    std::vector<double> changed = pose;
    changed[entry] += change;
    batch.poses.write(changed);
    simulator.render(batch.views, {}, {batch.images.array()}, record.array(), Pass::recorded);
    const std::vector<double> image = batch.images.read();
    return std::accumulate(image.begin(), image.end(), 0.0);
  };
  loss(0, 0);
  const Tensor<double> ones(device(), {1, 1, 17, 21}, std::vector(std::size_t{17} * 21, 1.0)),
      by_pose(device(), {1, 4, 4});
  simulator.backward(batch.views, {}, record.array(), ones.array(), {by_pose.array()}, workspace.array());
  const std::vector<double> gradient = by_pose.read();
  for (const int entry : {3, 7, 11})
    EXPECT_NEAR(gradient[entry], (loss(entry, 1e-5) - loss(entry, -1e-5)) / 2e-5, 1e-4) << entry;
  EXPECT_ERROR(simulator.render(batch.views, {}, {batch.images.array()}, ones.array()), InvalidArgument,
               "the workspace must be");
}

TEST_P(Simulating, NoiseDependsOnTheSampleAndNotOnTheBatch) {
  const Simulator simulator(crowded_scene(), {.photons = 30, .detector = {.electronic_noise = 1}}, device());
  const std::vector<Shot> shots{{.camera = kSmallCamera, .sample = 4}, {.camera = kSmallCamera, .sample = 9}};
  const std::vector<float> both = simulator.render(shots, 7).images,
                           alone = simulator.render(std::span(shots).last(1), 7).images;
  EXPECT_TRUE(std::equal(alone.rbegin(), alone.rend(), both.rbegin()));
  EXPECT_FALSE(std::equal(alone.begin(), alone.end(), both.begin()));
}

}  // namespace
}  // namespace drrkit::test
