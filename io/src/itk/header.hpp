// The only way into ITK's readers. Nothing here may include Eigen.
#pragma once

#include "io/src/arrays/stored_array.hpp"

namespace drrkit::io {

/// The size, type and affine of an NRRD or MetaImage file, as ITK reads them. The stream is ITK's too, which
/// holds the whole array and notices less damage than stream_block.
StoredArray open_with_itk(const fs::path& path, Format format);

}  // namespace drrkit::io
