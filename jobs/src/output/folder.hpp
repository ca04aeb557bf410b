// A data set's folder: which job it holds, which samples it has, and who is writing which.
#pragma once

#include <mutex>
#include <optional>

#include "drrkit/jobs/batch.hpp"
#include "jobs/src/output/files.hpp"
#include "jobs/src/output/spans.hpp"

namespace drrkit::jobs {

/// The samples that are written together: those of a tar file, or else one.
std::int64_t grain_of(const Job& job);
/// Throws InvalidArgument for a shard that is not one of its count.
Span samples_of(const Job& job, const Shard& shard);

/// What a folder has of some samples.
struct Contents {
  /// It changes nothing. Throws FileError if the folder holds another job.
  Contents(const Job& job, const std::filesystem::path& folder, const Span& samples);

  SampleSet listed;                                      ///< in a manifest
  SampleSet whole;                                       ///< listed, and with all their files
  std::map<std::int64_t, std::size_t> geometry_of_lost;  ///< of the others that are listed
};

/// A run's hold on its shard of a folder.
class Claim {
 public:
  /// Makes the folder the job's. Throws FileError if it is another's, or if another run has any of these
  /// samples.
  Claim(const Job& job, const std::filesystem::path& folder, const BatchOptions& options);

  /// Adds whole lines to the shard's manifest. Any thread may call it.
  void list(const std::string& lines);

 private:
  std::optional<OpenFile> description_;  ///< its byte n is locked for sample n
  std::filesystem::path manifest_path_;
  std::optional<OpenFile> manifest_;
  std::mutex mutex_;
};

}  // namespace drrkit::jobs
