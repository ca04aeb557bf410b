// Displacement fields in rendering. Rays are bent, and no deformed volume is stored.
#pragma once

#include <cstddef>
#include <optional>

#include "drrkit/api.hpp"
#include "drrkit/geometry/displacement_field.hpp"
#include "drrkit/geometry/labels.hpp"
#include "drrkit/renderer/array.hpp"

namespace drrkit {

/// DisplacementFields as arrays of the views' device and type. They deform a volume where its own grid has
/// it, before any motion. A field that is not finite is a fault of its view, as a matrix is.
struct Deformation {
  Array displacement;      ///< dense [3, k, j, i] or [B, 3, k, j, i]
  Array world_from_field;  ///< [4, 4] or [B, 4, 4]: it takes a node's (i, j, k, 1) to the world
};

/// The size of the scratch that deformed views need: a dense array of any type, aligned to 8 bytes. For a
/// gradient of the displacement, give the number of its values.
DRRKIT_API std::size_t deformation_scratch_bytes(int views, std::size_t gradient_values = 0);

/// The deformed patient, on the same grid. Values are interpolated linearly, and labels take the nearest.
DRRKIT_API Volume deform(const Volume& volume, const DisplacementField& field);
DRRKIT_API Labels deform(const Labels& labels, const DisplacementField& field);
/// Where a point of the CT goes, by the field's inverse. None if the field brings it nowhere.
DRRKIT_API std::optional<Point3D> deform(const Point3D& point, const DisplacementField& field);

/// The least determinant of the Jacobian of `x + u(x)`, over the cells' centres. The field folds unless it is
/// positive.
DRRKIT_API double least_jacobian(const DisplacementField& field);

}  // namespace drrkit
