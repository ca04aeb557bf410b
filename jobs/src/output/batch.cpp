#include "drrkit/jobs/batch.hpp"

#include <charconv>

#include "drrkit/error.hpp"
#include "drrkit/interrupt.hpp"
#include "jobs/src/output/changed_inputs.hpp"
#include "jobs/src/output/device_writer.hpp"
#include "jobs/src/output/layout_index.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace drrkit {

Shard Shard::parse(std::string_view text) {
  Shard shard{-1, 0};
  const std::size_t slash = std::min(text.find('/'), text.size());
  const auto read = [](std::string_view part, int& value) {
    return std::from_chars(part.begin(), part.end(), value).ptr == part.end();
  };
  if (!read(text.substr(0, slash), shard.index) ||
      !read(text.substr(std::min(slash + 1, text.size())), shard.count) || shard.index < 0 ||
      shard.index >= shard.count) {
    throw InvalidArgument(message("the shard '", text, "' is not I/N with I from 0 to N - 1"));
  }
  return shard;
}

std::vector<Device> parse_devices(std::string_view text) {
  if (text == "auto") return {choose_device().device};
  std::vector<Device> devices;
  if (text == "all") {
    require_device(Device::cuda());
    devices.reserve(gpu_count());
    for (int index = 0; index < gpu_count(); ++index) devices.push_back(Device::cuda(index));
    return devices;
  }
  for (std::size_t at = 0, end = 0; at <= text.size(); at = end + 1) {
    end = std::min(text.find(',', at), text.size());
    devices.push_back(Device::parse(text.substr(at, end - at)));
  }
  return devices;
}

BatchSummary run_batch(const Job& given, const std::filesystem::path& folder, const BatchOptions& options) {
  using namespace jobs;
  const Job job = as_in_folder(given, folder, options);
  if (options.devices.empty()) throw InvalidArgument("a run needs a device");
  for (const Device device : options.devices) require_device(device);
  const SampleRange samples = samples_of(job, options.shard);
  ShardLock shard_lock(job, folder, options);
  const ExistingSamples existing(job, folder, samples);
  RunStatus status(samples.size(), existing.whole.size());
  status.add_notes(existing.warnings);

  const std::int64_t count = std::ssize(options.devices);
  // For each device. With two, one batch is encoded while the next renders; each holds a batch in memory.
  constexpr std::int64_t kFewestWriters = 2, kMostWriters = 32;
  const auto writers = static_cast<std::size_t>(
      std::clamp<std::int64_t>(thread_count() / count, kFewestWriters, kMostWriters));
  std::vector<std::future<void>> tasks;
  try {
    for (std::int64_t index = 0; index < count; ++index) {
      tasks.push_back(std::async(std::launch::async, [&, index] {
        const InterruptCheck check([&] { return status.is_stopping.load(); });
        try {
          DeviceWriter(job, folder, existing, shard_lock, status, options.devices[index])
              .write(samples.part(index, count, block_size(job)), writers);
        } catch (const Interrupted&) {
          return;  // whoever stopped the run gives the reason
        } catch (...) {
          status.is_stopping = true;
          throw;
        }
      }));
    }
    tasks.push_back(std::async(std::launch::async, [&] {
      compare_touched_inputs(*Description::of(job), folder, existing, status);
    }));
    for (std::future<void>& task : tasks) {
      while (task.wait_for(std::chrono::milliseconds(100)) != std::future_status::ready) {
        status.report(options);
        InterruptCheck::poll();
      }
      task.get();
    }
  } catch (...) {
    status.is_stopping = true;
    throw;
  }
  BatchSummary summary = status.report(options);
  shard_lock.close_manifest();
  if (!status.is_stopping) write_index(*Description::of(job), folder);
  return summary;
}

}  // namespace drrkit
