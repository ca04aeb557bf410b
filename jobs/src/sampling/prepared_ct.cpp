#include "jobs/src/sampling/prepared_ct.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <cmath>
#include <iomanip>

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

/// A CT's files, as they were read.
class CtFiles {
 public:
  explicit CtFiles(const VolumeEntry& entry) : volume(keeping_warnings(entry.ct, read_ct(entry)).volume) {
    if (entry.own_labels)
      labels_ = entry.own_labels->resampled(volume.grid());
    else if (!entry.labels.empty())
      labels_ = keeping_warnings(entry.labels, read_labels(entry.labels, {entry.label_names, volume.grid()}))
                    .labels;
    if (entry.landmarks.empty()) return;
    const LoadedLandmarks loaded = keeping_warnings(entry.landmarks, import_landmarks(entry.landmarks));
    for (const auto& [name, position] : loaded.landmarks) landmarks_.emplace(name, position);
  }

  /// Copies of the structures that fit `pattern`, under another name.
  void collect(const std::string& pattern, const std::string& name,
               std::vector<Structure>& structures) const {
    for (const Structure* structure : labels_.value().select(pattern))
      structures.push_back({structure->id, name, structure->runs});
  }

  bool has(const std::string& pattern) const { return labels_ && labels_->has(pattern); }

  /// A landmark, or else a structure's centroid. The name has to be known, unless it is `only_landmark`.
  std::optional<Point3D> place(const std::string& name, bool only_landmark) const {
    if (const auto found = landmarks_.find(name); found != landmarks_.end()) return found->second;
    if (only_landmark) return std::nullopt;
    if (!labels_) io::refuse("it has no landmark or structure '", io::printable(name), "'");
    return labels_->centroid(name);
  }

  std::vector<Note> warnings;
  Volume volume;

 private:
  template <typename Loaded>
  Loaded keeping_warnings(const fs::path& path, Loaded loaded) {
    keep_warnings(path, loaded.notes, warnings);
    return loaded;
  }

  std::optional<Labels> labels_;
  std::map<std::string, Point3D> landmarks_;
};

/// The names under which a scene's labels hold what is no target.
constexpr const char* kLungs = "lungs that breathe";
std::string bone_name(std::size_t number) {
  return message("bone that moves ", number);
}
std::string about(const ToolRanges& tool) {
  return "about the tool " + tool.target;
}

Scene scene_of(const Description& job, const CtFiles& files) {
  Scene scene{{{files.volume}}};
  Body& body = scene.bodies[0];
  std::vector<Structure> structures;
  const auto collect = [&](const std::vector<std::string>& patterns, const std::string& name) {
    for (const std::string& pattern : patterns) files.collect(pattern, name, structures);
    return name;
  };
  std::vector<std::size_t> first_forms;
  for (const ToolRanges& ranges : job.tools) {
    first_forms.push_back(scene.tools.size());
    scene.tools.insert(scene.tools.end(), ranges.forms.begin(), ranges.forms.end());
    if (ranges.copy == 0) collect(ranges.along.empty() ? ranges.inside : ranges.along, about(ranges));
  }
  const Wanted& wanted = job.wanted;
  for (const Target& target :
       wanted.lengths || wanted.masks || wanted.shares ? job.targets : std::vector<Target>()) {
    scene.targets.push_back(target.name);
    if (target.may_be_absent && !files.has(target.name)) {
      structures.push_back({0, target.name, {}});
    } else {
      collect(target.patterns, target.name);
    }
    if (target.least_mm || !target.cover.empty()) {
      scene.mask_rules.push_back(
          {target.name, target.least_mm,
           target.cover.empty() ? "" : collect(target.cover, "cover of " + target.name),
           target.most_cover_mm});
    }
  }
  scene.masks_in_field = job.masks_in_field;
  for (const auto& [pattern, material] : job.materials) {
    body.materials.emplace_back("material of " + pattern, material);
    files.collect(pattern, body.materials.back().first, structures);
  }
  for (const auto& [pattern, factor] : job.densities) {
    body.densities.emplace_back("density of " + pattern, factor);
    files.collect(pattern, body.densities.back().first, structures);
  }
  for (const AdditionRange& addition : job.additions)
    body.additions.push_back(
        {collect({addition.pattern}, message("addition ", body.additions.size())), addition.material});
  if (job.patient) {
    collect(job.patient->lungs, kLungs);
    if (job.patient->keeps_mass) body.keep_mass = {kLungs};
    for (std::size_t n = 0; n < job.patient->bones.size(); ++n)
      collect(job.patient->bones[n].structures, bone_name(n));
  }
  body.extend_ends = job.extend_ends;
  if (!structures.empty()) body.labels = Labels(files.volume.grid(), std::move(structures));
  for (const LandmarkSource& source : job.landmarks) {
    if (source.tool >= 0) {
      scene.tools[first_forms[source.tool]].landmarks.push_back({source.name, {}});
    } else {
      body.landmarks.push_back(
          {source.name, files.place(source.name, source.optional).value_or(Point3D{NAN, NAN, NAN})});
    }
  }
  return scene;
}

/// The grid holds all that the ranges can reach. A warp seldom goes beyond twice its rms along one axis.
double field_margin(const Description& job, double radius) {
  if (!job.patient) return 0;
  const PatientRanges& patient = *job.patient;
  const double stretch = std::ranges::max(patient.stretch, {}, &Range::high).high;
  return std::min(4 * radius, 2 * patient.warp.high + std::max(0.0, stretch - 1) * radius +
                                  std::max(0.0, patient.breathing.high) +
                                  (patient.bones.empty() ? 0 : radius / 6));
}

std::optional<DeformationModel> model_of(const Description& job, const Body& body, const CtFiles& files,
                                         Device device) {
  if (!job.patient) return std::nullopt;
  const PatientRanges& patient = *job.patient;
  DeformationOptions options{.spacing = patient.spacing};
  if (!patient.lungs.empty()) options.lungs = {kLungs};
  for (const BoneRanges& bone : patient.bones) {
    options.bones.push_back({{bone_name(options.bones.size())},
                             bone.joint_name.empty() ? bone.joint : files.place(bone.joint_name, false)});
  }
  const double radius = body.volume.grid().radius();
  options.margin = field_margin(job, radius);
  if (!patient.spacing && patient.bones.empty() && patient.warp.high > 0)
    options.spacing = std::min(radius / 24, patient.warp_scale.low / 3.001);
  DeformationModel model(body, options, device);
  for (const double breathing : {patient.breathing.low, patient.breathing.high})
    model.deform({},
                 {.warp = patient.warp.high, .warp_scale = patient.warp_scale.low, .breathing = breathing});
  return model;
}

std::map<std::string, Interior> interiors_of(const Description& job, const Body& body) {
  std::map<std::string, Interior> interiors;
  for (const ToolRanges& tool : job.tools) {
    if (tool.copy > 0 || (tool.inside.empty() && tool.along.empty())) continue;
    std::vector<Structure> structures;
    for (const Structure* structure : body.labels.value().select(about(tool)))
      structures.push_back(*structure);
    interiors.emplace(tool.target, Interior(Labels(body.volume.grid(), structures), !tool.along.empty()));
  }
  return interiors;
}

void find_aim_points(const Aim& aim, const CtFiles& files, std::map<std::string, Point3D>& aim_points) {
  bool has_any = aim.names.empty();
  for (const std::string& name : aim.names) {
    const std::optional<Point3D> place = files.place(name, false);
    if (place) aim_points[name] = *place;
    has_any |= place.has_value();
  }
  if (!has_any) io::refuse("it has no voxel of ", io::list_names(aim.names), " to aim at");
}

/// Metres or centimetres in place of millimetres would give a whole data set of flat images.
std::optional<Note> unit_warning(const PanelRanges& panel, const VolumeEntry& entry, const Grid& grid) {
  const Eigen::Array3d spacing = grid.spacing().eigen();
  const double extent = (spacing * Eigen::Array3i(grid.size().data()).cast<double>()).minCoeff();
  const double across = panel.pixel.high * std::max(panel.width, panel.height);
  if (across >= spacing.minCoeff() && panel.sdd.high >= extent / 2) return std::nullopt;
  return Note{Note::Level::warning,
              one_line(entry.ct.string(), ": a detector ", across, " mm across and ", panel.sdd.high,
                       " mm from the source sees very little of it; pixel and sdd are in millimetres")};
}

/// Every nth voxel, so that the longest side has about kCoarseSide.
Volume subsampled(const Volume& volume) {
  constexpr double kCoarseSide = 80;
  const Eigen::Array3d spacing = volume.grid().spacing().eigen();
  const Eigen::Array3i fine(volume.grid().size().data());
  const Eigen::Array3d wanted = (spacing * fine.cast<double>()).maxCoeff() / kCoarseSide / spacing;
  const Eigen::Array3i step = wanted.round().max(1).min(fine.cast<double>()).cast<int>(), size = fine / step;
  Eigen::Matrix4d fine_from_coarse = Eigen::Matrix4d::Identity();
  fine_from_coarse.diagonal().head<3>() = step.cast<double>();
  fine_from_coarse.col(3).head<3>() = (step / 2).cast<double>();
  std::vector<float> voxels;
  voxels.reserve(size.prod());
  for (int k = 0; k < size[2]; ++k) {
    for (int j = 0; j < size[1]; ++j) {
      for (int i = 0; i < size[0]; ++i)
        voxels.push_back(
            volume.at(i * step[0] + step[0] / 2, j * step[1] + step[1] / 2, k * step[2] + step[2] / 2));
    }
  }
  return {Grid({size[0], size[1], size[2]}, volume.grid().world_from_index() * fine_from_coarse),
          std::move(voxels), volume.unit()};
}

class Crc32 {
 public:
  template <typename Values>
  Crc32& add(const Values& values) {
    const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
    if (!bytes.empty()) value_ = libdeflate_crc32(value_, bytes.data(), bytes.size());
    return *this;
  }
  /// In whole micrometres, since the last bits of a position depend on the processor.
  template <typename Matrix>
  Crc32& add_millimetres(const Matrix& mm) {
    for (const double value : mm.reshaped()) add(std::array{std::round(1000 * value) + 0.0});
    return *this;
  }
  std::string hex() const { return message(std::hex, std::setfill('0'), std::setw(8), value_); }

 private:
  std::uint32_t value_ = 0;
};

/// What the job takes from a CT's files.
struct CtInputs {
  Scene scene;
  std::map<std::string, Point3D> aim_points;

  CtInputs(const Description& job, const CtFiles& files) : scene(scene_of(job, files)) {
    find_aim_points(job.camera.aim, files, aim_points);
    for (const ToolRanges& tool : job.tools) find_aim_points(tool.aim, files, aim_points);
  }

  InputHashes hashes() const {
    const Body& body = scene.bodies[0];
    const Grid& grid = body.volume.grid();
    InputHashes all;
    all["ct"] =
        Crc32().add(body.volume.voxels()).add(grid.size()).add_millimetres(grid.world_from_index()).hex();
    if (body.labels) {
      Crc32 crc;
      for (const Structure& structure : body.labels->structures())
        crc.add(structure.name).add(structure.runs);
      all["labels"] = crc.hex();
    }
    if (!body.landmarks.empty() || !aim_points.empty()) {
      Crc32 crc;
      for (const Landmark& landmark : body.landmarks) crc.add_millimetres(landmark.position.eigen());
      for (const auto& [name, point] : aim_points) crc.add_millimetres(point.eigen());
      all["landmarks"] = crc.hex();
    }
    return all;
  }
};

/// Calls `use`, and turns its refusal into a FileError that names the CT.
template <typename Use>
auto naming_ct(const VolumeEntry& entry, const Use& use) {
  try {
    return use();
  } catch (const InvalidArgument& error) {
    throw FileError(one_line("cannot use ", entry.ct.string(), ": ", error.what()));
  }
}

}  // namespace

PreparedCt prepare_ct(const Description& job, int volume, Device device) {
  const VolumeEntry& entry = job.volumes[volume];
  CtFiles files(entry);
  if (const auto warning = unit_warning(job.panel, entry, files.volume.grid()))
    files.warnings.push_back(*warning);
  return naming_ct(entry, [&] {
    const CtInputs inputs(job, files);
    const Simulator simulator(inputs.scene, job.physics, device, job.quality, nullptr, job.memory);
    for (const std::string& warning : simulator.warnings())
      files.warnings.push_back({Note::Level::warning, one_line(entry.ct.string(), ": ", warning)});
    return PreparedCt{.simulator = simulator,
                      .occupancy = OccupancyGrid(files.volume),
                      .cut_ends = CutEnds(files.volume),
                      .coarse = subsampled(files.volume),
                      .hashes = inputs.hashes(),
                      .centre = files.volume.grid().centre(),
                      .aim_points = inputs.aim_points,
                      .warnings = files.warnings,
                      .grid = files.volume.grid(),
                      .model = model_of(job, inputs.scene.bodies[0], files, device),
                      .field_margin = field_margin(job, inputs.scene.bodies[0].volume.grid().radius()),
                      .interiors = interiors_of(job, inputs.scene.bodies[0])};
  });
}

InputHashes hash_inputs(const Description& job, int volume) {
  const VolumeEntry& entry = job.volumes[volume];
  return naming_ct(entry, [&] { return CtInputs(job, CtFiles(entry)).hashes(); });
}

}  // namespace drrkit::jobs
