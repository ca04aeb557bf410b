#include "jobs/src/description/order.hpp"

#include <algorithm>
#include <bit>

#include "jobs/src/description/hash.hpp"

namespace drrkit::jobs {

Order::Order(const std::vector<std::int64_t>& views, int mix, int run, std::uint64_t seed,
             const Order& earlier)
    : earlier_(earlier.size() > 0 ? std::make_shared<Order>(earlier) : nullptr),
      starts_{earlier.size()},
      run_(run),
      seed_(seed) {
  for (const std::int64_t count : views) {
    starts_.push_back(starts_.back() + count);
    uneven_ |= count != views[0];
  }
  mix_ = uneven_ ? 1 : std::min(mix, static_cast<int>(views.size()));
}

/// A permutation that needs no table: Feistel rounds, repeated until the result is in range.
int Order::shuffled(std::int64_t slot, std::int64_t pass) const {
  if (pass == 0 || uneven_) return static_cast<int>(slot);
  const std::uint64_t count = starts_.size() - 1;
  const auto half = static_cast<int>(std::bit_width(count) + 1) / 2;
  const std::uint64_t mask = (std::uint64_t{1} << half) - 1;
  std::uint64_t x = slot;
  do {
    Random keys(seed_, pass, ~std::uint64_t{0});
    for (int round = 0; round < 8; ++round) {
      x = (x & mask) << half | ((x >> half ^ splitmix64(keys.bits() ^ (x & mask))) & mask);
    }
  } while (x >= count);
  return static_cast<int>(x);
}

Order::Group Order::group_of(std::int64_t sample) const {
  const std::int64_t pass = sample / size();
  Group group = group_in(sample % size(), pass);
  group.first += pass * size();
  group.end += pass * size();
  return group;
}

Order::Group Order::group_in(std::int64_t within, std::int64_t pass) const {
  if (within < starts_[0]) return earlier_->group_in(within, pass);
  const std::int64_t slot = std::ranges::upper_bound(starts_, within) - starts_.begin() - 1;
  // The groups' sizes differ by one at most, so that the last is no lone CT.
  const std::int64_t count = std::ssize(starts_) - 1;
  const std::int64_t groups = (count + mix_ - 1) / mix_;
  const std::int64_t index = ((slot + 1) * groups - 1) / count;
  const std::int64_t begin = index * count / groups;
  const std::int64_t end = (index + 1) * count / groups;
  Group group{starts_[begin], starts_[end], {}, starts_[0] / count, views(static_cast<int>(begin))};
  for (std::int64_t member = begin; member < end; ++member) group.volumes.push_back(shuffled(member, pass));
  return group;
}

Order::Place Order::place(const Group& group, std::int64_t sample) const {
  const std::int64_t members = std::ssize(group.volumes);
  const std::int64_t before = (sample - group.first) / (members * run_) * run_;  // views in earlier rounds
  const std::int64_t in_round = sample - group.first - before * members;
  const std::int64_t run = std::min<std::int64_t>(run_, group.views - before);
  return {group.volumes[in_round / run], group.first_view + before + in_round % run};
}

}  // namespace drrkit::jobs
