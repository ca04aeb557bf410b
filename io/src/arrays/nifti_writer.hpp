#pragma once

#include "drrkit/geometry/displacement_field.hpp"
#include "drrkit/geometry/volume.hpp"
#include "io/common/input.hpp"

namespace drrkit::io {

/// Fills the file `temporary`, and names `path` in an error.
void write_nifti(const fs::path& temporary, const fs::path& path, const Volume& volume);
void write_nifti(const fs::path& temporary, const fs::path& path, const DisplacementField& field);

}  // namespace drrkit::io
