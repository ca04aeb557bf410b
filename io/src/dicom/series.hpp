#pragma once

#include <vector>

#include "drrkit/io/volume_file.hpp"
#include "io/src/dicom/slice.hpp"
#include "io/src/notes.hpp"
#include "io/src/placement.hpp"

namespace drrkit::io {

/// Reads the series in a folder, or the one that a file belongs to. Nothing if a folder holds no DICOM.
std::optional<PlacedValues> read_dicom_volume(const fs::path& path, const VolumeOptions& options);

/// Puts each slice where its tags say, on a regular grid that may shear.
PlacedValues stack_slices(std::vector<Slice> slices, const VolumeOptions& options, Notes notes);

}  // namespace drrkit::io
