#include "registration/src/verdict/agreement.hpp"

namespace drrkit::registration {
namespace {

using kernels::kRegionReach;
/// At each shift (x, y).
using Correlations = Eigen::Array<float, kernels::kRegionShiftsAlong, kernels::kRegionShiftsAlong>;

/// A region that correlates with less than this at every shift still counts against the fit by that much.
constexpr double kLeastCorrelation = 0.3;
/// A shift must raise the correlation by this much for each squared pixel. An edge then does not slide along
/// itself.
constexpr double kShiftCost = 0.02;

/// To a fraction of a pixel, from the parabolas through the peak.
Eigen::Vector2d best_shift(const Correlations& correlations) {
  const Correlations steps =
      Eigen::Array<float, kernels::kRegionShiftsAlong, 1>::LinSpaced(-kRegionReach, kRegionReach)
          .square()
          .replicate<1, kernels::kRegionShiftsAlong>();
  const Correlations gain = correlations - static_cast<float>(kShiftCost) * (steps + steps.transpose());
  int x = 0, y = 0;
  gain.maxCoeff(&x, &y);
  const auto refined = [&](int at, int dx, int dy) -> double {
    if (at == 0 || at == 2 * kRegionReach) return at - kRegionReach;
    const double before = gain(x - dx, y - dy), after = gain(x + dx, y + dy);
    return at - kRegionReach + (after - before) / (2 * (2 * gain(x, y) - before - after) + 1e-9);
  };
  return {refined(x, 1, 0), refined(y, 0, 1)};
}

}  // namespace

Agreement::Agreement(const LocalMatches& matches, std::size_t body, std::size_t bodies) {
  const std::size_t count = matches.regions.size() / bodies;
  std::vector<Eigen::Vector2d> shifts(count);
  std::vector<double> weights(count);
  double at_best = 1e-9;
  for (std::size_t n = 0; n < count; ++n) {
    const kernels::RegionMatch& match = matches.regions[body * count + n];
    const Correlations correlations = Correlations::Map(match.correlations).max(0);
    const double shown = match.shown, best = correlations.maxCoeff();
    regions += shown;
    squared_correlations += shown * std::pow(correlations(kRegionReach, kRegionReach), 2);
    at_best += shown * std::pow(std::max(best, kLeastCorrelation), 2);
    shifts[n] = best_shift(correlations);
    weights[n] = shown * best * best;
  }
  share = squared_correlations / at_best;

  // Noise shifts neighbours independently, so it cancels in the products of their shifts.
  const std::size_t across = matches.regions_across;
  double products = 0, squares = 0, total = 1e-9;
  for (std::size_t n = 0; n < count; ++n) {
    for (const std::size_t other : {(n + 1) % across == 0 ? count : n + 1, n + across}) {
      if (other >= count) continue;
      const double product = weights[n] * weights[other] * shifts[n].dot(shifts[other]);
      products += product;
      squares += product * product;
      total += weights[n] * weights[other];
    }
  }
  constexpr double kChanceSigmas = 2;
  misfit = std::sqrt(std::max((products - kChanceSigmas * std::sqrt(squares)) / total, 0.0));
}

double Agreement::least_share(bool is_cut_out) const {
  // Of simulated fits, the wrong ones that had no rival stayed below this.
  constexpr double kLeast = 0.68, kForOneRegion = 0.45, kMost = 0.95;
  // What lies before and behind a box has edges of its own, which some shift always finds.
  constexpr double kClutter = 0.2;
  return std::min(
      kMost, kLeast - (is_cut_out ? kClutter : 0) + kForOneRegion / std::max(squared_correlations, 1e-9));
}

}  // namespace drrkit::registration
