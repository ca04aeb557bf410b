// Each load_ function reads a file, and prints its warnings.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "drrkit/geometry/displacement_field.hpp"
#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "drrkit/io/volume_file.hpp"

namespace drrkit::app {

/// Prints the warnings among a file's notes to standard error; with `all`, the other notes too.
void print_notes(const std::filesystem::path& path, std::span<const Note> notes, bool all = false);

Volume load_volume(const std::filesystem::path& path, const VolumeOptions& options);
std::vector<Landmark> load_landmarks(const std::filesystem::path& path);
DisplacementField load_field(const std::filesystem::path& path);
/// In any format, or from a DICOM X-ray, for the CT on `volume`.
Camera load_camera(const std::filesystem::path& path, const Grid& volume, CameraOptions options);

}  // namespace drrkit::app
