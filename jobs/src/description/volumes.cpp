#include <map>

#include "io/common/volume_settings.hpp"
#include "jobs/src/description/names.hpp"
#include "jobs/src/description/read_settings.hpp"
#include "jobs/src/description/sections.hpp"
#include "support/unicode.hpp"

namespace drrkit::jobs {
namespace {

constexpr std::uint64_t kMostScenes = std::uint64_t{1} << 48;

class VolumeReader {
 public:
  VolumeReader(const YamlNode& root, Description& job) : root_(root), job_(job) {}

  void add(const YamlNode& entry) {
    const YamlNode ct = entry.is_map() ? entry.checked("volumes")["ct"] : entry;
    const std::string pattern = ct.path(job_.folder);
    std::error_code ignored;
    const bool is_pattern = has_wildcard(pattern) && !job_.objects.volumes.contains(pattern) &&
                            !fs::exists(job_.folder / pattern, ignored);
    const std::vector<Match> matches =
        is_pattern ? expand(job_.folder, pattern) : std::vector{Match{pattern, {}}};
    if (matches.empty())
      ct.fail(": no file matches '", io::printable(pattern, 200), "' in ", job_.folder.string());
    if (entry["label_names"] && !entry["labels"]) entry["label_names"].fail(" needs labels beside it");
    VolumeOptions options = job_.defaults.volume;
    read_settings(entry, kVolumeSettings, options);
    for (const Match& match : matches) {
      const auto beside = [&](const YamlNode& node) -> fs::path {
        if (!node) return {};
        const std::optional<std::string> path =
            is_pattern ? fill_in(node.path(job_.folder), match.parts) : node.path(job_.folder);
        if (!path) node.fail(" has more wildcards than ct has");
        return job_.folder / *path;
      };
      job_.volumes.push_back({escape_invalid_utf8(match.path), job_.folder / match.path,
                              beside(entry["labels"]), beside(entry["label_names"]),
                              beside(entry["landmarks"]), options,
                              table_at(beside(entry["poses"] ? entry["poses"] : root_["poses"]))});
      job_.volumes.back().own_ct = object_at(job_.objects.volumes, ct);
      job_.volumes.back().own_labels = object_at(job_.objects.labels, entry["labels"]);
      job_.contents.add(match.path).add("\n");
    }
  }

 private:
  template <typename Object>
  static std::optional<Object> object_at(const std::map<std::string, Object>& objects, const YamlNode& node) {
    const auto found = node ? objects.find(node.text()) : objects.end();
    return found == objects.end() ? std::nullopt : std::optional(found->second);
  }

  std::shared_ptr<const PoseTable> table_at(const fs::path& path) {
    if (path.empty() || job_.objects.poses) return nullptr;
    std::shared_ptr<const PoseTable>& table = tables_[path];
    if (table) return table;
    table = std::make_shared<const PoseTable>(read_pose_table(path));
    for (const std::vector<double>& column : table->columns) {
      job_.contents.add("|");
      for (const double value : column) job_.contents.add(value);
    }
    for (const Pose& pose : table->world_from_camera) {
      const Eigen::Matrix4d matrix = pose.matrix();
      for (const double value : matrix.reshaped()) job_.contents.add(value);
    }
    return table;
  }

  const YamlNode& root_;
  Description& job_;
  std::map<fs::path, std::shared_ptr<const PoseTable>> tables_;
};

}  // namespace

void read_volumes(const YamlNode& root, Description& job) {
  VolumeReader reader(root, job);
  for (const YamlNode& entry : root["volumes"].items()) reader.add(entry);
  if (job.volumes.empty())
    root["volumes"].fail(" is missing; list at least one CT, as in '- ct: chest.nii.gz'");

  const YamlNode asked = root["views"];
  std::vector<std::int64_t>& views = job.views;
  for (const VolumeEntry& volume : job.volumes) {
    const bool has_count = asked || !volume.poses;
    views.push_back(has_count ? static_cast<std::int64_t>(asked.whole(1, kMostScenes / job.volumes.size()))
                              : volume.poses->rows);
    if (volume.poses && views.back() != volume.poses->rows) {
      asked.fail(" is ", views.back(), ", but the table of poses has ", volume.poses->rows,
                 "; leave views out");
    }
  }
  const YamlNode order = root["order"].checked("order");
  const auto count = [&](const char* key, int otherwise) {
    return order[key] ? static_cast<int>(order[key].whole(1, 1 << 16)) : otherwise;
  };
  job.mix = count("mix", job.mix);
  job.run = count("run", job.run);
  for (const YamlNode& earlier : root["grown_from"].items()) {
    if (job.volumes[0].poses || root["orbit"])
      earlier.fail(" has no meaning beside a table of poses or an orbit");
    job.grown_from.push_back(static_cast<std::int64_t>(
        earlier.whole(job.grown_from.empty() ? 1 : job.grown_from.back() + 1, views[0] - 1)));
  }
}

}  // namespace drrkit::jobs
