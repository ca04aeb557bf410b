#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/io/note.hpp"
#include "drrkit/jobs/job.hpp"
#include "drrkit/renderer/device.hpp"

namespace drrkit {

/// One of `count` parts of a job, which may run at the same time into one folder.
struct DRRKIT_API Shard {
  int index = 0;
  int count = 1;

  /// "I/N", where I counts from 0. Throws InvalidArgument.
  static Shard parse(std::string_view text);
};

/// Where a run stands, or how it ended. The counts are of the shard's samples.
struct BatchSummary {
  struct Failure {
    std::string volume;
    std::string cause;
  };

  std::int64_t total = 0;
  std::int64_t found = 0;    ///< in the folder already
  std::int64_t written = 0;  ///< by this run; in a dry run, those whose CT was checked
  std::int64_t skipped = 0;  ///< for the failures
  std::uint64_t bytes = 0;   ///< written by this run; in a dry run, an estimate of what a run would write
  std::vector<Failure> failures;

  bool complete() const { return found + written == total; }
};

struct BatchOptions {
  Shard shard{};
  /// Each takes an equal part of the shard.
  std::vector<Device> devices{Device::cpu()};
  /// The seconds to wait for another run of these samples to end, before refusing.
  double patience = 0;
  /// Called on the caller's thread, ten times a second. If it returns false or throws, the run stops cleanly.
  std::function<bool(const BatchSummary&)> progress{};
  /// Called on the caller's thread with each warning.
  std::function<void(const Note&)> note{};
};

/// Writes those of the shard's samples that `folder` lacks. A CT that cannot be used is skipped and listed.
/// Throws FileError if the folder holds another job, is in use for these samples or cannot be written, and
/// DeviceError. However it ends, all that the manifests list is whole.
DRRKIT_API BatchSummary run_batch(const Job& job, const std::filesystem::path& folder,
                                  const BatchOptions& options = {});

/// Checks the folder, reads every file that the shard needs, and estimates its size. All that it writes is
/// `contact_sheet`, a PNG of some samples with their targets, unless that path is empty.
DRRKIT_API BatchSummary dry_run(const Job& job, const std::filesystem::path& folder,
                                const std::filesystem::path& contact_sheet, const BatchOptions& options = {});

/// "auto" (the first GPU, or else the CPU), "all" (every GPU), or devices between commas. Throws
/// InvalidArgument. It does not check that a device which is named exists.
DRRKIT_API std::vector<Device> parse_devices(std::string_view text);

}  // namespace drrkit
