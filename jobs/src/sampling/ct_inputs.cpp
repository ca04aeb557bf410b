#include "jobs/src/sampling/ct_inputs.hpp"

#include <libdeflate.h>

#include <cmath>
#include <iomanip>

#include "io/common/refusal.hpp"

namespace drrkit::jobs {
namespace {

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

void find_aim_points(const Aim& aim, const CtFiles& files, std::map<std::string, Point3D>& aim_points) {
  bool has_any = aim.names.empty();
  for (const std::string& name : aim.names) {
    const std::optional<Point3D> place = files.place(name, false);
    if (place) aim_points[name] = *place;
    has_any |= place.has_value();
  }
  if (!has_any) io::refuse("it has no voxel of ", io::list_names(aim.names), " to aim at");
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

}  // namespace

CtInputs::CtInputs(const Description& job, const CtFiles& files) : scene(scene_of(job, files)) {
  find_aim_points(job.camera.aim, files, aim_points);
  for (const ToolRanges& tool : job.tools) find_aim_points(tool.aim, files, aim_points);
}

InputHashes CtInputs::hashes() const {
  const Body& body = scene.bodies[0];
  const Grid& grid = body.volume.grid();
  InputHashes all;
  all["ct"] =
      Crc32().add(body.volume.voxels()).add(grid.size()).add_millimetres(grid.world_from_index()).hex();
  if (body.labels) {
    Crc32 crc;
    for (const Structure& structure : body.labels->structures()) crc.add(structure.name).add(structure.runs);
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

}  // namespace drrkit::jobs
