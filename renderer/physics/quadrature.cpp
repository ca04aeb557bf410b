// Between absorption edges a path's transmission is smooth in energy, so a Gauss rule for the spectrum's own
// weights sums it with a few energies. The band that errs most gets another node, until the sum is good.
#include "renderer/physics/quadrature.hpp"

#include <algorithm>
#include <cmath>

#include "renderer/physics/elements.hpp"
#include "renderer/physics/gauss.hpp"
#include "renderer/physics/trial_paths.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

using Eigen::ArrayXd;

/// The rules are in this power of the energy: soft photons need resolving for thin paths, hard ones for
/// thick.
constexpr double kEnergyPower = 0.7;
/// A smaller share of the signal shows on no path, and float32 could not hold it.
constexpr double kLeastWeight = 1e-30;

/// The share of the open beam's signal that each energy gives.
struct Beam {
  ArrayXd energies, weights;
};

Beam detected(const Spectrum& spectrum, const Detector& detector) {
  const std::vector<double>& kev = spectrum.energies();
  std::vector<double> signal = spectrum.photons();
  const std::vector<double> absorbed = absorbed_shares(detector, kev);
  for (size_t i = 0; i < kev.size(); ++i) signal[i] *= absorbed[i];
  double total = 0;
  for (size_t i = 0; i < kev.size(); ++i) total += signal[i] *= detector.photon_counting ? 1 : kev[i];

  Beam beam{ArrayXd(kev.size()), ArrayXd(kev.size())};
  Eigen::Index kept = 0;
  for (size_t i = 0; i < kev.size(); ++i) {
    beam.energies[kept] = kev[i];
    beam.weights[kept] = signal[i] / total;
    kept += beam.weights[kept] >= kLeastWeight;
  }
  return {beam.energies.head(kept), beam.weights.head(kept)};
}

/// A row for each energy, and a column for each material.
Eigen::ArrayXXd attenuation_table(std::span<const Material> materials, const ArrayXd& energies) {
  const std::vector<double> log_energies =
      tables::logarithms({energies.data(), energies.data() + energies.size()});
  Eigen::ArrayXXd table(energies.size(), materials.size());
  for (Eigen::Index m = 0; m < table.cols(); ++m) {
    table.col(m) = ArrayXd::Map(attenuations(materials[m], log_energies).data(), table.rows());
  }
  return table;
}

/// Where each run of energies that no material's edge divides starts, and then where the last one ends.
std::vector<Eigen::Index> band_bounds(std::span<const Material> materials, const ArrayXd& energies) {
  const double* first = energies.data();
  std::vector<Eigen::Index> bounds{0, energies.size()};
  for (const Material& material : materials) {
    for (const auto& part : material.composition()) {
      for (const double edge : elements()[part.first - 1].mass_attenuation.edges()) {
        bounds.push_back(std::lower_bound(first, first + energies.size(), edge) - first);
      }
    }
  }
  std::sort(bounds.begin(), bounds.end());
  bounds.erase(std::unique(bounds.begin(), bounds.end()), bounds.end());
  return bounds;
}

struct Band {
  Beam full;
  GaussRules rules;
  ArrayXd exact;    ///< the band's part of the transmission, on each trial path
  ArrayXd error{};  ///< the size of the error that its nodes leave there
  Beam nodes{};     ///< none while the band is too faint to matter

  void add_node(std::span<const Material> materials, const TrialPaths& paths) {
    const auto [points, weights] = rules.next();
    if (points.size() == full.energies.size()) {
      nodes = full;
      error.setZero();
      return;
    }
    // Rounding must not carry a node across an edge.
    nodes = {points.pow(1 / kEnergyPower).max(full.energies.minCoeff()).min(full.energies.maxCoeff()),
             weights};
    error = (paths.transmissions(weights, attenuation_table(materials, nodes.energies)) - exact).abs();
  }
};

/// How far a transmission may be off on a trial path.
double allowance(double transmission) {
  // Of the line integral: half of what reduce_spectrum promises, which leaves room for the paths between.
  constexpr double kRelativeError = 1e-3, kLeastError = 1e-9;
  // Up to the line integral kBright the transmission itself keeps within this share.
  constexpr double kTransmissionError = 2e-3, kBright = 10;
  constexpr double kOpaque = 40;  // beyond this line integral any error will do
  const double line_integral = -std::log(transmission);
  if (line_integral > kOpaque) return HUGE_VAL;
  const double relative = kRelativeError * line_integral + kLeastError;
  return transmission * (line_integral < kBright ? std::min(relative, kTransmissionError) : relative);
}

Beam reduced(const Beam& beam, std::span<const Material> materials) {
  const Eigen::ArrayXXd attenuation = attenuation_table(materials, beam.energies);
  const TrialPaths paths(beam.weights, attenuation);
  const std::vector<Eigen::Index> bounds = band_bounds(materials, beam.energies);
  std::vector<Band> bands;
  for (size_t b = 1; b < bounds.size(); ++b) {
    const Eigen::Index first = bounds[b - 1], size = bounds[b] - first;
    const Beam part{beam.energies.segment(first, size), beam.weights.segment(first, size)};
    bands.push_back({part, GaussRules(part.energies.pow(kEnergyPower), part.weights),
                     paths.transmissions(part.weights, attenuation.middleRows(first, size))});
  }
  ArrayXd exact = ArrayXd::Zero(bands[0].exact.size());
  for (const Band& band : bands) exact += band.exact;
  // A band without nodes has its weight shared out among the others.
  for (Band& band : bands) band.error = (band.full.weights.sum() * exact - band.exact).abs();
  const ArrayXd allowed = exact.unaryExpr(&allowance);

  const auto worst_by = [&](const auto& measure) {
    return &*std::max_element(bands.begin(), bands.end(),
                              [&](const Band& a, const Band& b) { return measure(a) < measure(b); });
  };
  Band* next = worst_by([](const Band& band) { return band.full.weights.sum(); });
  for (int count = 1;; ++count) {
    next->add_node(materials, paths);
    // The sizes of the bands' errors are added: errors that cancel here would not on other mixes.
    ArrayXd error = ArrayXd::Zero(exact.size());
    double summed = 0;
    for (const Band& band : bands) {
      error += band.error;
      summed += band.nodes.weights.sum();
    }
    Eigen::Index path = 0;
    const double excess = (error / allowed).maxCoeff(&path) / summed;
    // With the last node, the whole of the promised error may be used.
    if (excess <= (count < kMaxEnergyNodes ? 1 : 2)) break;
    require_that(count < kMaxEnergyNodes,
                 "the materials have too many absorption edges in this spectrum to be summed over ",
                 kMaxEnergyNodes, " energies; use fewer materials, or filter the beam");
    next = worst_by([&](const Band& band) { return band.error[path]; });
  }

  Beam nodes{ArrayXd(kMaxEnergyNodes), ArrayXd(kMaxEnergyNodes)};
  Eigen::Index count = 0;
  for (const Band& band : bands) {
    for (Eigen::Index n = 0; n < band.nodes.weights.size(); ++n) {
      if (!(band.nodes.weights[n] >= kLeastWeight)) continue;
      nodes.energies[count] = band.nodes.energies[n];
      nodes.weights[count++] = band.nodes.weights[n];
    }
  }
  return {nodes.energies.head(count), nodes.weights.head(count) / nodes.weights.head(count).sum()};
}

}  // namespace

std::vector<double> absorbed_shares(const Detector& detector, const std::vector<double>& kev) {
  std::vector<double> shares(kev.size(), 1);
  if (!detector.csi) return shares;
  check_physics({.detector = detector});
  const std::vector<double> mu = attenuations(Material::parse("CsI"), tables::logarithms(kev));
  for (size_t i = 0; i < kev.size(); ++i) shares[i] = -std::expm1(-mu[i] * *detector.csi);
  return shares;
}

std::vector<EnergyNode> reduce_spectrum(const Spectrum& spectrum, const Detector& detector,
                                        std::span<const Material> materials) {
  const Beam beam = detected(spectrum, detector);
  const Beam few =
      materials.empty() ? Beam{beam.energies.head(1), ArrayXd::Ones(1)} : reduced(beam, materials);
  const Eigen::ArrayXXd attenuation = attenuation_table(materials, few.energies);

  // A photon's variance goes with the square of its energy. The open beam's is <E^2> / <E>^2, exactly.
  ArrayXd variances = few.weights;
  if (!detector.photon_counting && beam.energies.size() > 1) {
    variances *= few.energies;
    variances *=
        (beam.weights * beam.energies).sum() * (beam.weights / beam.energies).sum() / variances.sum();
  }
  std::vector<EnergyNode> nodes;
  for (Eigen::Index n = 0; n < few.weights.size(); ++n) {
    nodes.push_back({few.weights[n], variances[n], {attenuation.row(n).begin(), attenuation.row(n).end()}});
  }
  return nodes;
}

}  // namespace drrkit
