#include "drrkit/renderer/deformation_model.hpp"
#include "jobs/src/description/sections.hpp"

namespace drrkit::jobs {
namespace {

BoneRanges read_bone(const YamlNode& node, const Description& job) {
  const YamlNode structures = node.checked("patient.bones")["structures"], joint = node["joint"];
  if (structures.items().empty()) structures.fail(" is missing");
  require_labels(structures, job);
  BoneRanges bone{structures.texts(), "", std::nullopt, node["rotation"].box(-180, 180),
                  node["translation"].box(-1000, 1000)};
  if (joint.is_map()) {
    joint.checked("aim or shift");
    const auto along = [&](const char* axis) { return joint[axis].number(-kMaxDistance, kMaxDistance); };
    bone.joint = {along("x"), along("y"), along("z")};
  } else if (joint) {
    bone.joint_name = joint.text();
  }
  return bone;
}

}  // namespace

void read_patient(const YamlNode& node, Description& job) {
  if (!node.checked("patient")) return;
  PatientRanges& patient = job.patient.emplace();
  patient.warp = node["warp"].range_or({}, 0, 1000);
  patient.warp_scale = node["warp_scale"].range_or(Range::of(Posture{}.warp_scale), 1e-3, 1e4);
  if (3 * patient.warp.high > patient.warp_scale.low)
    node["warp"].fail(" reaches ", patient.warp.high,
                      " mm, and would fold; it must stay within a third of warp_scale, ",
                      patient.warp_scale.low);
  patient.stretch = node["stretch"].box(0.5, 2, 1);
  patient.breathing = node["breathing"].range_or({}, -1000, 1000);
  patient.keeps_mass = node["keep_mass"].flag();
  if (node["breathing"] || patient.keeps_mass) {
    require_labels(node[node["breathing"] ? "breathing" : "keep_mass"], job);
    patient.lungs = node["lungs"] ? node["lungs"].texts() : std::vector<std::string>{"lung*"};
  } else if (node["lungs"]) {
    node["lungs"].fail(" needs breathing or keep_mass");
  }
  for (const YamlNode& bone : node["bones"].items()) patient.bones.push_back(read_bone(bone, job));
  if (patient.bones.size() > DeformationModel::kMaxBones)
    node["bones"].fail(" are more than ", DeformationModel::kMaxBones);
  if (const YamlNode spacing = node["spacing"])
    patient.spacing = spacing.number(1e-3, patient.warp_scale.low / 3);
}

}  // namespace drrkit::jobs
