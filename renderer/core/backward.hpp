#pragma once

#include "drrkit/geometry/grid.hpp"
#include "drrkit/renderer/views.hpp"

namespace drrkit {

/// backward_geometry for a live or a prepared volume. `grid` places it where the views do not.
void pull_back(const Views& views, const Grid* grid, const Array& ray_derivatives,
               const Array& image_gradient, const GeometryGradients& gradients, const Array& scratch,
               Stream stream);

}  // namespace drrkit
