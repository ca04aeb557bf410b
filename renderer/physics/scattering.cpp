#include "renderer/physics/scattering.hpp"

#include <algorithm>
#include <cmath>

#include "renderer/physics/elements.hpp"
#include "support/made_once.hpp"

namespace drrkit {
namespace {

constexpr double kElectronKev = 510.999;
constexpr double kKevAngstroms = 12.39842;  ///< a photon's energy times its wavelength

/// scattering.txt begins with these two lines.
constexpr std::size_t kEnergiesLine = 0, kMomentaLine = 1;
/// The four lines that it then has for each element.
enum class ScatteringLine { compton, rayleigh, incoherent_function, form_factor };

std::vector<double> scattering_line(std::size_t number) {
  return tables::numbers(made_once([] { return tables::rows(tables::scattering()); })[number]);
}

std::vector<double> scattering_line(int z, ScatteringLine line) {
  return scattering_line(2 + std::size_t{4} * (z - 1) + static_cast<std::size_t>(line));
}

tables::Curve curve_through(const std::vector<double>& places, const std::vector<double>& values) {
  std::vector<double> points;
  for (std::size_t n = 0; n < places.size(); ++n) points.insert(points.end(), {places[n], values[n]});
  return tables::Curve(points);
}

/// By momentum transfer, what the material's atoms scatter relative to free electrons: the sum of their
/// incoherent scattering functions, or of their squared form factors.
tables::Curve binding_factor(const Material& material, Collision collision) {
  const std::vector<double> momenta = scattering_line(kMomentaLine);
  const bool is_compton = collision == Collision::compton;
  std::vector<double> sums(momenta.size());
  for (const auto& [z, mass] : material.composition()) {
    const std::vector<double> own =
        scattering_line(z, is_compton ? ScatteringLine::incoherent_function : ScatteringLine::form_factor);
    for (std::size_t n = 0; n < sums.size(); ++n)
      sums[n] += mass / elements()[z - 1].atomic_weight * own[n] * (is_compton ? 1 : own[n]);
  }
  return curve_through(momenta, sums);
}

}  // namespace

std::vector<double> scattering_coefficients(const Material& material, Collision collision,
                                            std::span<const double> log_energies) {
  std::vector<double> sums(log_energies.size());
  for (const auto& [z, mass] : material.composition()) {
    curve_through(scattering_line(kEnergiesLine),
                  scattering_line(z, collision == Collision::compton ? ScatteringLine::compton
                                                                     : ScatteringLine::rayleigh))
        .accumulate(log_energies, mass * material.density() * kCentimetresPerMillimetre, sums);
  }
  return sums;
}

std::vector<float> scattering_angles(const Material& material, Collision collision,
                                     std::span<const double> energies, int steps) {
  // The nth interval of sin(angle / 2) ends at ((n + 1) / kIntervals)^2.
  constexpr int kIntervals = 600;
  const auto turn_at = [](double place) {
    const double sine = place * place / (kIntervals * kIntervals);
    return 2 * sine * sine;
  };
  const tables::Curve binding = binding_factor(material, collision);
  std::vector<double> log_sines(kIntervals), log_momenta(kIntervals), factors(kIntervals),
      below(kIntervals + 1);
  for (int n = 0; n < kIntervals; ++n) log_sines[n] = 2 * std::log((n + 0.5) / kIntervals);
  std::vector<float> turns;
  for (const double kev : energies) {
    std::ranges::transform(log_sines, log_momenta.begin(),
                           [shift = std::log(kev / kKevAngstroms)](double each) { return each + shift; });
    std::ranges::fill(factors, 0);
    binding.accumulate(log_momenta, 1, factors);
    for (int n = 0; n < kIntervals; ++n) {
      // Klein and Nishina's formula, which without a loss of energy is Thomson's.
      const double turn = turn_at(n + 0.5),
                   kept = collision == Collision::compton ? 1 / (1 + kev / kElectronKev * turn) : 1;
      const double free_electron = kept * kept * (kept + 1 / kept - turn * (2 - turn));
      below[n + 1] = below[n] + free_electron * factors[n] * (turn_at(n + 1) - turn_at(n));
    }
    for (int step = 0, n = 0; step <= steps; ++step) {
      const double wanted = below.back() * step * step / (steps * steps);
      while (n + 1 < kIntervals && below[n + 1] < wanted) ++n;
      turns.push_back(static_cast<float>(std::lerp(
          turn_at(n), turn_at(n + 1), std::min(1.0, (wanted - below[n]) / (below[n + 1] - below[n])))));
    }
  }
  return turns;
}

}  // namespace drrkit
