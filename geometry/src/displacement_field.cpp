#include "drrkit/geometry/displacement_field.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"

namespace drrkit {

DisplacementField::DisplacementField(const Grid& grid, std::vector<float> values) : grid_(grid) {
  require_that(grid.voxel_count() <= kMaxNodes, "a displacement field has at most ", kMaxNodes, " nodes");
  require_that(values.size() == 3 * grid.voxel_count(), "a displacement field of ", grid.voxel_count(),
               " nodes needs three values for each, but has ", values.size());
  const auto bad = std::ranges::count_if(values, [](float value) { return !std::isfinite(value); });
  require_that(bad == 0, bad, " of the displacements are NaN or infinite");
  values_ = std::make_shared<const std::vector<float>>(std::move(values));
}

}  // namespace drrkit
