#include "renderer/scatter/photon_tables.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "renderer/physics/elements.hpp"
#include "renderer/physics/scattering.hpp"
#include "renderer/physics/settings.hpp"
#include "support/limits.hpp"

namespace drrkit {
namespace {

using kernels::CrossSections;

std::vector<double> bin_energies(double highest, int bins) {
  std::vector<double> energies(bins);
  for (int n = 0; n < bins; ++n) energies[n] = std::max(kLowestEnergy, highest * n / (bins - 1));
  return energies;
}

std::vector<kernels::DetectorResponse> responses_at(const std::vector<double>& energies,
                                                    const Detector& detector) {
  constexpr double kOpaque = 1e6;
  const std::vector<double> logs = tables::logarithms(energies);
  const std::vector<double> csi = attenuations(Material::parse("CsI"), logs),
                            lead = attenuations(Material::parse("Pb"), logs);
  std::vector<kernels::DetectorResponse> responses;
  responses.reserve(energies.size());
  for (std::size_t n = 0; n < energies.size(); ++n) {
    responses.push_back({static_cast<float>(detector.photon_counting ? 1 : energies[n]),
                         static_cast<float>(detector.csi ? csi[n] * *detector.csi : kOpaque),
                         static_cast<float>(lead[n])});
  }
  return responses;
}

/// Energies are drawn by the signal that they would give behind some water, since the softest seldom get
/// through.
void append_energies(const Spectrum& spectrum, const Detector& detector,
                     std::vector<kernels::SourceEnergy>& table) {
  constexpr double kWaterMm = 30, kMostOpticalDepth = 4;
  const std::vector<double>& kev = spectrum.energies();
  const std::vector<kernels::DetectorResponse> responses = responses_at(kev, detector);
  const std::vector<double> water = attenuations(Material::parse("water"), tables::logarithms(kev));
  std::vector<double> chances(kev.size());
  double open_signal = 0;
  for (std::size_t n = 0; n < kev.size(); ++n) {
    const double signal =
        spectrum.photons()[n] * responses[n].gain * -std::expm1(-double{responses[n].depth});
    open_signal += signal;
    chances[n] = signal * std::exp(-std::min(kMostOpticalDepth, water[n] * kWaterMm));
  }
  const double total = std::reduce(chances.begin(), chances.end());
  std::size_t n = 0;
  double below = chances[0];
  for (int entry = 0; entry < kernels::SourceEnergy::kCount; ++entry) {
    while (n + 1 < kev.size() && below < total * (entry + 0.5) / kernels::SourceEnergy::kCount)
      below += chances[++n];
    table.push_back({static_cast<float>(kev[n]),
                     static_cast<float>(spectrum.photons()[n] * total / chances[n] / open_signal)});
  }
}

}  // namespace

PhotonTables::PhotonTables(const Physics& physics, const std::vector<Material>& materials) {
  for (std::size_t n = 0; n < physics.spectra.size(); ++n) {
    highest_kev = std::max(highest_kev, static_cast<float>(physics.spectra[n].energies().back()));
    append_energies(physics.spectra[n], detector_of(physics, n), energies);
  }
  const std::vector<double> bins = bin_energies(highest_kev, CrossSections::kBins),
                            logs = tables::logarithms(bins);
  for (std::size_t n = 0; n < std::max<std::size_t>(1, physics.absorbers.size()); ++n)
    std::ranges::copy(responses_at(bins, detector_of(physics, n)), std::back_inserter(responses));
  for (const Material& material : materials) {
    const std::vector<double> total = attenuations(material, logs),
                              compton = scattering_coefficients(material, Collision::compton, logs),
                              rayleigh = scattering_coefficients(material, Collision::rayleigh, logs);
    for (std::size_t n = 0; n < bins.size(); ++n) {
      // Where there is next to no absorption, the tables' rounding could make the parts more than the whole.
      const double unit = kernels::MediumCell::kUnit,
                   scale = unit * std::min(1.0, total[n] / (compton[n] + rayleigh[n]));
      coefficients.push_back({static_cast<float>(unit * total[n]), static_cast<float>(scale * compton[n]),
                              static_cast<float>(scale * rayleigh[n])});
    }
    for (const Collision collision : {Collision::compton, Collision::rayleigh}) {
      const std::vector<float> own =
          scattering_angles(material, collision, bin_energies(highest_kev, CrossSections::kAngleBins),
                            CrossSections::kAngleSteps);
      turns.insert(turns.end(), own.begin(), own.end());
    }
  }
  for (std::size_t n = 0; n < bins.size(); ++n) {
    float most = 0;
    for (std::size_t other = kernels::kBoneMaterial + 1; other < materials.size(); ++other)
      most = std::max(most, coefficients[other * bins.size() + n].total);
    coefficients.push_back({most, 0, 0});
  }
}

}  // namespace drrkit
