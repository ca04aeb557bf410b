#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace drrkit::jobs {

/// Which CT each sample shows. The CTs come in groups, which take turns in short runs until each has had its
/// views: so a batch mixes CTs, a launch renders several views, and memory holds one group. The first pass
/// takes the CTs as listed, and each later one shuffles them.
class Order {
 public:
  struct Place {
    int volume = 0;
    std::int64_t view = 0;
  };
  struct Group {
    std::int64_t first = 0;
    std::int64_t end = 0;
    std::vector<int> volumes;
    std::int64_t first_view = 0, views = 0;  ///< of each of those
  };

  Order() = default;
  /// `views` is for each volume. Where they differ, the volumes follow one another unmixed. They come
  /// after the samples of an `earlier` order of the same volumes, which keep their numbers.
  Order(const std::vector<std::int64_t>& views, int mix, int run, std::uint64_t seed, const Order& earlier);
  Order(const std::vector<std::int64_t>& views, int mix, int run, std::uint64_t seed)
      : Order(views, mix, run, seed, Order()) {}

  std::int64_t size() const { return starts_.back(); }
  std::int64_t views(int volume) const { return starts_[volume + 1] - starts_[volume]; }
  int mix() const { return mix_; }
  Group group_of(std::int64_t sample) const;
  /// For a sample of `group`.
  Place place(const Group& group, std::int64_t sample) const;

 private:
  int shuffled(std::int64_t slot, std::int64_t pass) const;

  /// For sample `within` of a pass.
  Group group_in(std::int64_t within, std::int64_t pass) const;

  std::shared_ptr<const Order> earlier_;
  std::vector<std::int64_t> starts_{0};
  bool uneven_ = false;
  int mix_ = 1;
  int run_ = 1;
  std::uint64_t seed_ = 0;
};

}  // namespace drrkit::jobs
