#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <set>

#include "drrkit/io/label_file.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "jobs/src/description/sections.hpp"
#include "support/text.hpp"

namespace drrkit::jobs {
namespace {

using ToolNumbers = std::map<std::string, int>;

/// Each is a name, or a name with the structures that it unites.
void read_structures(const YamlNode& node, const ToolNumbers& tools, Description& job) {
  std::set<std::string> seen;
  const auto add = [&](const YamlNode& where, const std::string& name,
                       const std::vector<std::string>& patterns) {
    if (!seen.insert(name).second) where.fail(": '", io::printable(name), "' stands twice");
    if (!patterns.empty()) require_labels(where, job);
    job.targets.push_back({name, patterns});
    job.contents.add(name).add("\n");
  };
  for (const YamlNode& item : node.items()) {
    if (!item.is_map()) {
      add(item, item.text(),
          tools.contains(item.text()) ? std::vector<std::string>() : std::vector{item.text()});
      continue;
    }
    for (const auto& [name, members] : item.entries()) {
      std::vector<std::string> patterns;
      for (const YamlNode& member : members.items()) patterns.push_back(member.text());
      if (patterns.empty() || tools.contains(name))
        members.fail(" must list structures, under a name that no tool has");
      add(members, name, patterns);
    }
  }
}

/// A target for each structure that fits a pattern. The names are those of the first CT with each table of
/// names.
void read_each(const YamlNode& node, Description& job) {
  if (!node) return;
  require_labels(node, job);
  std::set<fs::path> tables;
  std::vector<Labels> named;
  for (const VolumeEntry& volume : job.volumes) {
    if (!tables.insert(volume.label_names).second) continue;
    named.push_back(volume.own_labels ? *volume.own_labels
                                      : read_labels(volume.labels, {volume.label_names, {}}).labels);
  }
  for (const YamlNode& item : node.items()) {
    const std::string pattern = item.text();
    if (std::ranges::none_of(named, [&](const Labels& labels) { return labels.has(pattern); }))
      item.with_line([&] { return named[0].select(pattern); });
    for (const Labels& labels : named) {
      for (const Structure* structure :
           labels.has(pattern) ? labels.select(pattern) : std::vector<const Structure*>()) {
        if (std::ranges::count(job.targets, structure->name, &Target::name) > 0) continue;
        job.targets.push_back({structure->name, {structure->name}, true});
        job.contents.add(structure->name).add("\n");
      }
    }
  }
}

/// Each key is a target's name, or a pattern of them.
void read_visible(const YamlNode& node, Description& job) {
  for (const auto& [pattern, rule] : node.entries()) {
    const YamlNode least = rule.checked("targets.visible")["least_mm"], cover = rule["not_behind"],
                   most = rule["most_mm"];
    if (most && !cover) most.fail(" needs not_behind");
    if (cover) require_labels(cover, job);
    bool is_used = false;
    for (Target& target : job.targets) {
      if (target.name != pattern && fnmatch(pattern.c_str(), target.name.c_str(), FNM_NOESCAPE) != 0)
        continue;
      is_used = true;
      if (least) target.least_mm = least.number(0, kFarthestExtension);
      target.cover = cover.texts();
      target.most_cover_mm = most ? most.number(0, kFarthestExtension) : 0;
    }
    if (!is_used) rule.fail(" is no target; list it under targets.structures");
  }
}

struct LandmarkFiles {
  std::vector<std::string> names;  ///< in the order in which they first appear
  std::set<std::string> seen;      ///< the same
  std::string failure;             ///< of the first file that cannot be read

  explicit LandmarkFiles(const Description& job) {
    std::set<fs::path> paths;
    for (const VolumeEntry& volume : job.volumes) {
      if (volume.landmarks.empty() || !paths.insert(volume.landmarks).second) continue;
      try {
        for (const Landmark& landmark : read_landmarks(volume.landmarks)) {
          if (seen.insert(landmark.name).second) names.push_back(landmark.name);
        }
      } catch (const FileError& error) {
        if (failure.empty()) failure = error.what();
      }
    }
  }
};

void read_landmark_sources(const YamlNode& node, const ToolNumbers& tools, Description& job) {
  // A CT whose file cannot be read is skipped when it is loaded. But the job must not depend on that file,
  // or mending it would make another job, which could not resume this one.
  const auto [in_files, known, failure] = LandmarkFiles(job);
  const bool is_switch =
      !node || (!node.is_list() && std::set<std::string>{"true", "false"}.contains(lower(node.text())));
  if (is_switch && (!node || node.flag())) {
    if (!failure.empty()) {
      io::refuse(failure,
                 "; its names are part of the job, so mend it first, or list the names under "
                 "targets.landmarks to have its CT skipped");
    }
    if (node && in_files.empty()) node.fail(" is true, but no volume has a file of landmarks");
    for (const std::string& name : in_files) job.landmarks.push_back({name});
  }
  std::set<std::string> seen;
  for (const YamlNode& item : is_switch ? std::vector<YamlNode>() : node.items()) {
    const std::string name = item.text();
    const LandmarkSource source{name, tools.contains(name) ? tools.at(name) : -1, known.contains(name)};
    if (!seen.insert(name).second) item.fail(": '", io::printable(source.name), "' stands twice");
    if (source.tool < 0 && !source.optional) {
      if (!failure.empty())
        item.fail(": whether '", io::printable(source.name), "' is a landmark or a structure is unknown; ",
                  failure);
      require_labels(item, job);
    }
    job.landmarks.push_back(source);
    for (int copy = source.tool + 1;
         source.tool >= 0 && copy < std::ssize(job.tools) && job.tools[copy].target == name; ++copy)
      job.landmarks.push_back({job.tools[copy].name, copy});
  }
  std::ranges::stable_sort(job.landmarks, {}, &LandmarkSource::tool);
  for (const LandmarkSource& source : job.landmarks) job.contents.add(source.name).add("\n");
  job.wanted.landmarks = !job.landmarks.empty();
}

/// With room for noise, and for scatter in the open beam.
Range usual_png_range(const Description& job) {
  if (job.physics.display) return {0, 1};
  if (job.physics.signal == Signal::line_integral) {
    // COCO's eight bits have no room for what only metal reaches.
    return job.output.layout == Layout::coco ? Range{0, 8} : Range{-1, 15};
  }
  if (job.physics.signal != Signal::counts) return {0, 2};
  // Under exposure control the open beam has no bound, and is clipped as on a real detector.
  constexpr double kLatitude = 16;
  return {0, 2 * (job.photons ? job.photons->high : kLatitude * job.physics.exposure.value_or(0))};
}

void read_output(const YamlNode& node, Description& job) {
  Output& output = job.output;
  if (const YamlNode format = node["format"]) {
    output.layout = format.choice<Layout>({{"files", Layout::files},
                                           {"webdataset", Layout::webdataset},
                                           {"coco", Layout::coco},
                                           {"nnunet", Layout::nnunet}});
  }
  if (output.layout == Layout::coco || output.layout == Layout::nnunet) {
    if (!job.wanted.masks) node["format"].fail(" needs masks; list targets.structures");
    if (node["images"] && node["images"].word() != "png") node["images"].fail(" must be png in this format");
    output.encoding = Encoding::png;
    output.has_label_image |= output.layout == Layout::nnunet;
    if (output.layout == Layout::nnunet && std::ranges::count(job.targets, "background", &Target::name) > 0)
      node["format"].fail(" keeps the name 'background' for the pixels of no target");
  }
  if (output.has_label_image && job.targets.size() > 255)
    node.fail(": a label image holds at most 255 targets");
  if (const YamlNode images = node["images"]) {
    output.encoding =
        images.choice<Encoding>({{"tiff", Encoding::tiff}, {"png", Encoding::png}, {"npy", Encoding::npy}});
  }
  const YamlNode per_tar = node["samples_per_tar"], range = node["png_range"];
  if (output.is_tar()) {
    output.samples_per_tar = per_tar ? static_cast<std::int64_t>(per_tar.whole(1, 1'000'000)) : 1000;
  } else if (per_tar) {
    per_tar.fail(" needs 'format: webdataset'");
  }
  output.png_range = usual_png_range(job);
  if (!range) return;
  if (output.encoding != Encoding::png) range.fail(" needs 'images: png'");
  output.png_range = range.interval(-1e30, 1e30);
  if (output.png_range.low == output.png_range.high)
    range.fail(" must be [black, white], with two different values");
}

}  // namespace

void require_labels(const YamlNode& node, const Description& job) {
  for (const VolumeEntry& volume : job.volumes) {
    if (volume.labels.empty())
      node.fail(" names a structure, but ", io::printable(volume.name, 200), " has no labels");
  }
}

void read_targets_and_output(const YamlNode& root, Description& job) {
  if (!job.materials.empty()) require_labels(root["materials"], job);
  if (!job.densities.empty()) require_labels(root["densities"], job);
  if (root["contrast"]) require_labels(root["contrast"], job);
  const YamlNode targets = root["targets"].checked("targets");
  ToolNumbers tools;
  for (const ToolRanges& ranges : job.tools) tools.emplace(ranges.target, &ranges - job.tools.data());
  read_structures(targets["structures"], tools, job);
  read_each(targets["each"], job);
  read_visible(targets["visible"], job);
  job.wanted = {targets["lengths"].flag(), targets["masks"] ? targets["masks"].flag() : !job.targets.empty(),
                targets["shares"].flag()};
  if (job.targets.empty() && (job.wanted.lengths || job.wanted.masks || job.wanted.shares)) {
    targets.fail(" asks for masks, lengths or shares, but lists no structures");
  }
  if (job.wanted.shares && !job.densities.empty())
    targets["shares"].fail(" go by the CT's own attenuation, and so exclude densities");
  if (job.wanted.shares && (!job.additions.empty() || (job.patient && job.patient->keeps_mass)))
    targets["shares"].fail(
        " go by the CT's own attenuation, and so exclude contrast, drawn materials and keep_mass");
  job.masks_in_field = targets["in_field"].flag();
  job.output.has_boxes = targets["boxes"].flag();
  job.output.has_label_image = targets["label_image"].flag();
  for (const char* key : {"visible", "in_field", "boxes", "label_image"}) {
    if (targets[key] && !job.wanted.masks && (targets[key].is_map() || targets[key].flag()))
      targets[key].fail(" needs masks");
  }
  job.wanted.scatter = targets["scatter"].flag();
  if (job.wanted.scatter && !job.physics.scatter) targets["scatter"].fail(" needs physics.scatter");
  job.wanted.cut = targets["cut"].flag();
  read_landmark_sources(targets["landmarks"], tools, job);
  read_output(root["output"].checked("output"), job);
}

}  // namespace drrkit::jobs
