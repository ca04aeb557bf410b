#include "jobs/src/description/range.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace drrkit::jobs {

Range Range::among(std::vector<Range> choices, std::vector<double> weights) {
  Range all{HUGE_VAL, -HUGE_VAL};
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (std::size_t n = 0; n < choices.size(); ++n) {
    if (weights[n] == 0) continue;
    all.low = std::min(all.low, choices[n].low);
    all.high = std::max(all.high, choices[n].high);
    all.choices.push_back(std::move(choices[n]));
    all.weights.push_back(weights[n] / total);
  }
  return all;
}

Range Range::chance(double probability) {
  return among({of(1), of(0)}, {probability, 1 - probability});
}

double Range::at(double share, bool is_ratio) const {
  for (std::size_t n = 0; n < choices.size(); share -= weights[n++]) {
    if (share < weights[n] || n + 1 == choices.size())
      return choices[n].at(std::min(1.0, share / weights[n]), is_ratio);
  }
  if (!normal)
    return is_ratio ? std::min(high, low * std::pow(high / low, share)) : low + share * (high - low);
  const auto below = [&](double x) {
    return std::erf((x - normal->mean) / normal->deviation / std::numbers::sqrt2);
  };
  const double wanted = std::lerp(below(low), below(high), share);
  // The bisection stops well short of the last bits of erf, which differ between libraries.
  double from = low, to = high;
  for (int step = 0; step < 24; ++step) (below((from + to) / 2) < wanted ? from : to) = (from + to) / 2;
  return (from + to) / 2;
}

std::vector<double> Range::levels() const {
  std::vector<double> values;
  for (const Range& choice : choices) std::ranges::copy(choice.levels(), std::back_inserter(values));
  const int steps = static_cast<int>(std::ceil(high - low));
  for (int step = 0; step <= steps && choices.empty(); ++step)
    values.push_back(steps == 0 ? low : low + step * ((high - low) / steps));
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

}  // namespace drrkit::jobs
