// The distributions that a job draws its numbers from. Each takes one uniform number to a value, so a key
// that changes its distribution changes no other draw.
#pragma once

#include <array>
#include <optional>
#include <vector>

namespace drrkit::jobs {

/// Even between its ends, unless it is normal or has choices.
struct Range {
  struct Normal {
    double mean, deviation;
  };

  double low = 0;
  double high = 0;
  std::optional<Normal> normal = std::nullopt;  ///< cut off at the ends
  std::vector<Range> choices{};
  std::vector<double> weights{};  ///< of those; they add up to 1

  static Range of(double value) { return {value, value}; }
  static Range among(std::vector<Range> choices, std::vector<double> weights);
  /// 1 with that probability, and else 0.
  static Range chance(double probability);

  bool varies() const { return low < high; }
  bool is_even() const { return !normal && choices.empty(); }
  /// For a share from 0 to 1. An even range of a `ratio` is even in the logarithm.
  double at(double share, bool is_ratio = false) const;
  /// Values at most 1 apart that cover it, in rising order.
  std::vector<double> levels() const;
};

using Box = std::array<Range, 3>;

}  // namespace drrkit::jobs
