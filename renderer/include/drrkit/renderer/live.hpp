// Volumes that change: read from the caller's memory at every call.
//
// On a GPU these calls only enqueue on `stream`: once their kernel is loaded they neither allocate, copy
// nor wait, so a CUDA graph can capture them. Their results are the same, bit for bit, from run to run.
#pragma once

#include "drrkit/api.hpp"
#include "drrkit/renderer/quality.hpp"
#include "drrkit/renderer/views.hpp"

namespace drrkit {

/// Line integrals of `mu`, per mm, which is placed by `views.world_from_index`. Its shape is [k, j, i],
/// [C, k, j, i], or [N, C, k, j, i], of which each volume has B / N views that follow one another. Beside
/// float32 views it may be float16 or bfloat16.
///
/// Without a quality, a ray takes one sample from each voxel plane, which on a sharp volume may be several
/// percent off. With any, it integrates each cell exactly: a volume that changes cannot be calibrated for
/// less.
///
/// With a `scratch` of project_scratch_bytes, many views from the side are twice as fast, with the same bits.
DRRKIT_API void project(const Array& mu, const Views& views, const Outputs& outputs, Stream stream = nullptr,
                        std::optional<Quality> quality = std::nullopt,
                        const std::optional<Array>& scratch = std::nullopt);
/// As many bytes as `mu` has, or 0 where a call would gain nothing from a scratch.
DRRKIT_API std::size_t project_scratch_bytes(const Array& mu, const Views& views,
                                             std::optional<Quality> quality = std::nullopt);

/// Takes a loss's gradient by the images, [B, C, H, W], back to the matrices.
DRRKIT_API void backward_geometry(const Views& views, const Array& ray_derivatives,
                                  const Array& image_gradient, const GeometryGradients& gradients,
                                  const Array& scratch, Stream stream = nullptr);

/// The back projection: the transpose of `project` at that quality. It overwrites `mu_gradient`, which is
/// dense.
DRRKIT_API void backward_volume(const Views& views, const Array& image_gradient, const Array& mu_gradient,
                                const Array& scratch, Stream stream = nullptr,
                                std::optional<Quality> quality = std::nullopt);

}  // namespace drrkit
