#pragma once

#include "drrkit/geometry/grid.hpp"
#include "drrkit/renderer/views.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/projector/live.cuh"
#include "renderer/rays/pinhole_backward.cuh"

namespace drrkit {

/// backward_geometry for a live or a prepared volume. `grid` places it where the views do not.
void backward_cameras(const Views& views, const Grid* grid, const Array& ray_derivatives,
                      const Array& image_gradient, const GeometryGradients& gradients, const Array& scratch,
                      Stream stream);

/// Fills the dense `volumes` with the transpose of the live projection, by planes or by cells.
template <typename T>
void backproject(const Queue& queue, const kernels::PinholeRays<T>& rays,
                 const kernels::ImageGradient<T>& gradient, const kernels::VolumeBatch<T>& volumes,
                 bool by_cells);

}  // namespace drrkit
