#include "drrkit/jobs/sampler.hpp"

#include <algorithm>

#include "drrkit/error.hpp"
#include "jobs/src/sampling/ct_cache.hpp"
#include "jobs/src/sampling/draw_sample.hpp"
#include "support/message.hpp"
#include "support/parallel.hpp"

namespace drrkit {
namespace {

constexpr std::int64_t kLast = std::int64_t{1} << 62;

/// The CTs of the group of `sample`. Groups with few samples render sooner than they load, so for a reader
/// that `goes_on` without a gap, it adds those of enough later ones to keep every core loading.
std::vector<int> volumes_from(const jobs::Order& order, std::int64_t sample, bool goes_on) {
  constexpr std::int64_t kFewSamples = 1024;
  const std::int64_t cores = thread_count(), end = sample + (goes_on ? kFewSamples : 1);
  std::vector<int> volumes;
  while (sample < end && std::ssize(volumes) < cores) {
    const jobs::Order::Group group = order.group_of(sample);
    volumes.insert(volumes.end(), group.volumes.begin(), group.volumes.end());
    sample = group.end;
  }
  return volumes;
}

}  // namespace

Sampler::Sampler(const Job& job, Device device, const SamplerOptions& options)
    : cache_(std::make_unique<jobs::CtCache>(jobs::Description::of(job), device, options)) {}

Sampler::Sampler(Sampler&&) noexcept = default;
Sampler& Sampler::operator=(Sampler&&) noexcept = default;
Sampler::~Sampler() = default;

Draw Sampler::draw(std::int64_t first, int count, std::optional<std::int64_t> next) {
  if (first < 0 || first > kLast || count < 1 || next.value_or(0) < 0 || next.value_or(0) > kLast) {
    throw InvalidArgument(message("cannot draw ", count, " samples from number ", first, " on"));
  }
  const jobs::Description& job = cache_->job();
  Draw draw;
  const std::int64_t end = first + count;
  for (std::int64_t number = first; number < end;) {
    const jobs::Order::Group group = job.order.group_of(number);
    const std::int64_t after = end > group.end ? group.end : next.value_or(end);
    cache_->plan(group.volumes,
                 volumes_from(job.order, after >= group.first && after < group.end ? group.end : after,
                              next.value_or(end) == end));
    for (; number < std::min(end, group.end); ++number) {
      const jobs::Order::Place place = job.order.place(group, number);
      add(draw, number, place.volume, place.view);
    }
  }
  return draw;
}

Draw Sampler::draw_chosen(std::span<const std::int64_t> numbers) {
  if (numbers.empty()) throw InvalidArgument("no sample is asked for");
  const jobs::Order& order = cache_->job().order;
  Draw draw;
  for (const std::int64_t number : numbers) {
    if (number < 0 || number > kLast) throw InvalidArgument(message("there is no sample ", number));
    const jobs::Order::Place place = order.place(order.group_of(number), number);
    cache_->plan({place.volume}, {});
    add(draw, number, place.volume, place.view);
  }
  return draw;
}

void Sampler::add(Draw& draw, std::int64_t number, int volume, std::int64_t view) {
  const jobs::Description& job = cache_->job();
  const jobs::PreparedCt& ct = cache_->get(volume);
  draw.seed_ = job.noise_seed;
  draw.wanted_ = job.wanted;
  if (draw.samples_.empty() || draw.samples_.back().volume != volume)
    draw.runs_.push_back({ct.simulator, {}, ct.model});
  const Sample& sample = draw.samples_.emplace_back(jobs::draw_sample(job, ct, number, {volume, view}));
  cache_->check_clipping(sample);
  draw.runs_.back().shots.push_back(sample.shot);
  if (sample.posture) draw.runs_.back().postures.push_back(*sample.posture);
}

std::vector<Note> Sampler::take_notes() {
  return cache_->take_notes();
}

std::size_t Sampler::bytes() const {
  return cache_->bytes();
}

}  // namespace drrkit
