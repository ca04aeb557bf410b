#include "jobs/src/sampling/subject.hpp"

#include <algorithm>
#include <cmath>

#include "drrkit/io/label_file.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "io/common/refusal.hpp"

namespace drrkit::jobs {
namespace {

/// The readers' messages name the program's flags.
LoadedVolume read_ct(const VolumeEntry& entry) {
  try {
    return read_volume(entry.ct, entry.options);
  } catch (const FileError& error) {
    if (std::string_view(error.what()).find(" --") == std::string_view::npos) throw;
    throw FileError(message(error.what(), ". In a job, that is a key beside ct, without the leading dashes"));
  }
}

/// A CT's files, as they were read.
class Sources {
 public:
  explicit Sources(const VolumeEntry& entry) : volume(keeping_warnings(entry.ct, read_ct(entry)).volume) {
    if (!entry.labels.empty())
      labels_ = keeping_warnings(entry.labels, read_labels(entry.labels, {entry.label_names, volume.grid()}))
                    .labels;
    if (!entry.landmarks.empty()) landmarks_ = read_landmarks(entry.landmarks);
  }

  /// Copies of the structures that fit `pattern`, under another name.
  void collect(const std::string& pattern, const std::string& name,
               std::vector<Structure>& structures) const {
    for (const Structure* structure : labels_.value().select(pattern))
      structures.push_back({structure->id, name, structure->runs});
  }

  /// A landmark, or else a structure's centroid. The name has to be known, unless it is `only_landmark`.
  std::optional<Point3D> place(const std::string& name, bool only_landmark) const {
    const auto found = std::ranges::find(landmarks_, name, &Landmark::name);
    if (found != landmarks_.end()) return found->position;
    if (only_landmark) return std::nullopt;
    if (!labels_) io::refuse("it has no landmark or structure '", io::printable(name), "'");
    return labels_->centroid(name);
  }

  std::vector<Note> warnings;
  Volume volume;

 private:
  template <typename Loaded>
  Loaded keeping_warnings(const fs::path& path, Loaded loaded) {
    for (const Note& note : loaded.notes) {
      if (note.level == Note::Level::warning)
        warnings.push_back({note.level, path.string() + ": " + note.text});
    }
    return loaded;
  }

  std::optional<Labels> labels_;
  std::vector<Landmark> landmarks_;
};

Scene scene_of(const Description& job, const Sources& sources) {
  Scene scene{{{sources.volume}}};
  Body& body = scene.bodies[0];
  for (const ToolRanges& ranges : job.tools) scene.tools.push_back(ranges.tool);
  std::vector<Structure> structures;
  const Wanted& wanted = job.wanted;
  for (const Target& target :
       wanted.lengths || wanted.masks || wanted.shares ? job.targets : std::vector<Target>()) {
    scene.targets.push_back(target.name);
    for (const std::string& pattern : target.patterns) sources.collect(pattern, target.name, structures);
  }
  for (const auto& [pattern, material] : job.materials) {
    body.materials.emplace_back("material of " + pattern, material);
    sources.collect(pattern, body.materials.back().first, structures);
  }
  if (!structures.empty()) body.labels = Labels(sources.volume.grid(), std::move(structures));
  for (const LandmarkSource& source : job.landmarks) {
    if (source.tool >= 0) {
      scene.tools[source.tool].landmarks.push_back({source.name, {}});
    } else {
      body.landmarks.push_back(
          {source.name, sources.place(source.name, source.optional).value_or(Point3D{NAN, NAN, NAN})});
    }
  }
  return scene;
}

void find_places(const Aim& aim, const Sources& sources, std::map<std::string, Point3D>& places) {
  bool has_any = aim.names.empty();
  for (const std::string& name : aim.names) {
    const std::optional<Point3D> place = sources.place(name, false);
    if (place) places[name] = *place;
    has_any |= place.has_value();
  }
  if (!has_any) io::refuse("it has no voxel of ", io::list_names(aim.names), " to aim at");
}

/// Metres or centimetres in place of millimetres would give a whole data set of flat images.
std::optional<Note> doubt_of_unit(const PanelRanges& panel, const VolumeEntry& entry, const Grid& grid) {
  const Eigen::Array3d spacing = grid.spacing().eigen();
  const double extent = (spacing * Eigen::Array3i(grid.size().data()).cast<double>()).minCoeff();
  const double across = panel.pixel.high * std::max(panel.width, panel.height);
  if (across >= spacing.minCoeff() && panel.sdd.high >= extent / 2) return std::nullopt;
  return Note{Note::Level::warning,
              message(entry.ct.string(), ": a detector ", across, " mm across and ", panel.sdd.high,
                      " mm from the source sees very little of it; pixel and sdd are in millimetres")};
}

}  // namespace

Subject load_subject(const Description& job, int volume, Device device) {
  const VolumeEntry& entry = job.volumes[volume];
  Sources sources(entry);
  if (const auto doubt = doubt_of_unit(job.panel, entry, sources.volume.grid()))
    sources.warnings.push_back(*doubt);
  try {
    std::map<std::string, Point3D> places;
    find_places(job.camera.aim, sources, places);
    for (const ToolRanges& tool : job.tools) find_places(tool.aim, sources, places);
    return {Simulator(scene_of(job, sources), job.physics, device, job.quality), Anatomy(sources.volume),
            sources.volume.grid().centre(), std::move(places), sources.warnings};
  } catch (const InvalidArgument& error) {
    throw FileError(message("cannot use ", entry.ct.string(), ": ", error.what()));
  }
}

}  // namespace drrkit::jobs
