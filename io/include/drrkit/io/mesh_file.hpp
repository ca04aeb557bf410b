#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/mesh.hpp"
#include "drrkit/io/note.hpp"

namespace drrkit {

struct MeshOptions {
  /// The unit of the file's coordinates: um, mm, cm, m or inch. If it is empty they are mm, and a size that
  /// suggests otherwise gets a warning. Messages call it --mesh-unit.
  std::string unit;
};

struct LoadedMesh {
  Mesh mesh;
  std::vector<Note> notes;
};

/// Reads STL, OBJ, PLY, OFF, VTK, VTP, 3MF or GLB. It is LPS, unless the file says SPACE=RAS as 3D Slicer's
/// may. Throws FileError, also for a surface with large holes.
DRRKIT_API LoadedMesh import_mesh(const std::filesystem::path& path, const MeshOptions& options = {});

/// Whether a file's name ends as a mesh's does.
DRRKIT_API bool is_mesh_file(const std::filesystem::path& path);

/// import_mesh for a file in millimetres, without the notes.
DRRKIT_API Mesh read_mesh(const std::filesystem::path& path);

}  // namespace drrkit
