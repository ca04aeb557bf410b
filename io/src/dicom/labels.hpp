// Labels from DICOM: a segmentation's frames, or a structure set's contours.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "drrkit/io/label_file.hpp"
#include "io/src/dicom/file.hpp"
#include "io/src/notes.hpp"

namespace drrkit::io {

/// Reads a SEG onto its own grid, or an RTSTRUCT onto `volume`. Adds to `outside` the structures that mostly
/// miss the grid that they are read onto.
LoadedLabels read_dicom_labels(const fs::path& path, const std::optional<Grid>& volume,
                               std::vector<std::string>& outside);

/// The one SEG or RTSTRUCT in a folder, if it has any. Refuses several.
std::optional<fs::path> find_dicom_labels(const fs::path& folder);

LoadedLabels read_segmentation(const DicomFile& file, const std::optional<Grid>& volume);
LoadedLabels read_structure_set(const DicomFile& file, const std::optional<Grid>& volume,
                                std::vector<std::string>& outside);

}  // namespace drrkit::io
