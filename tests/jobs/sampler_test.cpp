#include "tests/jobs/fixture.hpp"

namespace drrkit::test {
namespace {

using Samplers = JobTest;

constexpr int kPixels = 9 * 7, kCentralPixel = kPixels / 2;  // of the fixture's detector

TEST_F(Samplers, TheCentralRayCrossesTheCubeOfItsCt) {
  const Draw draw = Sampler(job("camera: {primary: 0, shift: 0}\norder: {run: 1}")).draw(0, 2);
  const std::vector<float> images = draw.render().images;
  EXPECT_NEAR(images[kCentralPixel], 160 * kWaterAttenuation, 3e-3);
  EXPECT_NEAR(images[kPixels + kCentralPixel], 0.6 * 160 * kWaterAttenuation, 3e-3);
}

TEST_F(Samplers, ASampleIsTheSameInAnyDraw) {
  const Job noisy =
      job("physics: {kvp: [70, 72], photons: [100, 1000]}\norder: {run: 2}\ntools: [{mesh: wire}]");
  const std::vector<float> together = Sampler(noisy).draw(7, 6).render().images;
  Sampler sampler(noisy, Device::cpu(), {.caches = false});
  for (const std::ptrdiff_t sample : {12, 7, 10}) {
    EXPECT_THAT(sampler.draw(sample, 1).render().images,
                testing::ElementsAreArray(&together[kPixels * (sample - 7)], kPixels));
  }
}

TEST_F(Samplers, AnotherDoseOrAToolKeepsTheViews) {
  const Draw plain = Sampler(job()).draw(0, 10);
  const Draw richer = Sampler(job("physics: {photons: [10, 99]}\ntools: [{mesh: wire}]")).draw(0, 10);
  for (int n = 0; n < 10; ++n) {
    EXPECT_EQ(plain.samples()[n].shot.camera.projection_matrix(),
              richer.samples()[n].shot.camera.projection_matrix());
  }
}

TEST_F(Samplers, AnglesAreUniformAndDosesAreUniformInTheLogarithm) {
  constexpr int kCount = 1000;
  const Draw draw =
      Sampler(job("camera: {primary: [10, 50]}\nphysics: {photons: [10, 1000]}")).draw(0, kCount);
  std::vector<double> angles, doses;
  for (const Sample& sample : draw.samples()) {
    angles.push_back((sample.arm.value_or(Sample::Arm{}).primary - 10) / 40);
    doses.push_back(std::log10(sample.shot.photons.value_or(0) / 10) / 2);
  }
  for (std::vector<double> shares : {angles, doses}) {
    std::ranges::sort(shares);
    // The Kolmogorov-Smirnov bound for p = 0.001.
    for (int n = 0; n < kCount; ++n) ASSERT_NEAR(shares[n], (n + 0.5) / kCount, 1.95 / std::sqrt(kCount));
  }
}

TEST_F(Samplers, TheCtsKeepWithinTheirMemory) {
  Sampler first(Job("volumes: a.nii\nviews: 1", folder.path()));
  first.draw(0, 1);
  const std::size_t bound = first.bytes() * 3 / 2;
  Sampler sampler(job("order: {mix: 1}"), Device::cpu(), {.memory = bound});
  for (int sample = 0; sample < 30; sample += 5) {
    sampler.draw(sample, 5);
    EXPECT_LE(sampler.bytes(), bound);
  }
  EXPECT_ERROR(Sampler(job(), Device::cpu(), {.memory = bound}).draw(0, 1), InvalidArgument,
               "lower order.mix");
}

TEST_F(Samplers, ABadCtFailsOnlyItsOwnSamples) {
  write_bytes(folder / "b.nii", "not a scan");
  Sampler sampler(job());
  EXPECT_EQ(sampler.draw(0, 5).samples().size(), 5);
  EXPECT_ERROR(sampler.draw(5, 1), FileError, "b.nii");
}

}  // namespace
}  // namespace drrkit::test
