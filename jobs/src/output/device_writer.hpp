#pragma once

#include <deque>
#include <future>
#include <map>

#include "drrkit/jobs/sampler.hpp"
#include "jobs/src/output/folder.hpp"
#include "jobs/src/output/record.hpp"
#include "jobs/src/output/run_status.hpp"

namespace drrkit::jobs {

/// Writes one device's part of a shard. It renders on the calling thread, while others load, encode and
/// write.
class DeviceWriter {
 public:
  DeviceWriter(const Job& job, std::filesystem::path folder, const ExistingSamples& existing,
               ShardLock& shard_lock, RunStatus& status, Device device);

  /// At most `writers` rendered batches wait in memory.
  void write(const SampleRange& samples, std::size_t writers);

 private:
  /// The first sample from `from` on that has to be rendered.
  std::int64_t first_needed(std::int64_t from, std::int64_t end) const;
  /// Nothing for a CT that cannot be used.
  std::optional<Draw> draw(const SampleRange& run, int volume, std::int64_t next);
  /// Encodes and writes consecutive samples. It waits for `before`, so that the manifest stays in order.
  void store(const SampleRange& run, const std::vector<Sample>& samples, const InputHashes& hashes,
             const Radiographs& rendered, const std::shared_future<void>& before);
  void commit_block(const SampleRange& run);

  const Description& job_;
  std::filesystem::path folder_;
  const ExistingSamples& existing_;
  ShardLock& shard_lock_;
  RunStatus& status_;
  Device device_;
  std::int64_t block_size_;
  Sampler sampler_;
  std::map<int, std::string> failures_;
  std::map<int, InputHashes> hashes_;  ///< of each CT when it was last drawn
  bool has_warned_of_miss_ = false;

  // The block that is not committed yet. The store tasks use these one after another, and need no lock.
  std::optional<PendingFile> tar_;
  std::string lines_;
  std::int64_t new_samples_ = 0;
  std::uint64_t new_bytes_ = 0;
  bool would_lose_samples_ = false;
};

}  // namespace drrkit::jobs
