#pragma once

#include <atomic>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "drrkit/jobs/sampler.hpp"
#include "jobs/src/sampling/prepared_ct.hpp"

namespace drrkit::jobs {

/// The CTs that are on a device, or on their way there. Those that were used longest ago make room.
class CtCache {
 public:
  CtCache(std::shared_ptr<const Description> job, Device device, const SamplerOptions& options);
  /// Stops the CTs that are still loading.
  ~CtCache() { is_closing_ = true; }

  static CtCache& of(Sampler& sampler) { return *sampler.cache_; }

  const Description& job() const { return *job_; }

  /// Says which CTs are in use and which come next, and starts to load as many as there is room for.
  void plan(const std::vector<int>& in_use, const std::vector<int>& coming);
  /// One of those in use. It waits for it, and throws what its loading threw.
  const PreparedCt& get(int volume);

  /// Hashing takes a pass over each CT, so only those who ask before the first `plan` get the hashes.
  void keep_hashes() { keeps_hashes_ = true; }
  const InputHashes& hashes(int volume) { return get(volume).hashes.value(); }

  /// Notes the first sample whose camera clips its CT, which is one of those in use.
  void check_clipping(const Sample& sample);

  std::vector<Note> take_notes() { return std::exchange(notes_, {}); }
  std::size_t bytes() const;

 private:
  struct Entry {
    std::shared_future<PreparedCt> ct;
    std::uint64_t last_use = 0;
    std::optional<std::size_t> bytes = std::nullopt;  ///< unknown while it loads
  };

  void finish_loading(int volume, Entry& entry);
  /// Whether another CT fits, after dropping those that are not to be kept.
  bool make_room();
  void start(int volume);

  std::shared_ptr<const Description> job_;
  Device device_;
  bool is_bounded_, caches_, keeps_hashes_ = false;
  std::size_t budget_;
  std::size_t largest_ = 0;   ///< the guess for a CT that is not loaded yet
  std::size_t measured_ = 0;  ///< the CTs that it rests on
  std::uint64_t clock_ = 0;
  bool has_noted_clipping_ = false;
  std::set<int> kept_, reported_;
  std::vector<Note> notes_;
  std::atomic<bool> is_closing_ = false;
  std::map<int, Entry> entries_;  ///< last, since its end waits for threads that read the other members
};

}  // namespace drrkit::jobs
