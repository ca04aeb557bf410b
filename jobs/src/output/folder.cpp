#include "jobs/src/output/folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <fstream>
#include <random>
#include <thread>

#include "io/common/input.hpp"
#include "jobs/src/output/identity.hpp"
#include "jobs/src/output/integrity.hpp"
#include "jobs/src/output/json.hpp"
#include "jobs/src/output/record.hpp"
#include "support/atomic_file.hpp"
#include "support/text.hpp"

namespace drrkit::jobs {
namespace {

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// True for the names that drrkit gives, and not for a user's own file such as manifest_train.jsonl.
bool is_manifest(std::string name) {
  if (name == "manifest.jsonl") return true;
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return name == "manifest--of-.jsonl";
}

std::string identity_in(const fs::path& folder) {
  const fs::path path = folder / kIdentityName;
  return io::reading(path, [&] {
    const io::InputFile file(path);
    return file.read(0, file.size());
  });
}

/// Whether the folder is the job's already.
bool belongs_to(const Job& job, const fs::path& folder) {
  std::error_code ignored;
  const fs::path path = folder / kIdentityName;
  // Looked at first, because a run that starts now writes its identity before any sample.
  const bool has_samples = fs::exists(folder / "samples", ignored) || !manifests_in(folder).empty();
  const bool has_identity = fs::exists(path, ignored);
  const std::string cause = has_identity  ? difference_from(job, identity_in(folder))
                            : has_samples ? message("it has samples or a manifest, but no ", kIdentityName)
                                          : "";
  if (!cause.empty()) {
    throw FileError(
        one_line(folder.string(), " holds a different job: ", cause, "; ",
                 has_samples ? "" : message("that has no samples, so delete ", path.string(), ", or "),
                 "write this one to another folder"));
  }
  return has_identity;
}

/// Of several runs that start at once, one's identity is the folder's.
void write_identity(const Job& job, const fs::path& folder) {
  make_folders(folder);
  const fs::path path = folder / kIdentityName,
                 draft = folder / message(".draft-", getpid(), "-", std::random_device()());
  write_atomically(draft, identity_of(job));
  std::error_code error;
  fs::create_hard_link(draft, path, error);
  if (error && !fs::exists(path, error)) fs::rename(draft, path, error);
  fs::remove(draft, error);
}

/// The identity file is also the lock on the samples, so it is replaced only while no run holds any. Shards
/// that start together wait a moment for the one that does it.
void grow_identity(const Job& job, const fs::path& folder, double patience) {
  constexpr double kMomentSeconds = 2;
  const fs::path path = folder / kIdentityName;
  for (const auto start = std::chrono::steady_clock::now(); grows(job, identity_in(folder));) {
    if (OpenFile all(path, O_RDWR); all.try_lock(0, 0)) {
      const std::string identity = identity_in(folder);
      if (!grows(job, identity)) return;
      // Inputs that have changed since are still to be found by this time.
      const fs::file_time_type begun = fs::last_write_time(path);
      write_atomically(path, grown_identity(job, identity));
      std::error_code ignored;
      return fs::last_write_time(path, begun, ignored);
    }
    if (seconds_since(start) > patience + kMomentSeconds)
      throw FileError(one_line("another run is writing into ", folder.string(),
                               "; let it finish before the data set grows"));
    wait_to_retry();
  }
}

/// Cuts off the unfinished line that a killed run may have left, unless a live run has the manifest.
void drop_partial_line(const fs::path& path) {
  OpenFile manifest(path, O_RDWR);
  if (!manifest.try_lock(0, 0)) return;
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const std::streamoff size = file.tellg();
  std::streamoff end = size;
  while (end > 0 && file.seekg(end - 1).get() != '\n') --end;
  if (file && end < size) manifest.truncate(end);
}

}  // namespace

std::vector<fs::path> manifests_in(const fs::path& folder) {
  std::vector<fs::path> found;
  std::error_code absent;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, absent)) {
    const std::string name = entry.path().filename();
    if (is_manifest(name)) found.push_back(entry.path());
  }
  return found;
}

Job as_in_folder(const Job& job, const fs::path& folder, const BatchOptions& options) {
  if (std::error_code ignored; !fs::exists(folder / kIdentityName, ignored)) return job;
  const Job grown = with_earlier_views(job, identity_in(folder));
  if (grown.fingerprint() != job.fingerprint() && options.note) {
    options.note(
        {Note::Level::warning, message("this data set has grown, which changes the order of its CTs; to draw "
                                       "its samples elsewhere, add 'grown_from: ",
                                       Json(Description::of(grown)->grown_from).dump(), "' to the job")});
  }
  return grown;
}

std::int64_t block_size(const Job& job) {
  return std::max<std::int64_t>(1, Description::of(job)->output.samples_per_tar);
}

SampleRange samples_of(const Job& job, const Shard& shard) {
  if (shard.index < 0 || shard.index >= shard.count) {
    throw InvalidArgument(
        message("there is no shard ", shard.index, "/", shard.count, "; in I/N, I is from 0 to N - 1"));
  }
  return SampleRange{0, job.size()}.part(shard.index, shard.count, block_size(job));
}

ExistingSamples::ExistingSamples(const Job& job, const fs::path& folder, const SampleRange& samples) {
  if (!belongs_to(job, folder)) return;
  if (const auto warning = scatter_kernel_warning(job, identity_in(folder))) warnings.push_back(*warning);
  const Description& description = *Description::of(job);
  IntegrityCheck check(description, folder);
  for (const fs::path& path : manifests_in(folder)) {
    std::ifstream file(path, std::ios::binary);
    if (!file) io::throw_unreadable(path, "it cannot be opened");
    std::string line;
    for (std::int64_t number = 1; std::getline(file, line) && !file.eof(); ++number) {
      if (trim(line).empty()) continue;
      try {
        const auto [sample, files, geometry, inputs] = read_line(line);
        if (sample < 0 || sample >= job.size()) continue;
        const int volume = description.order.place(description.order.group_of(sample), sample).volume;
        if (!inputs.empty()) hashes[volume].insert(inputs);
        if (sample < samples.first || sample >= samples.end) continue;
        listed.add(sample);
        volumes.insert(volume);
        if (std::ranges::all_of(files, [&](const std::string& name) { return check.is_whole(name); })) {
          whole.add(sample);
        } else {
          geometry_of_missing[sample] = geometry;
        }
      } catch (const InvalidArgument& error) {
        io::throw_unreadable(path, message("line ", number, ": ", error.what(),
                                           "; delete that line, and its sample is written again"));
      }
    }
  }
}

ShardLock::ShardLock(const Job& job, const fs::path& folder, const BatchOptions& options) {
  const auto [index, count] = options.shard;
  const SampleRange samples = samples_of(job, options.shard);
  if (!belongs_to(job, folder)) {
    write_identity(job, folder);
    belongs_to(job, folder);
  }
  grow_identity(job, folder, options.patience);
  identity_.emplace(folder / kIdentityName, O_RDWR);
  const auto start = std::chrono::steady_clock::now();
  while (samples.size() > 0 && !identity_->try_lock(samples.first, samples.size())) {
    if (seconds_since(start) >= options.patience) {
      throw FileError(one_line("another run is writing some of the samples ", samples.first, " to ",
                               samples.end - 1, " into ", folder.string(), "; let it finish"));
    }
    wait_to_retry();
  }
  for (const fs::path& path : manifests_in(folder)) drop_partial_line(path);
  manifest_path_ =
      folder / (count == 1 ? "manifest.jsonl" : message("manifest-", index, "-of-", count, ".jsonl"));
}

void ShardLock::list(const std::string& lines) {
  if (lines.empty()) return;
  const std::lock_guard lock(mutex_);
  if (!manifest_) {
    manifest_.emplace(manifest_path_, O_WRONLY | O_CREAT | O_NOFOLLOW);
    while (!manifest_->try_lock(0, 0))
      std::this_thread::sleep_for(kRetryAfter);  // another run is looking at its end
  }
  manifest_->append(lines);
}

void ShardLock::close_manifest() {
  const std::lock_guard lock(mutex_);
  if (manifest_) manifest_->close();
}

}  // namespace drrkit::jobs
