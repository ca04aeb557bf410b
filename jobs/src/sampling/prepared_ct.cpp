#include "jobs/src/sampling/prepared_ct.hpp"

#include <algorithm>
#include <cmath>

#include "support/message.hpp"

namespace drrkit::jobs {
namespace {

/// The grid holds all that the ranges can reach. A warp seldom goes beyond twice its rms along one axis.
double field_margin(const Description& job, double radius) {
  if (!job.patient) return 0;
  const PatientRanges& patient = *job.patient;
  const double stretch = std::ranges::max(patient.stretch, {}, &Range::high).high;
  const double for_bones = patient.bones.empty() ? 0 : radius / 6;  // a turn of about 10 degrees at the rim
  return std::min(4 * radius, 2 * patient.warp.high + std::max(0.0, stretch - 1) * radius +
                                  std::max(0.0, patient.breathing.high) + for_bones);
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
  // The finest warp needs three nodes within its scale, whatever is rounded.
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

PreparedCt prepare_ct(const Description& job, int volume, Device device, bool with_hashes) {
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
                      .hashes = with_hashes ? std::optional(inputs.hashes()) : std::nullopt,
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
