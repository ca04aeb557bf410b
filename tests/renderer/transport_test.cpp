// Photon transport through a block of water, with all that is absorbed and all that leaves counted.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "renderer/scatter/photon_tables.hpp"

namespace drrkit::test {
namespace {

/// Sums of keV, for a pencil beam along z.
struct EnergyBalance {
  float kev;
  double absorbed = 0, left = 0, unscattered = 0;

  kernels::Photon emit(kernels::RandomStream&) const {
    return {{0, 0, 0}, {0, 0, 1}, kev, 1, 1, kernels::kUnscattered};
  }
  void deposit(float energy) { absorbed += energy; }
  void leave(const kernels::Photon& photon) {
    const double energy = photon.weight * photon.survival * photon.kev;
    left += energy;
    if (photon.history == kernels::kUnscattered) unscattered += energy;
  }
};

/// Shares of the beam's energy, behind a cube of water whose side is `mm`.
EnergyBalance through_water(float kev, float mm, int photons) {
  constexpr int kSide = 16;
  const PhotonTables tables({.spectra = {Spectrum({kev}, {1})}},
                            {Material::parse("water"), Material::parse("bone")});
  const float scale = kSide / mm;
  const kernels::MediumView medium{
      {{{scale, 0, 0}, {0, scale, 0}, {0, 0, scale}}, {8.3F, 8.4F, -1}}, {kSide, kSide, kSide}, 1, {}, 1e4F};
  const std::vector<kernels::MediumCell> cells(std::size_t{kSide} * kSide * kSide,
                                               {static_cast<int>(1 / kernels::MediumCell::kUnit), 0, 0, 0});
  // Too dense, so that most tentative collisions are not real.
  const std::vector<kernels::MediumCell> majorants(cells.size(), {2100, 1500, 0, 0});
  kernels::RandomStream random(kernels::Noise(1, 2, 3, 4));
  EnergyBalance balance{kev};
  kernels::follow_photons(photons, {medium, cells.data(), majorants.data()},
                          {tables.coefficients.data(), tables.turns.data(), 1 / tables.highest_kev}, random,
                          balance);
  const double sent = static_cast<double>(kev) * photons;
  return {kev, balance.absorbed / sent, balance.left / sent, balance.unscattered / sent};
}

TEST(Transport, EnergyIsConserved) {
  for (const float kev : {20.0F, 60.0F, 140.0F}) {
    const EnergyBalance balance = through_water(kev, 250, 300000);
    EXPECT_NEAR(balance.absorbed + balance.left, 1, 2e-3) << kev;
    EXPECT_GT(balance.absorbed, 0.3);
  }
}

TEST(Transport, ALittleWaterAttenuatesAndAbsorbsAsInNistsTables) {
  // keV; then the mass attenuation and the mass energy absorption, in cm^2/g.
  for (const auto [kev, attenuation, absorption] :
       {std::array{30.0F, 0.3756F, 0.1557F}, {60.0F, 0.2059F, 0.0319F}, {100.0F, 0.1707F, 0.02546F}}) {
    const EnergyBalance balance = through_water(kev, 1, 3000000);
    EXPECT_NEAR(-std::log(balance.unscattered) / 0.1, attenuation, 0.015 * attenuation) << kev;
    EXPECT_NEAR(balance.absorbed / 0.1, absorption, 0.03 * absorption) << kev;
  }
}

TEST(Transport, AnglesFollowXraylibsCrossSections) {
  constexpr std::array kDegrees{3, 8, 20, 60, 120};
  struct Case {
    int material;
    bool is_rayleigh;
    float kev;
    std::array<double, 5> within;  ///< each angle, from integrals of xraylib 4.3's DCS_Compt and DCS_Rayl
  };
  const PhotonTables tables({.spectra = {Spectrum({120}, {1})}},
                            {Material::parse("water"), Material::parse("bone"), Material::parse("Ti")});
  const kernels::CrossSections sections{tables.coefficients.data(), tables.turns.data(),
                                        1 / tables.highest_kev};
  for (const Case& each : std::vector<Case>{{0, false, 40, {8.146e-05, 0.002673, 0.03426, 0.3005, 0.72}},
                                            {0, false, 120, {0.0005099, 0.007249, 0.05431, 0.3734, 0.7725}},
                                            {0, true, 40, {0.04887, 0.2403, 0.5275, 0.873, 0.9807}},
                                            {0, true, 120, {0.2366, 0.5022, 0.8248, 0.9972, 0.9999}},
                                            {2, false, 40, {9.747e-05, 0.001988, 0.02534, 0.2735, 0.7044}},
                                            {2, false, 120, {0.0003396, 0.005149, 0.04636, 0.3585, 0.7661}},
                                            {2, true, 40, {0.02756, 0.141, 0.4117, 0.8591, 0.9657}},
                                            {2, true, 120, {0.1259, 0.3717, 0.7303, 0.9417, 0.9913}}}) {
    constexpr int kDraws = 1 << 20;
    std::vector<float> turns(kDraws);
    for (int n = 0; n < kDraws; ++n)
      turns[n] =
          sections.turn(each.material, each.is_rayleigh, each.kev, (static_cast<float>(n) + 0.5F) / kDraws);
    for (std::size_t n = 0; n < kDegrees.size(); ++n) {
      const double most = 1 - std::cos(kDegrees[n] * M_PI / 180);
      const auto count = std::ranges::count_if(turns, [&](float turn) { return turn < most; });
      EXPECT_NEAR(static_cast<double>(count) / kDraws, each.within[n], 0.02 * each.within[n] + 2e-5)
          << each.material << " " << each.is_rayleigh << " " << each.kev << " " << kDegrees[n];
    }
  }
}

TEST(AntiScatterGrid, PassesWhatRaysThroughItsStripsDo) {
  using Strips = kernels::AntiScatterGrid;
  constexpr double kPeriod = Strips::kStrip + Strips::kGap;
  constexpr int kSteps = 1500;
  const Strips grid{10};
  const double height = grid.ratio * Strips::kGap;
  const auto passed = [&](double drift, double lead) {
    double sum = 0;
    for (int entry = 0; entry < kSteps; ++entry) {
      int in_lead = 0;
      for (int step = 0; step < kSteps; ++step) {
        const double across = (kPeriod * (entry + 0.5) + drift * height * (step + 0.5)) / kSteps;
        in_lead += std::fmod(across, kPeriod) < Strips::kStrip ? 1 : 0;
      }
      sum += std::exp(-lead * height * in_lead / kSteps);
    }
    return sum;
  };
  for (const float lead : {2.0F, 9.0F}) {
    for (const float drift : {0.0F, 0.01F, 0.05F, 0.11F, 0.3F, 0.93F})
      EXPECT_NEAR(grid.transmission(-drift, lead), passed(drift, lead) / passed(0, lead), 4e-3) << drift;
  }
}

}  // namespace
}  // namespace drrkit::test
