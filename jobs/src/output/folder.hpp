// A data set's folder: which job it holds, which samples it has, and who is writing which.
#pragma once

#include <mutex>
#include <optional>
#include <set>

#include "drrkit/jobs/batch.hpp"
#include "jobs/src/output/files.hpp"
#include "jobs/src/output/sample_set.hpp"
#include "jobs/src/sampling/prepared_ct.hpp"

namespace drrkit::jobs {

/// See identity.hpp.
constexpr const char* kIdentityName = "drrkit-job.json";

std::vector<std::filesystem::path> manifests_in(const std::filesystem::path& folder);
/// The job, with `grown_from` set if the folder's data set has had fewer views. It then gives a warning.
Job as_in_folder(const Job& job, const std::filesystem::path& folder, const BatchOptions& options);

/// How many samples are committed together: those of a tar file, or else one.
std::int64_t block_size(const Job& job);
/// Throws InvalidArgument for a shard that is not one of its count.
SampleRange samples_of(const Job& job, const Shard& shard);

/// Which samples of a range a folder already has.
struct ExistingSamples {
  /// It changes nothing. Throws FileError if the folder holds another job.
  ExistingSamples(const Job& job, const std::filesystem::path& folder, const SampleRange& samples);

  SampleSet listed;                                         ///< in a manifest
  SampleSet whole;                                          ///< listed, and with all their files whole
  std::map<std::int64_t, std::size_t> geometry_of_missing;  ///< a hash for each other listed sample
  std::map<int, std::set<InputHashes>> hashes;              ///< for each CT, from the lines of all shards
  std::set<int> volumes;                                    ///< the CTs of the listed samples
  std::vector<Note> warnings;
};

/// A run's lock on its shard of a folder, and that shard's manifest.
class ShardLock {
 public:
  /// Makes the folder the job's. Throws FileError if it is another's, or if another run has any of these
  /// samples.
  ShardLock(const Job& job, const std::filesystem::path& folder, const BatchOptions& options);

  /// Adds whole lines to the shard's manifest. Any thread may call it.
  void list(const std::string& lines);
  /// Throws FileError if the manifest did not reach the disk.
  void close_manifest();

 private:
  std::optional<OpenFile> identity_;  ///< its byte n is locked for sample n
  std::filesystem::path manifest_path_;
  std::optional<OpenFile> manifest_;
  std::mutex mutex_;
};

}  // namespace drrkit::jobs
