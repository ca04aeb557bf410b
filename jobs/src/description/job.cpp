#include <nlohmann/json.hpp>

#include "io/common/encoding.hpp"
#include "jobs/src/description/sections.hpp"
#include "support/bytes.hpp"

namespace drrkit {
namespace {

template <typename Items, typename Name>
std::vector<std::string> names_of(const Items& items, const Name& name) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) names.push_back(std::invoke(name, item));
  return names;
}

/// A name that is not UTF-8 does not stop it.
std::string compact_text(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

}  // namespace

Job::Job(std::string_view text, const std::filesystem::path& folder, JobObjects objects) {
  using namespace jobs;
  const auto job = std::make_shared<Description>();
  job->objects = std::move(objects);
  job->text = io::decode_text(text);
  job->folder = fs::absolute(folder.empty() ? "." : folder);
  const YamlNode root = YamlNode::parse(job->text);
  if (const YamlNode version = root["version"]; version && version.whole(1, 1 << 30) > kFormatVersion) {
    version.fail(" is ", version.text(), ", but this drrkit reads up to ", kFormatVersion, "; upgrade it");
  }
  root.checked("");
  if (const YamlNode seed = root["seed"]) job->seed = seed.whole(0, ~std::uint64_t{0});
  job->noise_seed = root["noise_seed"] ? root["noise_seed"].whole(0, ~std::uint64_t{0}) : job->seed;
  if (const YamlNode quality = root["quality"]) job->quality = quality.parsed(parse_quality);
  if (const YamlNode memory = root["memory"])
    job->memory = memory.with_line([&] { return parse_bytes(memory.text()); });
  if (const YamlNode preset = root["preset"]) {
    job->defaults =
        PresetDefaults(job->preset.emplace(preset.parsed(Preset::named)),
                       [&](std::string_view name) { return static_cast<bool>(root["physics"][name]); });
  }
  read_volumes(root, *job);
  read_imaging(root, *job);
  read_placements(root, *job);
  read_tools(root, *job);
  read_patient(root["patient"], *job);
  read_series(root, *job);
  read_targets_and_output(root, *job);
  root["views"].with_line([&] { job->make_order(); });

  nlohmann::json canonical = root.canonical();
  canonical.erase("version");
  canonical["seed"] = job->seed;
  if (root["grown_from"]) canonical["grown_from"] = job->grown_from;
  nlohmann::json physics = root["physics"].canonical();
  physics["detector"] = root["detector"].canonical();
  for (const char* key : {"width", "height", "pixel", "pixel_width", "pixel_height", "sdd", "cx", "cy"})
    physics["detector"].erase(key);
  for (const char* key : {"preset", "densities", "extend_ends"}) {
    if (root[key]) physics[key] = root[key].canonical();
  }
  if (const YamlNode display = root["display"]; display.is_map()) physics["display"] = display.canonical();
  if (job->physics.display) physics["display"]["style"] = to_string(job->physics.display->style);
  job->shared_physics = compact_text(physics);
  canonical["files"] = job->contents.hex();
  job->canonical = compact_text(canonical);
  description_ = job;
}

void jobs::Description::make_order() {
  constexpr std::int64_t kMostSamples = std::int64_t{1} << 56;
  const int each = images_per_scene();
  if (views[0] > kMostSamples / each / std::ssize(views))
    io::refuse("with ", each, " images of each, those are too many");
  order = {};
  std::int64_t before = 0;
  for (std::size_t stage = 0; stage <= grown_from.size(); ++stage) {
    std::vector<std::int64_t> samples = views;
    for (std::int64_t& count : samples)
      count = ((stage < grown_from.size() ? grown_from[stage] : count) - before) * each;
    before += samples[0] / each;
    order = Order(samples, mix, run * each, seed, order);
  }
}

Job jobs::Description::grown(const Job& job, const std::vector<std::int64_t>& earlier_views) {
  const auto changed = std::make_shared<Description>(*job.description_);
  changed->grown_from = earlier_views;
  changed->make_order();
  nlohmann::json canonical = nlohmann::json::parse(changed->canonical);
  canonical["grown_from"] = earlier_views;
  changed->canonical = compact_text(canonical);
  Job copy = job;
  copy.description_ = changed;
  return copy;
}

int Job::images_per_scene() const {
  return description_->images_per_scene();
}

std::int64_t Job::size() const {
  return description_->order.size();
}

std::uint64_t Job::seed() const {
  return description_->seed;
}

int Job::width() const {
  return description_->panel.width;
}

int Job::height() const {
  return description_->panel.height;
}

Wanted Job::wanted() const {
  return description_->wanted;
}

const Physics& Job::physics() const {
  return description_->physics;
}

std::vector<std::string> Job::volume_names() const {
  return names_of(description_->volumes, &jobs::VolumeEntry::name);
}

std::vector<std::string> Job::tool_names() const {
  return names_of(description_->tools, &jobs::ToolRanges::name);
}

std::vector<std::string> Job::target_names() const {
  return names_of(description_->targets, &jobs::Target::name);
}

std::vector<std::string> Job::landmark_names() const {
  return names_of(description_->landmarks, &jobs::LandmarkSource::name);
}

std::string Job::fingerprint() const {
  return jobs::Checksum().add(description_->canonical).hex();
}

const std::string& Job::text() const {
  return description_->text;
}

const std::filesystem::path& Job::folder() const {
  return description_->folder;
}

Job read_job(const std::filesystem::path& path) {
  return io::reading(path, [&] { return Job(io::read_text(path), path.parent_path()); });
}

}  // namespace drrkit
