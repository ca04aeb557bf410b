// Each quality's bound, against integrals that share no code with the renderer.
#include <hwy/targets.h>

#include <set>

#include "drrkit/geometry/phantom.hpp"
#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/image_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "drrkit/renderer/diagnosis.hpp"
#include "tests/renderer/true_integral.hpp"

namespace drrkit::test {
namespace {

FOR_EACH_DEVICE(Accuracy);

/// The midpoint rule at three samples a voxel.
std::vector<double> integrate(const Volume& ct, const Camera& camera) {
  std::vector<double> image;
  const Point3D from = ct.grid().to_index(camera.source());
  for (int row = 0; row < camera.height(); ++row) {
    for (int column = 0; column < camera.width(); ++column) {
      const Point3D pixel = camera.back_project({1.0 * column, 1.0 * row});
      const Vector3D along = ct.grid().to_index(pixel) - from;
      const int steps = static_cast<int>(3 * along.norm());
      double sum = 0;
      for (int step = 0; step < steps; ++step)
        sum += attenuation_at(ct, (from + along * ((step + 0.5) / steps)).eigen());
      image.push_back(sum * (pixel - camera.source()).norm() / steps);
    }
  }
  return image;
}

TEST_P(Accuracy, TheReferenceImagesAreWithinEachBound) {
  const auto path = shared_data("data/ct/chest.nii.gz");
  SKIP_UNLESS_EXISTS(path);
  const Volume ct = read_volume(path).volume;
  for (const Quality quality : kQualities) {
    const Projector projector(ct, device(), quality);
    EXPECT_LE(projector.bytes(), 12 * ct.grid().voxel_count());
    for (const std::string name : {"ap", "lateral", "oblique_mirrored", "steep"}) {
      const Image image = projector.render(read_camera(shared_data("reference/chest_" + name + ".json")));
      const Image reference = read_xray(shared_data("reference/chest_" + name + ".npy")).image;
      EXPECT_LT(relative_error(image.pixels, reference.pixels), bound_of(quality))
          << name << " " << to_string(quality);
    }
  }
}

void expect_bounds_from_all_round(const Volume& ct, Device device) {
  const Projector projectors[] = {Projector(ct, device, Quality::exact), Projector(ct, device),
                                  Projector(ct, device, Quality::fast)};
  Random random(21);
  for (int trial = 0; trial < 8; ++trial) {
    const CArm arm{{20, 20, 15, 15, 1020}, 750, ct.grid().centre() + random.vector(30)};
    const Camera camera = arm.camera(random.uniform(-180, 180), random.uniform(-45, 45));
    const std::vector<double> reference = integrate(ct, camera);
    for (const Projector& projector : projectors) {
      EXPECT_LT(relative_error(projector.render(camera).pixels, reference), bound_of(projector.quality()))
          << trial;
    }
  }
}

TEST_P(Accuracy, TheChestIsWithinEachBoundFromAllRound) {
  const auto path = shared_data("data/ct/chest.nii.gz");
  SKIP_UNLESS_EXISTS(path);
  expect_bounds_from_all_round(read_volume(path).volume, device());
}

TEST_P(Accuracy, ThePhantomIsWithinEachBoundFromAllRound) {
  // Coarse shapes on a finer grid, so that edges span two voxels as a scanner's do. With edges of one
  // 2 mm voxel, plane stepping itself is up to 2e-3 off.
  const Volume coarse = make_phantom(4).ct;
  const Volume ct = sample_field(
      Grid::centred({208, 130, 202}, {2, 2, 2}),
      [&](const Point3D& p) {
        return 1000 * (attenuation_at(coarse, coarse.grid().to_index(p).eigen()) / 0.019288 - 1);
      },
      Unit::hounsfield);
  expect_bounds_from_all_round(ct, device());
}

TEST_P(Accuracy, ASharpSparseVolumeKeepsToThinLayers) {
  Random random(22);
  const Volume specks = sample_field(Grid::centred({60, 200, 60}, {1, 1, 1}),
                                     [&](const Point3D&) { return random.uniform(0, 1) < 0.01 ? 1 : 0; });
  const Projector exact(specks, device(), Quality::exact);
  const Projector standard(specks, device());
  for (const double angle : {2, 5, 10, 20}) {
    const Camera camera = CArm{{32, 32, 1.3, 1.3, 1020}, 750, {}}.camera(angle, 1);
    // A GPU's eight-bit weights would be 2e-3 off on single voxels, and two planes to a layer over 1e-2.
    EXPECT_LT(relative_error(standard.render(camera).pixels, exact.render(camera).pixels), 1e-3) << angle;
  }
}

TEST_P(Accuracy, AnyUnitAndAnyMagnitudeKeepsItsValue) {
  const Grid grid = Grid::centred({8, 10, 8}, {1, 1, 1});
  const Camera camera = Camera::look_at({1, 1, 1, 1, 1000}, {0, -500, 0}, {0, 0, 0});
  for (const Quality quality : kQualities) {
    const auto per_mm = [&](float value, Unit unit) {
      return Projector(uniform(grid, value, unit), device(), quality).render(camera).pixels[0] / 10.0;
    };
    EXPECT_NEAR(per_mm(1000, Unit::hounsfield), 2 * 0.019288, 1e-7);
    EXPECT_EQ(per_mm(-3024, Unit::hounsfield), 0);
    EXPECT_NEAR(per_mm(3, Unit::density), 3 * 0.019288, 1e-7);
    for (const float value : {1e-12F, -0.3F, 7e9F})
      EXPECT_NEAR(per_mm(value, Unit::attenuation) / value, 1, 1e-4);
  }
}

TEST_P(Accuracy, MorePlanesThanATextureHasLayers) {
  const Projector projector(uniform(Grid::centred({6, 6, 5000}, {1, 1, 0.1}), 1), device());
  EXPECT_NEAR(
      projector.render(Camera::look_at({1, 1, 1, 1, 1000}, {0, 0, -500}, {0, 0, 0}, {0, 1, 0})).pixels[0],
      500, 0.05);
  EXPECT_NEAR(projector.render(Camera::look_at({1, 1, 1, 1, 1000}, {0, -500, 0}, {0, 0, 0})).pixels[0], 6,
              1e-4);
}

TEST(CpuAccuracy, EveryInstructionSetGivesTheExactModel) {
  const Volume ct = make_phantom(4).ct;
  const Camera camera = CArm{{67, 45, 6, 9, 1020}, 750, {}}.camera(35, 15);
  const Image exact = Projector(ct, Device::cpu(), Quality::exact).render(camera);
  const Projector standard(ct);
  std::set<std::string> used;
  for (std::int64_t left = hwy::SupportedTargets(); left != 0; left &= left - 1) {
    hwy::SetSupportedTargetsForTest(left);
    used.insert(diagnose().front().text);
    EXPECT_LT(relative_error(standard.render(camera).pixels, exact.pixels), 1e-3)
        << hwy::TargetName(left & -left);
  }
  hwy::SetSupportedTargetsForTest(0);
  EXPECT_GT(used.size(), 1U);
}

}  // namespace
}  // namespace drrkit::test
