#include "apps/drrkit/input_files.hpp"

#include "apps/drrkit/terminal.hpp"
#include "drrkit/io/field_file.hpp"
#include "drrkit/renderer/deformation.hpp"

namespace drrkit::app {

void print_notes(const std::filesystem::path& path, std::span<const Note> notes, bool all) {
  for (const Note& note : notes) {
    const bool warning = note.level == Note::Level::warning;
    if (!warning && !all) continue;
    print_line(warning ? "warning: " : "", path.string(), ": ", note.text);
  }
}

Volume load_volume(const std::filesystem::path& path, const VolumeOptions& options) {
  const LoadedVolume loaded = read_volume(path, options);
  print_notes(path, loaded.notes);
  return loaded.volume;
}

std::vector<Landmark> load_landmarks(const std::filesystem::path& path) {
  const LoadedLandmarks loaded = import_landmarks(path);
  print_notes(path, loaded.notes);
  return loaded.landmarks;
}

DisplacementField load_field(const std::filesystem::path& path) {
  auto [field, notes] = read_field(path);
  if (least_jacobian(field) <= 0)
    notes.push_back({Note::Level::warning,
                     "it folds, so some tissue shows twice, and a landmark there has no single place"});
  print_notes(path, notes);
  return field;
}

Camera load_camera(const std::filesystem::path& path, const Grid& volume, CameraOptions options) {
  options.volume = volume;
  const LoadedCamera loaded = import_camera(path, options);
  print_notes(path, loaded.notes);
  return loaded.camera;
}

}  // namespace drrkit::app
