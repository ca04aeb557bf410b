#pragma once

#include "drrkit/geometry/volume.hpp"
#include "io/common/input.hpp"

namespace drrkit::io {

/// Fills the file `temporary`, and names `path` in an error.
void write_nifti(const fs::path& temporary, const fs::path& path, const Volume& volume);

}  // namespace drrkit::io
