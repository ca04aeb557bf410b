#include "jobs/src/output/drawn_values.hpp"

#include "drrkit/io/camera_file.hpp"
#include "jobs/src/sampling/streams.hpp"

namespace drrkit::jobs {
namespace {

template <typename Triple>
Json as_list(const Triple& v) {
  return {v.x, v.y, v.z};
}

template <typename Triple>
Json as_lists(const std::vector<Triple>& all) {
  Json lists = Json::array();
  for (const Triple& each : all) lists.push_back(as_list(each));
  return lists;
}

Json describe_physics(const Description& job, const Sample& sample) {
  Json physics = Json::parse(job.shared_physics);
  const BeamValues& beam = job.beams[sample.shot.spectrum];
  if (beam.kvp) physics["kvp"] = *beam.kvp;
  if (beam.energy) physics["energy"] = *beam.energy;
  if (beam.anode_angle) physics["anode_angle"] = *beam.anode_angle;
  if (beam.filters) physics["filters"] = *beam.filters;
  if (!job.physics.absorbers.empty()) {
    const auto& [counts, csi] = job.physics.absorbers[sample.shot.spectrum];
    physics["detector"]["photon_counting"] = counts;
    if (csi) physics["detector"]["csi"] = *csi;
  }
  if (job.has_scatter) {
    physics["grid_factor"] = sample.shot.settings.at("grid_factor")[0];
    physics["scatter"] = physics["grid_factor"] > 0;
  }
  physics["photons"] = sample.shot.photons ? Json(*sample.shot.photons) : Json();
  physics["signal"] = to_string(job.physics.signal);
  for (const DrawnSetting& setting : job.drawn_settings) {
    const std::vector<double>& numbers = sample.shot.settings.at(setting.name);
    if (setting.name == "densities") {
      physics["densities"] = Json::object();
      for (std::size_t n = 0; n < job.densities.size(); ++n)
        physics["densities"][job.densities[n].first] = numbers[n];
    } else if (setting.name == "style") {
      physics["display"]["style"] = to_string(static_cast<DisplayStyle>(numbers[0]));
    } else if (setting.name == "invert" || setting.name == "falloff") {
      physics[setting.section][setting.name] = numbers[0] != 0;
    } else {
      (setting.section == "physics" ? physics : physics[setting.section])[setting.name] =
          numbers.size() == 1 ? Json(numbers[0]) : Json(numbers);
    }
  }
  return physics;
}

void describe_geometry(const Description& job, const Sample& sample, Json& line) {
  line["camera"] = Json::parse(format_camera(sample.shot.camera));
  if (const auto& arm = sample.arm) {
    line["arm"] = {{"primary", arm->primary},
                   {"secondary", arm->secondary},
                   {"roll", arm->roll},
                   {"sod", arm->sod},
                   {"isocentre", as_list(arm->isocentre)}};
  }
  if (sample.misses) line["misses"] = true;
  for (std::size_t t = 0; t < job.tools.size(); ++t) {
    Json& rows = line["world_from_tool"][job.tools[t].name];
    const std::optional<Pose>& pose = sample.world_from_tool[t];
    if (!pose) continue;
    const Eigen::Matrix4d m = pose->matrix();
    for (int row = 0; row < 4; ++row) rows.push_back({m(row, 0), m(row, 1), m(row, 2), m(row, 3)});
  }
}

void describe_tools(const Description& job, const Sample& sample, Json& line) {
  for (std::size_t t = 0; t < job.tools.size(); ++t) {
    if (!job.tools[t].forms[0].is_flexible || !sample.world_from_tool[t]) continue;
    const auto& [material, displaces, length, diameter, path] = sample.tools[t];
    Json& tool = line["tools"][job.tools[t].name] = {{"material", material}, {"displaces", displaces}};
    if (length > 0) tool["length"] = length;
    if (diameter > 0) tool["diameter"] = diameter;
    if (!path.empty()) tool["path"] = as_lists(path);
  }
}

void describe_additions(const Description& job, const Sample& sample, Json& line) {
  for (std::size_t n = 0; n < job.additions.size(); ++n) {
    const AdditionRange& addition = job.additions[n];
    const double amount = sample.shot.settings.at("densities")[job.densities.size() + n];
    if (addition.choice < 0) line["contrast"][addition.pattern][addition.name] = amount;
    if (addition.choice >= 0 && amount > 0) line["materials"][addition.pattern] = addition.name;
  }
}

}  // namespace

std::optional<Display> display_of(const Description& job, const Sample& sample) {
  std::optional<Display> display = job.physics.display;
  const auto& own = sample.shot.settings;
  if (display && own.contains("style")) display->style = static_cast<DisplayStyle>(own.at("style")[0]);
  if (display && own.contains("invert")) display->invert = own.at("invert")[0] != 0;
  return display;
}

void describe_drawn(const Description& job, const Sample& sample, Json& line) {
  const SceneImage image(job, sample.shot.sample);
  if (job.images_per_scene() > 1) line["scene"] = image.scene;
  if (job.sequence.frames > 1) line["frame"] = image.frame;
  if (!job.companions.empty())
    line["companion"] = image.companion != nullptr ? Json(image.companion->name) : Json();
  describe_geometry(job, sample, line);
  describe_tools(job, sample, line);
  describe_additions(job, sample, line);
  if (const std::optional<Posture>& p = sample.posture) {
    line["patient"] = {{"warp", p->warp},
                       {"warp_scale", p->warp_scale},
                       {"stretch", as_list(p->stretch)},
                       {"breathing", p->breathing},
                       {"rotations", as_lists(p->rotations)},
                       {"translations", as_lists(p->translations)},
                       {"seed", p->seed}};
    line["field"] = {{"spacing", sample.field_spacing}, {"margin", sample.field_margin}};
  }
  line["physics"] = describe_physics(job, sample);
}

}  // namespace drrkit::jobs
