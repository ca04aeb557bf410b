#pragma once

#include <deque>
#include <future>
#include <map>

#include "drrkit/jobs/sampler.hpp"
#include "jobs/src/output/folder.hpp"
#include "jobs/src/output/record.hpp"
#include "jobs/src/output/tally.hpp"

namespace drrkit::jobs {

/// One device's part of a run. It renders on the calling thread, while others load, encode and write.
class Lane {
 public:
  Lane(const Job& job, std::filesystem::path folder, const Contents& contents, Claim& claim, Tally& tally,
       Device device);

  /// `writers` bounds the rendered runs that wait in memory.
  void write(const Span& samples, std::size_t writers);

 private:
  /// The first sample from `from` on that has to be rendered.
  std::int64_t first_needed(std::int64_t from, std::int64_t end) const;
  /// Nothing for a CT that cannot be used.
  std::optional<Draw> draw(const Span& run, int volume, std::int64_t next);
  /// Encodes and writes a run, then lists it when the run before it has been listed.
  void store(const Span& run, const std::vector<Sample>& samples, const Radiographs& rendered,
             const std::shared_future<void>& before);
  void finish_grain(const Span& run);

  const Description& job_;
  std::filesystem::path folder_;
  const Contents& contents_;
  Claim& claim_;
  Tally& tally_;
  Device device_;
  std::int64_t grain_;
  Sampler sampler_;
  std::map<int, std::string> failures_;
  bool has_warned_ = false;

  // Of the tar file, or the run, that is being written. The runs take turns with these.
  std::optional<PendingFile> tar_;
  std::string lines_;
  std::int64_t new_samples_ = 0;
  std::uint64_t new_bytes_ = 0;
  bool would_lose_samples_ = false;
};

}  // namespace drrkit::jobs
