#pragma once

#include <filesystem>

#include "drrkit/api.hpp"
#include "drrkit/geometry/camera.hpp"

namespace drrkit {

/// Reads drrkit's own camera file. Throws FileError, naming the key at fault.
DRRKIT_API Camera read_camera(const std::filesystem::path& path);

/// Writes a camera file atomically. It reads back bit for bit.
DRRKIT_API void write_camera(const std::filesystem::path& path, const Camera& camera);

}  // namespace drrkit
