// The keys of each part of a job file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace drrkit::jobs {

struct Section {
  std::string_view name;
  std::vector<std::string> keys;
};

inline const std::vector<Section>& schema() {
  static const std::vector<Section> sections = {
      {"",
       {"version", "volumes", "views", "seed", "quality", "detector", "camera", "orbit", "poses", "physics",
        "materials", "tools", "targets", "order", "output"}},
      {"volumes",
       {"ct", "labels", "label_names", "landmarks", "poses", "series", "allow_gaps", "allow_duplicates",
        "spacing", "unit", "rescale", "replace_nan"}},
      {"detector",
       {"width", "height", "pixel", "pixel_width", "pixel_height", "sdd", "photon_counting", "csi",
        "electronic_noise", "blur", "collimation", "falloff", "supersampling"}},
      {"camera", {"view", "primary", "secondary", "roll", "sod", "aim", "shift", "coverage"}},
      {"orbit", {"primary", "secondary"}},
      {"physics",
       {"energy", "kvp", "filters", "anode_angle", "spectrum", "photons", "scatter", "grid_factor",
        "signal"}},
      {"tools",
       {"name", "mesh", "material", "length", "diameter", "displaces", "fixed", "probability", "aim", "shift",
        "primary", "secondary", "roll"}},
      {"targets", {"structures", "masks", "lengths", "shares", "landmarks"}},
      {"order", {"mix", "run"}},
      {"output", {"format", "images", "png_range", "samples_per_tar"}},
      {"aim or shift", {"x", "y", "z"}}};
  return sections;
}

}  // namespace drrkit::jobs
