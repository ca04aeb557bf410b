// A structure's runs of voxels. The headers in this folder also serve io and the renderer, and are not
// installed.
#pragma once

#include <algorithm>
#include <vector>

#include "drrkit/geometry/labels.hpp"

namespace drrkit {

/// Appends voxels to runs, joining them to the last run where they touch it.
inline void extend_runs(std::vector<Structure::Run>& runs, std::size_t start, std::size_t length) {
  if (!runs.empty() && runs.back().start + runs.back().length == start) {
    runs.back().length += length;
  } else {
    runs.push_back({start, length});
  }
}

/// Cuts runs where the grid's rows end, and calls `visit(i, j, k, count)` with each piece's first voxel.
template <typename Visit>
void for_each_row(const std::vector<Structure::Run>& runs, const Grid& grid, const Visit& visit) {
  const std::size_t width = grid.size()[0], height = grid.size()[1];
  for (const auto& [start, length] : runs) {
    for (std::size_t at = start, count = 0; at < start + length; at += count) {
      count = std::min(start + length - at, width - at % width);
      visit(static_cast<int>(at % width), static_cast<int>(at / width % height),
            static_cast<int>(at / width / height), static_cast<int>(count));
    }
  }
}

}  // namespace drrkit
