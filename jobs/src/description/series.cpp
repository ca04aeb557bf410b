// Several images of one scene.
#include "jobs/src/description/read_settings.hpp"
#include "jobs/src/description/sections.hpp"

namespace drrkit::jobs {
namespace {

constexpr std::size_t kMostCompanions = 15;
constexpr int kMostFrames = 1000;

/// A sample's bits must not depend on the others in its batch. So what any image sets, every image does.
template <typename Owner, typename Value>
void set_in_all(const YamlNode& node, const char* section, const Setting<Owner, Value>& setting,
                const Owner& owner, Description& job) {
  if (std::ranges::count(job.drawn_settings, setting.name, &DrawnSetting::name) > 0) return;
  DrawnSetting common{section, setting.name, {}};
  const Value& value = owner.*setting.member;
  if constexpr (requires { value.has_value(); }) {
    if (!value) node.fail(" must stand under ", section, " too");
    common.ranges = {Range::of(value.value_or(0))};
  } else if constexpr (requires { value.begin(); }) {
    for (const double number : value) common.ranges.push_back(Range::of(number));
  } else {
    common.ranges = {Range::of(static_cast<double>(value))};
  }
  job.drawn_settings.push_back(common);
}

Companion read_companion(const std::string& name, const YamlNode& node, const YamlNode& root,
                         Description& job) {
  node.checked("a companion");
  const auto keeps = [&](const char* key) { return !node[key] || node[key].flag(); };
  Companion companion{.name = name,
                      .primary = node["primary"].range_or({}, -kMaxAngle, kMaxAngle),
                      .secondary = node["secondary"].range_or({}, -kMaxAngle, kMaxAngle),
                      .has_bone = keeps("bone"),
                      .has_noise = keeps("noise"),
                      .has_tools = keeps("tools")};
  Physics& physics = job.physics;
  if (node["kvp"] || node["energy"]) companion.beam = read_beams(root, node, job);
  if (const YamlNode photons = node["photons"]) {
    if (!job.photons) photons.fail(" must stand under physics too");
    companion.photons = photons.range(kFewestPhotons, kMostPhotons);
  }
  if (!companion.has_noise && physics.signal == Signal::counts)
    node["noise"].fail(" cannot be turned off for counts");
  if (!companion.has_bone || node["bone_contrast"]) physics.bone_contrast = physics.bone_contrast.value_or(1);

  const auto read = [&](const char* section, const auto& settings, const auto& owner) {
    for_each_setting(settings, [&](const auto& setting) {
      const std::string_view key = setting.name;
      const YamlNode own = node[key];
      const bool is_implied = (key == "bone_contrast" && !companion.has_bone) ||
                              (key == "grid_factor" && !keeps("scatter") && physics.scatter) ||
                              (key == "exposure" && !companion.has_noise && physics.exposure);
      if (!setting.rules.varies || !(own || is_implied)) return;
      if (section == std::string_view("display") && !physics.display) own.fail(" needs a display");
      if (!setting.rules.needs[0].empty() && !physics.scatter) own.fail(" needs physics.scatter");
      if (key == "electronic_noise" && !physics.photons && !physics.exposure) own.fail(" needs photons");
      set_in_all(own, section, setting, owner, job);
      if (!own) return;
      auto checked = owner;
      read_value(own, setting.rules, checked.*setting.member);
      companion.settings.push_back({section, setting.name, ranges_of(own, setting)});
      if (key == "blur")
        physics.detector.blur = std::max(physics.detector.blur, companion.settings.back().ranges[0].high);
    });
  };
  read("physics", kPhysicsSettings, physics);
  read("detector", kDetectorSettings, physics.detector);
  read("display", kDisplaySettings, physics.display.value_or(Display{}));
  if (physics.scatter && !keeps("scatter"))
    companion.settings.push_back({"physics", "grid_factor", {Range::of(0)}});
  if (node["scatter"].flag() && !physics.scatter) node["scatter"].fail(" must stand under physics too");
  job.contents.add(name).add("\n");
  return companion;
}

void read_sequence(const YamlNode& node, Description& job) {
  if (!node.checked("sequence")) return;
  SequenceRanges& sequence = job.sequence;
  sequence.frames = static_cast<int>(node["frames"].whole(1, kMostFrames));
  sequence.primary = node["primary"].range_or({}, -360, 360);
  sequence.secondary = node["secondary"].range_or({}, -360, 360);
  sequence.shift = node["shift"].box();
  sequence.advance = node["advance"].range_or({}, 0, 100);
  if (node["advance"] && job.tools.empty()) node["advance"].fail(" needs tools");
  if (const YamlNode breath = node["breath"]) {
    if (!job.patient || job.patient->lungs.empty()) breath.fail(" needs patient.breathing");
    sequence.breath = breath.range(2, 1e6);
  }
}

}  // namespace

void read_series(const YamlNode& root, Description& job) {
  const auto companions = root["companions"].entries();
  if (companions.size() > kMostCompanions) root["companions"].fail(" are more than ", kMostCompanions);
  for (const auto& [name, node] : companions) job.companions.push_back(read_companion(name, node, root, job));
  if (job.physics.detector.blur == 0) {
    std::erase_if(job.drawn_settings, [](const DrawnSetting& each) { return each.name == "blur"; });
    for (Companion& companion : job.companions)
      std::erase_if(companion.settings, [](const DrawnSetting& each) { return each.name == "blur"; });
  }
  read_sequence(root["sequence"], job);
}

}  // namespace drrkit::jobs
