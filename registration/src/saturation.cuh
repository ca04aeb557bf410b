// Metal as a detector shows it. Behind a few millimetres only scatter arrives, so an implant is a silhouette,
// and a linear DRR would fit inner edges that no X-ray has.
#pragma once

#include "registration/src/features.cuh"

namespace drrkit::kernels {

/// What is shown of a line integral through metal. It is linear at first, and rises to 1 / `opacity`.
DRRKIT_SHARED float shown_of_metal(float integral, float opacity) {
  return opacity > 0 ? -expm1(-opacity * integral) / opacity : integral;
}

struct BodyParts {
  bool has_tissue, has_metal;
};

/// For each (column, row, view): adds each body's metal to its image and Jacobian. Metal hides other metal.
struct SaturateMetal {
  DRRKIT_TASK();

  int width, height, bodies, views;
  float opacity;
  const BodyParts* parts;        ///< [body]
  const float* metal;            ///< [body, view, row, column]
  const float* metal_jacobians;  ///< [body, view, 6, row, column]
  float* images;                 ///< the tissue's, at first
  float* jacobians;              ///< may be null

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index pixels = static_cast<Index>(width) * height, pixel = row * width + column;
    float total = 0;
    for (int body = 0; body < bodies; ++body)
      total += parts[body].has_metal ? metal[(static_cast<Index>(body) * views + view) * pixels + pixel] : 0;
    const float shown = total > 0 ? shown_of_metal(total, opacity) : 0;
    const float share = total > 0 ? shown / total : 0, slope = 1 - opacity * shown;
    for (int body = 0; body < bodies; ++body) {
      const bool has_tissue = parts[body].has_tissue;
      if (!parts[body].has_metal || (has_tissue && total == 0)) continue;
      const Index image = static_cast<Index>(body) * views + view, at = image * pixels + pixel;
      images[at] = (has_tissue ? images[at] : 0) + share * metal[at];
      for (int p = 0; p < kMotionParameters && jacobians != nullptr; ++p) {
        const Index plane = (image * kMotionParameters + p) * pixels + pixel;
        jacobians[plane] = (has_tissue ? jacobians[plane] : 0) + slope * metal_jacobians[plane];
      }
    }
  }
};

}  // namespace drrkit::kernels
