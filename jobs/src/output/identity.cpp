#include "jobs/src/output/identity.hpp"

#include <algorithm>

#include "io/common/refusal.hpp"
#include "jobs/src/description/description.hpp"
#include "jobs/src/output/json.hpp"

namespace drrkit::jobs {

namespace {

/// The version of the scatter kernel. An identity without the key "scatter_kernel" means version 1.
constexpr int kScatterKernel = 2;

bool uses_scatter_kernel(const Job& job) {
  return job.physics().scatter && job.physics().scatter_model == ScatterModel::kernel;
}

/// The views that a data set has had, if the job differs from its own in those alone. With one CT, a sample
/// does not depend on the views, so there is nothing to keep.
std::optional<std::vector<std::int64_t>> earlier_views(const Description& job, nlohmann::json stored) {
  nlohmann::json own = nlohmann::json::parse(job.canonical);
  const nlohmann::json views = stored.value("views", nlohmann::json()),
                       earlier = stored.value("grown_from", nlohmann::json::array());
  for (const char* key : {"views", "grown_from"}) {
    stored.erase(key);
    own.erase(key);
  }
  if (stored != own || job.volumes[0].poses || job.camera.orbits() || !views.is_number_unsigned() ||
      views > job.views[0] || !earlier.is_array())
    return std::nullopt;
  std::vector<std::int64_t> all;
  for (const nlohmann::json& each : earlier) {
    if (!each.is_number_unsigned() || each <= (all.empty() ? 0 : all.back()) || each >= views)
      return std::nullopt;
    all.push_back(each);
  }
  if (views < job.views[0] && job.volumes.size() > 1) all.push_back(views);
  return all;
}

nlohmann::json job_in(const std::string& identity) {
  const auto stored = nlohmann::json::parse(identity, nullptr, false);
  return stored.is_object() && stored.contains("job") && stored["job"].is_object() ? stored["job"]
                                                                                   : nlohmann::json::object();
}

}  // namespace

Job with_earlier_views(const Job& job, const std::string& identity) {
  const auto earlier = earlier_views(*Description::of(job), job_in(identity));
  return earlier && !earlier->empty() && Description::of(job)->grown_from.empty()
             ? Description::grown(job, *earlier)
             : job;
}

bool grows(const Job& job, const std::string& identity) {
  const Description& own = *Description::of(job);
  return earlier_views(own, job_in(identity)) == own.grown_from && job_in(identity)["views"] < own.views[0];
}

std::string grown_identity(const Job& job, const std::string& identity) {
  Json grown = Json::parse(identity_of(job));
  if (scatter_kernel_warning(job, identity)) grown.erase("scatter_kernel");
  return dump(grown, 1);
}

std::string identity_of(const Job& job) {
  Json identity{{"version", kFormatVersion},        {"drrkit", DRRKIT_VERSION},
                {"fingerprint", job.fingerprint()}, {"samples", job.size()},
                {"targets", job.target_names()},    {"landmarks", job.landmark_names()},
                {"volumes", job.volume_names()},    {"job", Json::parse(Description::of(job)->canonical)}};
  if (uses_scatter_kernel(job)) identity["scatter_kernel"] = kScatterKernel;
  return dump(identity, 1);
}

std::optional<Note> scatter_kernel_warning(const Job& job, const std::string& identity) {
  if (!uses_scatter_kernel(job) || Json::parse(identity).value("scatter_kernel", Json()) == kScatterKernel)
    return std::nullopt;
  return Note{Note::Level::warning,
              "this data set was begun with an earlier scatter kernel, which ignored the air gap and the "
              "voltage. Its samples stay, and new ones "
              "get the corrected scatter; to have that in all, write another folder"};
}

std::string difference_from(const Job& job, const std::string& identity) {
  const Json stored = Json::parse(identity, nullptr, false);
  if (!stored.is_object() || !stored.contains("job") || !stored.contains("fingerprint"))
    return "its description is damaged";
  if (stored.value("version", Json()) != kFormatVersion) return "another version of drrkit wrote it";
  if (stored["fingerprint"] == job.fingerprint() || grows(job, identity)) return {};
  for (const Json& change : Json::diff(stored["job"], Json::parse(Description::of(job)->canonical))) {
    std::string key = change["path"].get<std::string>();
    std::ranges::replace(key, '/', '.');
    if (key.starts_with(".grown_from")) key = ".views";
    if (key.size() > 1 && key != ".files") return io::printable(key.substr(1)) + " differs";
  }
  return "its list of CTs, its landmarks, a table, a spectrum or a mesh differs";
}

}  // namespace drrkit::jobs
