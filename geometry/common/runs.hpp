// A structure's runs of voxels. The headers in this folder also serve later libraries, and are not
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

/// Sorts runs, and joins those that touch or overlap.
inline void merge_runs(std::vector<Structure::Run>& runs) {
  std::ranges::sort(runs, {}, &Structure::Run::start);
  std::size_t kept = 0;
  for (const Structure::Run run : runs) {
    if (kept > 0 && run.start <= runs[kept - 1].start + runs[kept - 1].length) {
      runs[kept - 1].length = std::max(runs[kept - 1].length, run.start + run.length - runs[kept - 1].start);
    } else {
      runs[kept++] = run;
    }
  }
  runs.resize(kept);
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
