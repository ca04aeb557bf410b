#pragma once

#include "renderer/kernels/live.hpp"
#include "renderer/kernels/pullback.hpp"

namespace drrkit::cpu {

/// The transpose of ProjectLive, into dense `voxels`. Each thread takes whole planes, and adds the rays to
/// them in order, so the result does not depend on the number of threads.
template <typename T>
void scatter_rays(const kernels::ViewBatch<T>& batch, const kernels::ImageGradient<T>& gradient,
                  const kernels::Voxels<T>& voxels);

}  // namespace drrkit::cpu
