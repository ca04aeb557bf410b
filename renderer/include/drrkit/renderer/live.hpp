// Volumes that change: read from the caller's memory at every call, with the exact model.
//
// On a GPU these calls only enqueue on `stream`: once their kernel is loaded they neither allocate, copy
// nor wait, so a CUDA graph can capture them. Their results are the same, bit for bit, from run to run.
#pragma once

#include "drrkit/api.hpp"
#include "drrkit/renderer/views.hpp"

namespace drrkit {

/// Line integrals of `mu`, which is [k, j, i], per mm, and placed by `views.world_from_index`.
DRRKIT_API void project(const Array& mu, const Views& views, const Outputs& outputs, Stream stream = nullptr);

/// Takes a loss's gradient by the images, [B, 1, H, W], back to the matrices.
DRRKIT_API void backward_geometry(const Views& views, const Array& ray_derivatives,
                                  const Array& image_gradient, const GeometryGradients& gradients,
                                  const Array& scratch, Stream stream = nullptr);

/// The transpose of `project`: overwrites `mu_gradient`, [k, j, i].
DRRKIT_API void backward_volume(const Views& views, const Array& image_gradient, const Array& mu_gradient,
                                const Array& scratch, Stream stream = nullptr);

}  // namespace drrkit
