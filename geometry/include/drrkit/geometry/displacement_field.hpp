#pragma once

#include <memory>
#include <span>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/grid.hpp"

namespace drrkit {

/// A field `u` as ITK has one: the deformed patient has at `x` what the CT has at `x + u(x)`. It is linear
/// between its nodes, keeps its outermost values for half a step beyond them, and is zero further out. It
/// never changes, so its copies share their values.
class DRRKIT_API DisplacementField {
 public:
  static constexpr std::size_t kMaxNodes = 700'000'000;

  /// `values` are LPS millimetres, stored [3, k, j, i]. Throws InvalidArgument if their number does not fit
  /// the grid, or if one is not finite.
  DisplacementField(const Grid& grid, std::vector<float> values);

  const Grid& grid() const { return grid_; }
  std::span<const float> values() const { return *values_; }

 private:
  Grid grid_;
  std::shared_ptr<const std::vector<float>> values_;
};

}  // namespace drrkit
