// The keys of each part of a job file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "io/common/volume_settings.hpp"
#include "jobs/common/beam.hpp"
#include "renderer/physics/settings.hpp"

namespace drrkit::jobs {

struct Section {
  std::string_view name;
  std::vector<std::string> keys;
};

template <typename Settings>
std::vector<std::string> with_settings(std::vector<std::string> keys, const Settings& settings,
                                       bool only_varying = false) {
  for_each_setting(settings, [&](const auto& setting) {
    if (setting.rules.varies || !only_varying) keys.emplace_back(setting.name);
  });
  return keys;
}

inline const std::vector<Section>& schema() {
  static const std::vector<Section> sections = {
      {"", {"version",    "volumes",  "views",      "seed",       "quality",     "detector", "camera",
            "orbit",      "poses",    "physics",    "materials",  "tools",       "targets",  "order",
            "output",     "preset",   "display",    "densities",  "extend_ends", "contrast", "patient",
            "companions", "sequence", "noise_seed", "grown_from", "memory"}},
      {"volumes", with_settings({"ct", "labels", "label_names", "landmarks", "poses"}, kVolumeSettings)},
      {"detector",
       with_settings({"width", "height", "pixel", "pixel_width", "pixel_height", "sdd", "cx", "cy"},
                     kDetectorSettings)},
      {"camera", {"view", "primary", "secondary", "roll", "sod", "aim", "shift", "coverage", "cut"}},
      {"orbit", {"primary", "secondary"}},
      {"physics", with_settings({}, std::tuple_cat(kBeamSettings, kPhysicsSettings))},
      {"display", with_settings({}, kDisplaySettings)},
      {"tools",
       {"name", "mesh", "mesh_unit", "material", "length", "diameter", "displaces", "fixed", "probability",
        "aim", "shift", "primary", "secondary", "roll", "count", "bend", "inside", "along"}},
      {"targets",
       {"structures", "masks", "lengths", "shares", "landmarks", "cut", "scatter", "each", "visible",
        "in_field", "boxes", "label_image"}},
      {"order", {"mix", "run"}},
      {"output", {"format", "images", "png_range", "samples_per_tar"}},
      {"aim or shift", {"x", "y", "z"}},
      {"patient", {"warp", "warp_scale", "stretch", "breathing", "lungs", "keep_mass", "bones", "spacing"}},
      {"patient.bones", {"structures", "joint", "rotation", "translation"}},
      {"sequence", {"frames", "primary", "secondary", "shift", "advance", "breath"}},
      {"a companion",
       with_settings(
           {"primary", "secondary", "kvp", "energy", "photons", "bone", "noise", "tools", "scatter"},
           std::tuple_cat(kPhysicsSettings, kDetectorSettings, kDisplaySettings), true)},
      {"targets.visible", {"least_mm", "not_behind", "most_mm"}},
      {"a normal distribution", {"mean", "sd", "within"}},
      {"a choice", {"choice", "weights"}}};
  return sections;
}

}  // namespace drrkit::jobs
