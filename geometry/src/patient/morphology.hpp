// Binary morphology on one slice.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <vector>

namespace drrkit::patient {

using Mask = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;  ///< (x, y)

/// The chamfer distance, in mm, from each cell to the nearest one of `seeds`.
inline Eigen::ArrayXXf distance_to(const Mask& seeds, const Eigen::Array2f& cell_mm) {
  Eigen::ArrayXXf distance = (!seeds).cast<float>() * 1e9F;
  const Eigen::Index width = seeds.rows(), height = seeds.cols();
  const float diagonal = cell_mm.matrix().norm();
  for (const int step : {1, -1}) {
    for (Eigen::Index n = 0; n < height; ++n) {
      const Eigen::Index y = step > 0 ? n : height - 1 - n;
      float* row = &distance(0, y);
      if (n > 0) {
        const float* before = &distance(0, y - step);
        for (Eigen::Index x = 0; x < width; ++x) row[x] = std::min(row[x], before[x] + cell_mm.y());
        for (Eigen::Index x = 1; x < width; ++x) row[x] = std::min(row[x], before[x - 1] + diagonal);
        for (Eigen::Index x = 1; x < width; ++x) row[x - 1] = std::min(row[x - 1], before[x] + diagonal);
      }
      for (Eigen::Index m = 1, x = step > 0 ? 1 : width - 2; m < width; ++m, x += step)
        row[x] = std::min(row[x], row[x - step] + cell_mm.x());
    }
  }
  return distance;
}

/// Grows a mask by one cell, also across corners.
inline Mask dilated(const Mask& mask) {
  const Eigen::Index gaps_x = mask.rows() - 1, gaps_y = mask.cols() - 1;
  Mask wide = mask;
  wide.topRows(gaps_x) = wide.topRows(gaps_x) || mask.bottomRows(gaps_x);
  wide.bottomRows(gaps_x) = wide.bottomRows(gaps_x) || mask.topRows(gaps_x);
  Mask grown = wide;
  grown.leftCols(gaps_y) = grown.leftCols(gaps_y) || wide.rightCols(gaps_y);
  grown.rightCols(gaps_y) = grown.rightCols(gaps_y) || wide.leftCols(gaps_y);
  return grown;
}

/// The cells that lie between two of the mask's, in their row or in their column.
inline Mask spanned_by(const Mask& mask) {
  Mask spanned = mask;
  const auto fill = [](const auto& line, auto out) {
    Eigen::Index first = 0, end = line.size();
    while (first < end && !line[first]) ++first;
    while (first < end && !line[end - 1]) --end;
    out.segment(first, end - first) = true;
  };
  for (Eigen::Index x = 0; x < mask.rows(); ++x) fill(mask.row(x), spanned.row(x));
  for (Eigen::Index y = 0; y < mask.cols(); ++y) fill(mask.col(y), spanned.col(y));
  return spanned;
}

/// Cells by their offsets in a Mask.
using Component = std::vector<int>;

/// Calls `visit(component)` for each set of the mask's cells that are joined by their sides.
template <typename Visit>
void for_components(Mask unvisited, const Visit& visit) {
  const auto width = static_cast<int>(unvisited.rows()), count = static_cast<int>(unvisited.size());
  Component cells;
  const auto admit = [&](int cell) {
    if (!unvisited(cell)) return;
    unvisited(cell) = false;
    cells.push_back(cell);
  };
  for (int seed = 0; seed < count; ++seed) {
    if (!unvisited(seed)) continue;
    cells.clear();
    admit(seed);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t n = 0; n < cells.size(); ++n) {
      const int cell = cells[n], x = cell % width;
      if (x > 0) admit(cell - 1);
      if (x + 1 < width) admit(cell + 1);
      if (cell >= width) admit(cell - width);
      if (cell + width < count) admit(cell + width);
    }
    visit(cells);
  }
}

inline bool touches(const Component& cells, const Mask& mask) {
  return std::ranges::any_of(cells, [&](int cell) { return mask(cell); });
}

inline void add_to(Mask& mask, const Component& cells) {
  for (const int cell : cells) mask(cell) = true;
}

}  // namespace drrkit::patient
