#include "jobs/src/output/layout_index.hpp"

#include <fcntl.h>

#include <fstream>

#include "drrkit/interrupt.hpp"
#include "jobs/src/output/folder.hpp"
#include "jobs/src/output/json.hpp"
#include "support/text.hpp"

namespace drrkit::jobs {
namespace {

/// Where the manifests' whole lines are. They are read one at a time, in the order of their samples.
class ListedLines {
 public:
  explicit ListedLines(const fs::path& folder) {
    for (const fs::path& path : manifests_in(folder)) {
      std::ifstream& file = files_.emplace_back(path, std::ios::binary);
      std::string line;
      for (std::streamoff at = 0; std::getline(file, line) && !file.eof(); at += std::ssize(line) + 1) {
        if (!trim(line).empty())
          places_.emplace_back(nlohmann::json::parse(line).at("id"), files_.size() - 1, at);
      }
      file.clear();
    }
    std::ranges::sort(places_);
  }

  std::size_t size() const { return places_.size(); }

  template <typename Visit>
  void for_each(const Visit& visit) {
    std::string line;
    for (const auto& [id, file, at] : places_) {
      InterruptCheck::poll();
      std::getline(files_[file].seekg(at), line);
      visit(nlohmann::json::parse(line));
    }
  }

 private:
  std::vector<std::ifstream> files_;
  std::vector<std::tuple<std::int64_t, std::size_t, std::streamoff>> places_;
};

void write_coco(const Description& job, ListedLines& lines, PendingFile& file) {
  Json categories = Json::array();
  for (const Target& target : job.targets)
    categories.push_back({{"id", categories.size() + 1},
                          {"name", target.name},
                          {"supercategory", target.patterns.empty() ? "tool" : "anatomy"}});
  file.append(message(R"({"info": {"description": "Simulated by drrkit"}, "licenses": [], "categories": )",
                      dump(categories), R"(, "images": [)"));
  const char* comma = "";
  lines.for_each([&](const nlohmann::json& line) {
    const Json image{{"id", line.at("id").get<std::int64_t>()},
                     {"file_name", line.at("image").get<std::string>()},
                     {"width", job.panel.width},
                     {"height", job.panel.height}};
    file.append(std::exchange(comma, ",") + dump(image));
  });
  file.append(R"(], "annotations": [)");
  std::int64_t count = 0;
  lines.for_each([&](const nlohmann::json& line) {
    for (nlohmann::json annotation : line.at("coco")) {
      annotation["id"] = ++count;
      file.append((count > 1 ? "," : "") + annotation.dump() + '\n');
    }
  });
  file.append("]}\n");
}

void write_nnunet(const Description& job, const ListedLines& lines, PendingFile& file) {
  Json labels{{"background", 0}};
  for (const Target& target : job.targets) append(labels, target.name, labels.size());
  file.append(dump({{"channel_names", {{"0", "X-ray"}}},
                    {"labels", labels},
                    {"numTraining", lines.size()},
                    {"file_ending", ".png"}},
                   1));
}

}  // namespace

void write_index(const Description& job, const fs::path& folder) {
  const bool is_coco = job.output.layout == Layout::coco;
  if (!is_coco && job.output.layout != Layout::nnunet) return;
  // No sample has the byte that this locks.
  OpenFile turn(folder / kIdentityName, O_RDWR);
  while (!turn.try_lock(job.order.size(), 1)) wait_to_retry();
  ListedLines lines(folder);
  PendingFile file(folder / (is_coco ? "annotations.json" : "dataset.json"));
  is_coco ? write_coco(job, lines, file) : write_nnunet(job, lines, file);
  file.commit();
}

}  // namespace drrkit::jobs
