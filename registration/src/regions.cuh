// Block matching: how well each region of the X-ray correlates with a body's DRR, in place and a few pixels
// away.
#pragma once

#include "registration/src/patches.cuh"

namespace drrkit::kernels {

constexpr int kRegionSide = 12;
constexpr int kRegionReach = 3;  ///< the farthest shift along each axis, in pixels
constexpr int kRegionShiftsAlong = 2 * kRegionReach + 1;
constexpr int kRegionShifts = kRegionShiftsAlong * kRegionShiftsAlong;

struct RegionMatch {
  float correlations[kRegionShifts];  ///< at each shift of the body, by rows
  float shown;                        ///< from 0 to 1: how much of the region shows the body
};

/// For each (shift, region, body), with one start and two channels. The correlation is the partial one: what
/// the other bodies explain is taken out first, or a good fit of theirs would vouch for this one.
struct MatchRegions {
  DRRKIT_TASK();

  int width, height;
  int feature_stride;  ///< from one channel of a body's own features to the next
  PatchAxis across, down;
  const float *xray, *weights, *drr, *features;  ///< as for ComparePatches
  float xray_floor, drr_floor;
  RegionMatch* matches;  ///< [body, region]

  DRRKIT_SHARED void operator()(int shift, int region, int body) const {
    enum Variable { observed, others, own, count };
    const float* mine = features + static_cast<Index>(body) * width * height * 2 * feature_stride;
    const int dx = shift % kRegionShiftsAlong - kRegionReach, dy = shift / kRegionShiftsAlong - kRegionReach;
    const int left = across.first(region % across.count), top = down.first(region / across.count);
    float total = 1e-6F, sums[2][count] = {}, products[triangle(count)] = {};
    for (int row = top; row < top + down.size; ++row) {
      for (int column = left; column < left + across.size; ++column) {
        const Index pixel = row * width + column;
        const Index shifted =
            smaller(larger(row + dy, 0), height - 1) * width + smaller(larger(column + dx, 0), width - 1);
        total += weights[pixel];
        for (int c = 0; c < 2; ++c) {
          const float z[count] = {xray[2 * pixel + c],
                                  drr[2 * pixel + c] - mine[(2 * pixel + c) * feature_stride],
                                  mine[(2 * shifted + c) * feature_stride]};
          for (int i = 0; i < count; ++i) {
            sums[c][i] += weights[pixel] * z[i];
            for (int j = 0; j <= i; ++j) products[triangle(i, j)] += weights[pixel] * z[i] * z[j];
          }
        }
      }
    }
    const auto covariance = [&](int i, int j) {
      return (products[triangle(larger(i, j), smaller(i, j))] -
              (sums[0][i] * sums[0][j] + sums[1][i] * sums[1][j]) / total) /
             total;
    };
    const auto partial = [&](int i, int j) {
      return covariance(i, j) - covariance(i, others) * covariance(j, others) /
                                    (larger(covariance(others, others), 0.0F) + drr_floor);
    };
    const float variance = larger(partial(own, own), 0.0F);
    RegionMatch& match = matches[body * across.count * down.count + region];
    match.correlations[shift] =
        partial(observed, own) /
        sqrt((larger(partial(observed, observed), 0.0F) + xray_floor) * (variance + drr_floor));
    if (dx != 0 || dy != 0) return;
    match.shown = larger(0.0F, 2 * total / static_cast<float>(across.size * down.size) - 1) * variance /
                  (variance + ComparePatches<kMotionParameters>::kVisibleVariance * drr_floor);
  }
};

}  // namespace drrkit::kernels
