#pragma once

#include <filesystem>

#include "drrkit/api.hpp"
#include "drrkit/geometry/mesh.hpp"

namespace drrkit {

/// Reads STL, binary or text, or OBJ, in millimetres. It is LPS, unless the file says SPACE=RAS as 3D
/// Slicer's may. Throws FileError, also for a surface that is not closed.
DRRKIT_API Mesh read_mesh(const std::filesystem::path& path);

}  // namespace drrkit
