#include "jobs/src/sampling/ct_cache.hpp"

#include <algorithm>
#include <utility>

#include "drrkit/concurrent_load.hpp"
#include "drrkit/error.hpp"
#include "drrkit/renderer/clipping.hpp"
#include "support/message.hpp"
#include "support/waiting.hpp"

namespace drrkit::jobs {

CtCache::CtCache(std::shared_ptr<const Description> job, Device device, const SamplerOptions& options)
    : job_(std::move(job)),
      device_(device),
      is_bounded_(options.memory.has_value()),
      caches_(options.caches),
      notes_(job_->warnings) {
  require_device(device);
  budget_ = options.memory.value_or(total_memory(device) / 4);
}

std::size_t CtCache::bytes() const {
  std::size_t total = 0;
  for (const auto& [volume, entry] : entries_) total += entry.bytes.value_or(largest_);
  return total;
}

void CtCache::finish_loading(int volume, Entry& entry) {
  if (entry.bytes) return;
  wait_interruptibly(entry.ct);
  entry.bytes = 0;
  try {
    const PreparedCt& ct = entry.ct.get();
    entry.bytes = ct.bytes();
    largest_ = std::max(largest_, ct.bytes());
    ++measured_;
    if (!ct.warnings.empty() && reported_.insert(volume).second)
      notes_.insert(notes_.end(), ct.warnings.begin(), ct.warnings.end());
  } catch (const std::exception&) {
    return;  // it is thrown again to whoever needs this CT
  }
}

bool CtCache::make_room() {
  while (bytes() + largest_ > budget_) {
    auto oldest = entries_.end();
    for (auto entry = entries_.begin(); entry != entries_.end(); ++entry) {
      if (!kept_.contains(entry->first) &&
          (oldest == entries_.end() || entry->second.last_use < oldest->second.last_use))
        oldest = entry;
    }
    if (oldest == entries_.end()) return false;
    entries_.erase(oldest);
  }
  return true;
}

void CtCache::start(int volume) {
  entries_[volume] = {std::async(std::launch::async,
                                 [this, volume] {
                                   const InterruptCheck check([this] { return is_closing_.load(); });
                                   const ConcurrentLoad load;
                                   return prepare_ct(*job_, volume, device_, keeps_hashes_);
                                 }),
                      clock_};
}

void CtCache::plan(const std::vector<int>& in_use, const std::vector<int>& coming) {
  ++clock_;
  for (auto& [volume, entry] : entries_) {
    if (!entry.bytes && entry.ct.wait_for(std::chrono::seconds(0)) == std::future_status::ready)
      finish_loading(volume, entry);
  }
  kept_ = {in_use.begin(), in_use.end()};
  if (!caches_) {
    std::erase_if(entries_, [&](const auto& entry) {
      return !kept_.contains(entry.first) && std::ranges::count(coming, entry.first) == 0;
    });
  }
  for (const int volume : in_use) {
    if (entries_.contains(volume)) continue;
    make_room();
    start(volume);
    // Under a bound, the first CT shows how large the others are likely to be.
    if (is_bounded_ && largest_ == 0) finish_loading(volume, entries_[volume]);
  }
  if (largest_ == 0) return;
  kept_.insert(coming.begin(), coming.end());
  auto loading = static_cast<std::size_t>(
      std::ranges::count_if(entries_, [](const auto& entry) { return !entry.second.bytes; }));
  for (std::size_t place = 0; const int volume : coming) {
    // Until it is ready, a CT's size is a guess, and it takes as much again. So later groups start warily.
    const bool is_next = std::cmp_less(place++, job_->order.mix());
    if (!is_next && (loading >= measured_ || (in_use.size() + place + loading) * largest_ > budget_)) return;
    if (entries_.contains(volume) || !make_room()) continue;
    start(volume);
    ++loading;
  }
}

const PreparedCt& CtCache::get(int volume) {
  Entry& entry = entries_.at(volume);
  entry.last_use = clock_;
  finish_loading(volume, entry);
  const PreparedCt& ct = entry.ct.get();
  const std::size_t needed = ct.bytes() * job_->order.mix();
  if (is_bounded_ && needed > budget_) {
    throw InvalidArgument(message("the job mixes ", job_->order.mix(), " CTs at a time, which need about ",
                                  (needed >> 20) + 1, " MiB, but the memory is bounded at ", budget_ >> 20,
                                  " MiB; raise that, or lower order.mix"));
  }
  return ct;
}

void CtCache::check_clipping(const Sample& sample) {
  if (has_noted_clipping_) return;
  const std::optional<std::string> warning = clipping_warning(sample.shot.camera, get(sample.volume).coarse);
  if (!warning) return;
  has_noted_clipping_ = true;
  notes_.push_back(
      {Note::Level::warning, one_line(job_->volumes[sample.volume].name, ": in sample ", sample.shot.sample,
                                      ", and perhaps in others, ", *warning)});
}

}  // namespace drrkit::jobs
