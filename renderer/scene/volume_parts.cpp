#include "renderer/scene/volume_parts.hpp"

#include <limits>

namespace drrkit {

void VolumeParts::add(std::vector<VolumePart>& list, const Part& part, const Volume& volume,
                      const kernels::Transfer& transfer, bool repeats) {
  const bool is_displaced = scene_.displacing_tools > 0;
  list.push_back({part, nullptr, transfer, is_displaced ? queue_.upload(volume.voxels()) : nullptr});
  scene_.bytes += is_displaced ? volume.voxels().size_bytes() : 0;
  const Waiting waiting{&list, list.size() - 1, volume, sharpness_.try_emplace(part.object).second, repeats};
  memory_ ? waiting_.push_back(waiting) : prepare(waiting, std::nullopt);
}

void VolumeParts::prepare(const Waiting& waiting, std::optional<std::size_t> memory) {
  VolumePart& part = waiting.part();
  Sharpness& of_body = sharpness_[part.object];
  part.volume =
      std::make_shared<const PreparedVolume>(queue_, waiting.volume, part.transfer, quality_,
                                             waiting.repeats ? std::optional(of_body) : std::nullopt, memory);
  if (waiting.is_tissue) of_body = part.volume->sharpness();
  scene_.bytes += part.volume->bytes();
  if (scene_.warnings.empty()) scene_.warnings = part.volume->warnings();
}

/// Each gets the least that it needs, and then the same share of what it usually takes beyond that. The rest
/// goes to the bodies' tissue, which most samples are of.
void VolumeParts::share_out(std::size_t memory, std::span<const Needs> needs, Needs all) {
  const std::size_t surplus = left_of(memory) - std::min(left_of(memory), all.usual);
  for (std::size_t n = 0; n < needs.size(); ++n) {
    const auto [least, usual] = needs[n];
    const double spare = static_cast<double>(left_of(memory)) - static_cast<double>(all.least);
    const double share =
        std::clamp(spare / std::max(1.0, static_cast<double>(all.usual - all.least)), 0.0, 1.0);
    prepare(waiting_[n], least + static_cast<std::size_t>(share * static_cast<double>(usual - least)) +
                             (waiting_[n].is_tissue ? surplus / sharpness_.size() : 0));
    all = {all.least - least, all.usual - usual};
  }
}

void VolumeParts::finish(std::span<const LabelMap::Member> structures) {
  std::vector<Needs> needs;
  Needs all{0, 0};
  for (const Waiting& each : waiting_) {
    needs.push_back(needs_of(queue_, each.volume, each.part().transfer, quality_));
    all = {all.least + needs.back().least, all.usual + needs.back().usual};
  }
  // The map takes one sample for each plane, and a march through it as long as a few through whole stacks.
  const auto suits_map = [&] {
    return quality_ != Quality::exact && !structures.empty() && !sharpness_[0].is_sharp();
  };
  constexpr std::size_t kFewStructures = 6;
  const std::size_t memory = memory_.value_or(std::numeric_limits<std::size_t>::max()),
                    left = left_of(memory);
  if (suits_map())
    scene_.label_map = LabelMap::of(queue_, structures, left < all.usual ? 1 : kFewStructures,
                                    std::min(left - std::min(left, all.least), queue_.free_bytes() / 2));
  const std::size_t map_bytes = scene_.label_map ? scene_.label_map->bytes() : 0;
  if (memory_) share_out(memory - map_bytes, needs, all);
  // Under a budget, the sharpness is known only now, and a sharp volume may have taken more.
  if (!suits_map() || map_bytes > left_of(memory)) scene_.label_map.reset();
  if (scene_.label_map) scene_.bytes += map_bytes;
  require_within_budget("this scene", scene_.bytes, memory_);
}

}  // namespace drrkit
