#pragma once

#include <optional>

#include "drrkit/geometry/volume.hpp"

namespace drrkit::registration {

/// For a box that was cut from within a patient: what it has above the tissue at its faces. The faces would
/// cast edges that the patient's X-ray lacks. None for any other volume.
std::optional<Volume> without_cut_faces(const Volume& volume);

}  // namespace drrkit::registration
