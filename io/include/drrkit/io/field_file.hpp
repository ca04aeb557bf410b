#pragma once

#include <filesystem>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/displacement_field.hpp"
#include "drrkit/io/note.hpp"

namespace drrkit {

struct LoadedField {
  DisplacementField field;
  std::vector<Note> notes;
};

/// Reads a displacement field of ITK, ANTs or 3D Slicer: NIfTI, NRRD or MetaImage. Throws FileError, also for
/// a file that does not say in which frame its vectors are.
DRRKIT_API LoadedField read_field(const std::filesystem::path& path);

/// Writes .nii or .nii.gz as ITK and ANTs do, atomically.
DRRKIT_API void write_field(const std::filesystem::path& path, const DisplacementField& field);

}  // namespace drrkit
