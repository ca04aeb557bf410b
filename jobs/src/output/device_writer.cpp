#include "jobs/src/output/device_writer.hpp"

#include "drrkit/error.hpp"
#include "jobs/src/output/changed_inputs.hpp"
#include "jobs/src/output/tar.hpp"
#include "jobs/src/sampling/ct_cache.hpp"
#include "support/message.hpp"

namespace drrkit::jobs {

namespace {

/// The first of the samples that show one CT, as many as are rendered at once; and that CT.
std::pair<SampleRange, int> next_run(const Description& job, Device device, const SampleRange& left) {
  // Enough to fill a GPU; on the CPU, little enough to stop soon when asked.
  const std::int64_t values = std::int64_t{1} << (device.is_cuda() ? 21 : 18);
  const std::int64_t most =
      std::clamp<std::int64_t>(values / (std::int64_t{job.panel.width} * job.panel.height), 1, 64);
  const Order::Group group = job.order.group_of(left.first);
  const int volume = job.order.place(group, left.first).volume;
  SampleRange run{left.first, left.first + 1};
  while (run.end < std::min(left.end, group.end) && run.size() < most &&
         job.order.place(group, run.end).volume == volume)
    ++run.end;
  return {run, volume};
}

}  // namespace

DeviceWriter::DeviceWriter(const Job& job, fs::path folder, const ExistingSamples& existing,
                           ShardLock& shard_lock, RunStatus& status, Device device)
    : job_(*Description::of(job)),
      folder_(std::move(folder)),
      existing_(existing),
      shard_lock_(shard_lock),
      status_(status),
      device_(device),
      block_size_(block_size(job)),
      sampler_(job, device, {.caches = false}) {
  CtCache::of(sampler_).keep_hashes();
}

std::int64_t DeviceWriter::first_needed(std::int64_t from, std::int64_t end) const {
  if (from % block_size_ != 0) return from;
  const std::int64_t absent = existing_.whole.first_absent(from);
  return absent >= end ? end : absent / block_size_ * block_size_;
}

std::optional<Draw> DeviceWriter::draw(const SampleRange& run, int volume, std::int64_t next) {
  try {
    if (!failures_.contains(volume)) {
      Draw drawn = sampler_.draw(run.first, static_cast<int>(run.size()), next);
      status_.add_notes(sampler_.take_notes());
      hashes_[volume] = CtCache::of(sampler_).hashes(volume);
      compare_hashes(job_, volume, hashes_[volume], existing_, status_);
      const auto miss = std::ranges::find(drawn.samples(), true, &Sample::misses);
      if (miss != drawn.samples().end() && !std::exchange(has_warned_of_miss_, true)) {
        status_.add_notes({{Note::Level::warning,
                            message("sample ", miss->shot.sample,
                                    " sees no anatomy; the manifest marks each such one with \"misses\"")}});
      }
      return drawn;
    }
  } catch (const FileError& error) {
    failures_[volume] = error.what();
  }
  std::int64_t lacking = 0;
  for (std::int64_t sample = run.first; sample < run.end; ++sample)
    lacking += existing_.whole.contains(sample) ? 0 : 1;
  status_.add_skipped(lacking, {job_.volumes[volume].name, failures_[volume]});
  return std::nullopt;
}

void DeviceWriter::store(const SampleRange& run, const std::vector<Sample>& samples,
                         const InputHashes& hashes, const Radiographs& rendered,
                         const std::shared_future<void>& before) {
  const bool is_tar = job_.output.is_tar();
  std::string members, lines;
  std::uint64_t bytes = 0;
  std::int64_t added = 0;
  for (int view = 0; view < std::ssize(samples); ++view) {
    const Record record = make_record(job_, device_, samples[view], hashes, rendered, view);
    const auto lost = existing_.geometry_of_missing.find(record.id);
    if (lost != existing_.geometry_of_missing.end() && lost->second != read_line(record.line).geometry) {
      throw FileError(one_line(
          "sample ", record.id,
          " does not get the camera or landmarks that its manifest lists, so the files of ",
          job_.volumes[samples[view].volume].name, " have changed; write the job to another folder"));
    }
    if (is_tar) members += tar_members(record);
    for (const Record::File& file : is_tar ? std::span<const Record::File>() : record.files) {
      PendingFile pending(folder_ / file.name);
      pending.append(file.bytes);
      pending.commit();
      bytes += file.bytes.size();
    }
    if (!existing_.listed.contains(record.id)) lines += record.line;
    added += existing_.whole.contains(record.id) ? 0 : 1;
  }
  if (before.valid()) before.get();
  if (!members.empty()) {
    if (!tar_) tar_.emplace(folder_ / tar_name(job_, run.first));
    tar_->append(members);
  }
  for (std::int64_t sample = run.first; sample < run.end && samples.empty(); ++sample)
    would_lose_samples_ |= existing_.listed.contains(sample);
  lines_ += lines;
  new_samples_ += added;
  new_bytes_ += bytes + members.size() + lines.size();
  if (run.end % block_size_ == 0 || run.end == job_.order.size()) commit_block(run);
}

void DeviceWriter::commit_block(const SampleRange& run) {
  if (tar_ && would_lose_samples_) {
    status_.add_notes({{Note::Level::warning,
                        tar_name(job_, run.first) +
                            " stays as it is, since it has samples of a CT that cannot be read now"}});
  } else {
    if (tar_) {
      tar_->append(end_of_tar());
      tar_->commit();
    }
    shard_lock_.list(lines_);
    status_.add_written(new_samples_, new_bytes_);
  }
  tar_.reset();
  lines_.clear();
  new_samples_ = 0;
  new_bytes_ = 0;
  would_lose_samples_ = false;
}

void DeviceWriter::write(const SampleRange& samples, std::size_t writers) {
  std::deque<std::shared_future<void>> storing;
  for (std::int64_t at = first_needed(samples.first, samples.end);
       at < samples.end && !status_.is_stopping;) {
    auto [run, volume] = next_run(job_, device_, {at, samples.end});
    for (std::int64_t end = at + 1; end < run.end; ++end) {
      if (job_.output.is_tar() ? end % block_size_ == 0 : existing_.whole.contains(end)) run.end = end;
    }
    at = first_needed(run.end, samples.end);
    const std::optional<Draw> drawn = draw(run, volume, at);
    if (storing.size() >= writers) {
      storing.front().get();
      storing.pop_front();
    }
    // The task lets go of the one before it, or all of them would stay in memory as a chain.
    storing.emplace_back(
        std::async(std::launch::async,
                   [this, span = run, each = drawn ? drawn->samples() : std::vector<Sample>(),
                    hashes = hashes_[volume], rendered = drawn ? drawn->render() : Radiographs(),
                    before = storing.empty() ? std::shared_future<void>() : storing.back()]() mutable {
                     store(span, each, hashes, std::exchange(rendered, {}), std::exchange(before, {}));
                   }));
  }
  for (const std::shared_future<void>& task : storing) task.get();
}

}  // namespace drrkit::jobs
