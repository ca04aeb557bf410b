#include "jobs/src/sampling/ct_files.hpp"

#include "drrkit/geometry/patient.hpp"
#include "drrkit/io/label_file.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "io/common/refusal.hpp"

namespace drrkit::jobs {
namespace {

/// The readers' messages name the program's flags.
LoadedVolume read_ct(const VolumeEntry& entry) {
  if (entry.own_ct) {
    const Volume ct = entry.options.remove_table ? remove_table(*entry.own_ct) : *entry.own_ct;
    return {entry.options.smooth_slices ? smooth_slices(ct) : ct, {}};
  }
  try {
    return read_volume(entry.ct, entry.options);
  } catch (const FileError& error) {
    if (std::string_view(error.what()).find(" --") == std::string_view::npos) throw;
    throw FileError(message(error.what(), ". In a job, that is a key beside ct, without the leading dashes"));
  }
}

}  // namespace

CtFiles::CtFiles(const VolumeEntry& entry) : volume(keeping_warnings(entry.ct, read_ct(entry)).volume) {
  if (entry.own_labels)
    labels_ = entry.own_labels->resampled(volume.grid());
  else if (!entry.labels.empty())
    labels_ =
        keeping_warnings(entry.labels, read_labels(entry.labels, {entry.label_names, volume.grid()})).labels;
  if (entry.landmarks.empty()) return;
  const LoadedLandmarks loaded = keeping_warnings(entry.landmarks, import_landmarks(entry.landmarks));
  for (const auto& [name, position] : loaded.landmarks) landmarks_.emplace(name, position);
}

void CtFiles::collect(const std::string& pattern, const std::string& name,
                      std::vector<Structure>& structures) const {
  for (const Structure* structure : labels_.value().select(pattern))
    structures.push_back({structure->id, name, structure->runs});
}

std::optional<Point3D> CtFiles::place(const std::string& name, bool only_landmark) const {
  if (const auto found = landmarks_.find(name); found != landmarks_.end()) return found->second;
  if (only_landmark) return std::nullopt;
  if (!labels_) io::refuse("it has no landmark or structure '", io::printable(name), "'");
  return labels_->centroid(name);
}

}  // namespace drrkit::jobs
