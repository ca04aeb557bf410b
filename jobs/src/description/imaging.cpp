#include "jobs/src/description/read_settings.hpp"
#include "jobs/src/description/sections.hpp"
#include "renderer/physics/settings.hpp"

namespace drrkit::jobs {
namespace {

constexpr double kFinestPixelMm = 1e-4, kCoarsestPixelMm = 1e3;

void read_panel(const YamlNode& detector, const std::optional<Preset>& preset, PanelRanges& panel) {
  const auto side = [&](const char* key, int otherwise) {
    return detector[key] ? static_cast<int>(detector[key].whole(1, Camera::kMaxSide)) : otherwise;
  };
  panel.width = side("width", side("height", panel.width));
  panel.height = side("height", panel.width);
  detector.with_line([&] { Camera::check_detector(panel.width, panel.height, 1); });
  if (preset) {
    panel.pixel =
        Range::of(preset->panel.width * preset->panel.pixel_width / std::max(panel.width, panel.height));
    panel.sdd = Range::of(preset->panel.sdd);
  }
  if (const YamlNode sdd = detector["sdd"]) panel.sdd = sdd.range(1, kMaxDistance);
  if (const YamlNode pixel = detector["pixel"]) panel.pixel = pixel.range(kFinestPixelMm, kCoarsestPixelMm);
  if (const YamlNode cx = detector["cx"]) panel.cx = cx.range(-kMaxDistance, kMaxDistance);
  if (const YamlNode cy = detector["cy"]) panel.cy = cy.range(-kMaxDistance, kMaxDistance);
  if (!detector["pixel_width"] && !detector["pixel_height"]) return;
  if (detector["pixel"]) detector["pixel"].fail(" cannot stand beside pixel_width or pixel_height");
  for (const char* key : {"pixel_width", "pixel_height"}) {
    if (!detector[key]) detector[key].fail(" is missing");
  }
  panel.pixel = detector["pixel_width"].range(kFinestPixelMm, kCoarsestPixelMm);
  panel.pixel_height = detector["pixel_height"].range(kFinestPixelMm, kCoarsestPixelMm);
}

void add_drawn(const DrawnSetting& setting, Description& job) {
  if (std::ranges::any_of(setting.ranges, &Range::varies)) job.drawn_settings.push_back(setting);
}

/// After read_settings, which has checked the values.
template <typename Settings>
void read_drawn(const YamlNode& root, const char* section, const Settings& settings, Description& job) {
  for_each_setting(settings, [&](const auto& setting) {
    const YamlNode node = root[section][setting.name];
    if (node && setting.rules.varies) add_drawn({section, setting.name, ranges_of(node, setting)}, job);
  });
}

/// A style alone, or its keys.
void read_display(const YamlNode& root, Description& job) {
  const YamlNode node = root["display"];
  if (!node) return;
  Display display = job.physics.display.value_or(Display{});
  if (node.is_map()) {
    read_settings(node.checked("display"), kDisplaySettings, display);
  } else {
    display.style = node.parsed(parse_display_style);
  }
  job.physics.display = display;
  node.with_line([&] { check_physics(job.physics); });
}

void read_densities(const YamlNode& node, Description& job) {
  DrawnSetting drawn{"", "densities", {}};
  for (const auto& [pattern, factor] : node.entries()) {
    drawn.ranges.push_back(factor.range(kDensityRules.least, kDensityRules.most));
    job.densities.emplace_back(pattern, drawn.ranges.back().high);
    job.contents.add(pattern);
  }
  add_drawn(drawn, job);
}

/// Each of its materials has a range of g/cm³.
void read_additions(const std::string& pattern, const YamlNode& node, Description& job) {
  if (!node.is_map()) node.fail(" must give materials with their g/cm3, as in {iodine: [0, 0.02]}");
  for (const auto& entry : node.entries()) {
    const Material material = entry.second.with_line([&] { return Material::parse(entry.first + "@1"); });
    job.additions.push_back(
        {pattern, entry.first, material, entry.second.range(kDensityRules.least, kDensityRules.most)});
    job.contents.add(entry.first);
  }
}

/// A drawn material is air, with additions.
void read_material(const std::string& pattern, const YamlNode& node, Description& job) {
  const auto parse = [](const YamlNode& each) {
    const std::string text = each.text();
    return each.with_line([&] { return Material::parse(text); });
  };
  job.materials.emplace_back(pattern, node.is_map() ? Material::parse("air") : parse(node));
  job.contents.add(pattern);
  if (!node.is_map()) return;
  if (!node["choice"]) return read_additions(pattern, node, job);
  const auto [nodes, numbers] = node.options();
  for (int n = 0; n < std::ssize(nodes); ++n)
    job.additions.push_back({pattern, nodes[n].text(), parse(nodes[n]), numbers, n});
}

}  // namespace

void read_imaging(const YamlNode& root, Description& job) {
  const YamlNode detector = root["detector"].checked("detector"),
                 physics = root["physics"].checked("physics");
  job.physics = job.defaults.physics;
  read_panel(detector, job.preset, job.panel);
  read_settings(detector, kDetectorSettings, job.physics.detector);
  detector.with_line([&] { check_physics(job.physics); });
  job.beam = read_beams(root, physics, job);
  read_settings(physics, kPhysicsSettings, job.physics, job.defaults.implied);
  if (job.physics.photons) job.photons = physics["photons"].range(kFewestPhotons, kMostPhotons);
  if (const Range chance = physics["scatter"].chance(); chance.varies()) job.has_scatter = chance;
  (physics ? physics : detector).with_line([&] {
    check_photons(job.physics);
    check_physics(job.physics);
  });
  read_display(root, job);
  read_drawn(root, "physics", kPhysicsSettings, job);
  read_drawn(root, "detector", kDetectorSettings, job);
  read_drawn(root, "display", kDisplaySettings, job);
  read_densities(root["densities"], job);
  job.extend_ends =
      root["extend_ends"] ? root["extend_ends"].number(0, kFarthestExtension) : job.defaults.extend_ends;

  for (const auto& [pattern, material] : root["materials"].entries()) read_material(pattern, material, job);
  for (const auto& [pattern, agents] : root["contrast"].entries()) {
    read_additions(pattern, agents, job);
    job.contents.add(pattern);
  }
}

}  // namespace drrkit::jobs
