#include <set>

#include "drrkit/error.hpp"
#include "jobs/src/output/changed_inputs.hpp"
#include "jobs/src/output/contact_sheet.hpp"
#include "jobs/src/output/folder.hpp"
#include "jobs/src/output/record.hpp"
#include "jobs/src/output/run_status.hpp"
#include "jobs/src/sampling/ct_cache.hpp"
#include "support/atomic_file.hpp"
#include "support/message.hpp"

namespace drrkit {
namespace jobs {
namespace {

class DryRun {
 public:
  DryRun(const Job& job, Device device)
      : sheet(job.width(), job.height()),
        job_(*Description::of(job)),
        device_(device),
        sampler_(job, device, {.caches = false}) {
    CtCache::of(sampler_).keep_hashes();
  }

  /// Loads a sample's CT, and if it is `shown`, renders it. Throws FileError.
  void check(std::int64_t number, bool is_shown, const ExistingSamples& existing, RunStatus& status) {
    const Draw drawn = sampler_.draw(number, 1);
    status.add_notes(sampler_.take_notes());
    const Sample& sample = drawn.samples()[0];
    const InputHashes& hashes = CtCache::of(sampler_).hashes(sample.volume);
    compare_hashes(job_, sample.volume, hashes, existing, status);
    if (!is_shown && !sheet.empty()) return;
    const Radiographs rendered = drawn.render();
    if (rendered_count_ < ContactSheet::kMostTiles) sheet.add(rendered);
    const Record record = make_record(job_, device_, sample, hashes, rendered, 0);
    constexpr std::size_t kDiskBlock = 4096;
    std::size_t in_files = 0;
    for (const Record::File& file : record.files)
      in_files += (file.bytes.size() + kDiskBlock - 1) / kDiskBlock * kDiskBlock;
    bytes_ += record.line.size() + (job_.output.is_tar() ? tar_members(record).size() : in_files);
    ++rendered_count_;
  }

  std::uint64_t bytes_per_sample() const { return bytes_ / std::max(rendered_count_, 1); }

  ContactSheet sheet;

 private:
  const Description& job_;
  Device device_;
  Sampler sampler_;
  std::uint64_t bytes_ = 0;
  int rendered_count_ = 0;
};

/// How the samples of a range divide among the CTs of one group.
struct GroupSamples {
  std::map<int, std::int64_t> lacking;  ///< for each CT, its samples that are not in the folder
  std::map<std::int64_t, int> firsts;   ///< the first sample of each

  GroupSamples(const Order& order, const Order::Group& group, const SampleRange& samples,
               const SampleSet& whole) {
    for (std::int64_t sample = samples.first; sample < samples.end; ++sample) {
      const int volume = order.place(group, sample).volume;
      if (!lacking.contains(volume)) firsts[sample] = volume;
      lacking[volume] += whole.contains(sample) ? 0 : 1;
    }
  }
};

void warn_of_space(const fs::path& folder, std::uint64_t needed, const BatchOptions& options) {
  std::error_code error;
  fs::path existing = fs::absolute(folder, error);
  while (!fs::exists(existing, error) && existing.has_relative_path()) existing = existing.parent_path();
  const std::uintmax_t available = fs::space(existing, error).available;
  if (error || available >= needed || !options.note) return;
  options.note({Note::Level::warning, one_line("the samples need about ", needed >> 20, " MiB, but ",
                                               existing.string(), " has ", available >> 20, " free")});
}

}  // namespace
}  // namespace jobs

BatchSummary dry_run(const Job& given, const std::filesystem::path& folder,
                     const std::filesystem::path& contact_sheet, const BatchOptions& options) {
  using namespace jobs;
  const Job job = as_in_folder(given, folder, options);
  if (options.devices.empty()) throw InvalidArgument("a run needs a device");
  const Description& description = *Description::of(job);
  const SampleRange samples = samples_of(job, options.shard);
  const ExistingSamples existing(job, folder, samples);
  RunStatus status(samples.size(), existing.whole.size());
  status.add_notes(existing.warnings);
  DryRun run(job, options.devices[0]);
  // Spread over the shard, and staggered so that they do not all fall on one of the CTs that take turns.
  std::set<std::int64_t> shown;
  for (int tile = 0; tile < ContactSheet::kMostTiles; ++tile) {
    const SampleRange part = samples.part(tile, ContactSheet::kMostTiles, 1);
    if (part.size() > 0) shown.insert(part.first + static_cast<std::int64_t>(splitmix64(tile) % part.size()));
  }

  for (std::int64_t at = samples.first; at < samples.end && !status.is_stopping;) {
    const Order::Group group = description.order.group_of(at);
    const SampleRange span{at, std::min(samples.end, group.end)};
    GroupSamples in_group(description.order, group, span, existing.whole);
    for (auto sample = shown.lower_bound(span.first); sample != shown.lower_bound(span.end); ++sample) {
      in_group.firsts[*sample] = description.order.place(group, *sample).volume;
    }
    for (const auto& [sample, volume] : in_group.firsts) {
      const std::int64_t lacking = std::exchange(in_group.lacking[volume], 0);
      try {
        run.check(sample, shown.contains(sample), existing, status);
        status.add_written(lacking, 0);
      } catch (const FileError& error) {
        status.add_skipped(lacking, {description.volumes[volume].name, error.what()});
      }
      status.report(options);
    }
    at = span.end;
  }
  BatchSummary summary = status.report(options);
  summary.bytes = summary.written * run.bytes_per_sample();
  warn_of_space(folder, summary.bytes, options);
  if (!contact_sheet.empty() && !run.sheet.empty()) {
    if (contact_sheet.has_parent_path()) make_folders(contact_sheet.parent_path());
    write_atomically(contact_sheet, run.sheet.png());
  }
  return summary;
}

}  // namespace drrkit
