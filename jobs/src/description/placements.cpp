#include <algorithm>
#include <set>

#include "jobs/src/description/sections.hpp"

namespace drrkit::jobs {
namespace {

/// How far a view strays by default: in degrees about and along the patient, and in mm along each axis.
constexpr double kUsualTurn = 30, kUsualTilt = 15, kUsualCameraShift = 20;

/// From the first value to the last, in either direction.
std::optional<Range> read_sweep(const YamlNode& orbit, const YamlNode& camera, const char* key) {
  const YamlNode node = orbit[key];
  if (!node) return std::nullopt;
  const std::vector<YamlNode> ends = node.items();
  if (ends.size() != 2) node.fail(" must be [first, last]");
  if (camera[key]) camera[key].fail(" cannot stand beside orbit.", key);
  return Range{ends[0].number(-3600, 3600), ends[1].number(-3600, 3600)};
}

/// Refuses now a row that would stop the run when its turn comes.
void check_rows(const PoseTable& table, const Description& job) {
  const char* sod_name = table.has(PoseTable::sod) ? "sod" : "camera.sod";
  const char* sdd_name = table.has(PoseTable::sdd) ? "sdd" : "detector.sdd";
  for (std::int64_t row = 0; row < table.rows; ++row) {
    const double sod = table.value_or(PoseTable::sod, row, job.camera.sod.value_or(Range{}).high);
    const double sdd = table.value_or(PoseTable::sdd, row, job.panel.sdd.low);
    try {
      if (!table.has_matrices() && sod > sdd)
        io::refuse(sod_name, " reaches ", sod, " mm, beyond ", sdd_name, " at ", sdd);
      if (table.has(PoseTable::fx)) Camera(job.panel.width, job.panel.height, sdd, table.intrinsics(row), {});
    } catch (const InvalidArgument& error) {
      io::throw_unreadable(table.path, message("line ", table.lines[row], ": ", error.what()));
    }
  }
}

void check_tables(const YamlNode& camera, const Description& job) {
  std::set<const PoseTable*> checked;
  for (const VolumeEntry& volume : job.volumes) {
    if (checked.insert(volume.poses.get()).second) check_rows(*volume.poses, job);
  }
  if (!std::ranges::all_of(checked, &PoseTable::has_matrices)) return;
  for (const char* key : {"view", "primary", "secondary", "roll", "sod", "aim", "shift"}) {
    if (camera[key]) camera[key].fail(" has no meaning beside a table of matrices");
  }
}

}  // namespace

Angles read_angles(const YamlNode& node, const Angles& otherwise) {
  return {node["primary"].range_or(otherwise.primary, -kMaxAngle, kMaxAngle),
          node["secondary"].range_or(otherwise.secondary, -kMaxAngle, kMaxAngle),
          node["roll"].range_or(otherwise.roll, -kMaxAngle, kMaxAngle)};
}

Aim read_aim(const YamlNode& node, double reach) {
  Aim aim;
  const YamlNode at = node["aim"];
  if (at.is_map()) {
    aim.box = at.box();
    if (!at["x"] || !at["y"] || !at["z"]) at.fail(" needs all of x, y and z, in the CT's world");
  } else {
    for (const YamlNode& item : at.items()) {
      if (item.is_number()) at.fail(" takes names; give a point as {x: 0, y: 0, z: 0}");
      aim.names.push_back(item.text());
    }
  }
  if (node["shift"]) {
    aim.shift = node["shift"].box();
  } else if (!at) {
    aim.shift.fill({-reach, reach});
  }
  return aim;
}

void read_placements(const YamlNode& root, Description& job) {
  const YamlNode node = root["camera"].checked("camera"), orbit = root["orbit"].checked("orbit");
  CameraRanges& camera = job.camera;
  camera.orbit_primary = read_sweep(orbit, node, "primary");
  camera.orbit_secondary = read_sweep(orbit, node, "secondary");
  const auto tables =
      std::ranges::count_if(job.volumes, [](const VolumeEntry& volume) { return volume.poses != nullptr; });
  if (tables > 0 && camera.orbits()) orbit.fail(" cannot stand beside a table of poses");
  if (tables > 0 && tables < std::ssize(job.volumes))
    root["volumes"].fail(": some have poses, so all need them");

  const bool is_prescribed = job.is_prescribed();
  const bool has_angles = is_prescribed || node["primary"] || node["secondary"];
  const std::optional<Preset>& preset = job.preset;
  const double turn = preset ? preset->turn : kUsualTurn, tilt = preset ? preset->tilt : kUsualTilt;
  camera.views = {has_angles || preset ? View::pa : View::ap};
  if (node["view"]) {
    const auto [names, numbers] = node["view"].options();
    camera.view = numbers;
    camera.views.clear();
    for (const YamlNode& name : names) camera.views.push_back(name.parsed(parse_view));
  }
  camera.angles = read_angles(node, has_angles ? Angles{} : Angles{{-turn, turn}, {-tilt, tilt}, {}});
  if (preset) {
    const double sod = std::max(job.panel.sdd.low - preset->clearance, job.panel.sdd.low / 2);
    camera.sod = Range::of(sod);
  }
  camera.aim = read_aim(node, is_prescribed ? 0 : kUsualCameraShift);
  if (const YamlNode sod = node["sod"]) {
    camera.sod = sod.range(1, kMaxDistance);
    if (tables == 0 && camera.sod->high > job.panel.sdd.low)
      sod.fail(" reaches ", camera.sod->high, " mm, beyond detector.sdd");
  }
  if (const YamlNode coverage = node["coverage"]) camera.coverage = coverage.number(0, 1);
  if (const YamlNode cut = node["cut"]) {
    camera.cut = cut.number(0, 1);
    if (is_prescribed)
      cut.fail(" has no meaning beside a table of poses or an orbit, whose views are not drawn again");
  }
  if (tables > 0) check_tables(node, job);
}

}  // namespace drrkit::jobs
