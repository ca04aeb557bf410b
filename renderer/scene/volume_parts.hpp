#pragma once

#include <map>
#include <optional>
#include <vector>

#include "renderer/projector/plan.hpp"
#include "renderer/scene/prepared_scene.hpp"

namespace drrkit {

/// Prepares a scene's volumes, which share its memory budget. Under one they wait until all are known.
class VolumeParts {
 public:
  VolumeParts(PreparedScene& scene, const Queue& queue, Quality quality, std::optional<std::size_t> memory)
      : scene_(scene), queue_(queue), quality_(quality), memory_(memory) {}

  /// Appends to one of the scene's lists. An object's first volume is its tissue, whose steps a later one may
  /// `repeat`.
  void add(std::vector<VolumePart>& list, const Part& part, const Volume& volume,
           const kernels::Transfer& transfer, bool repeats);
  /// After all else of the scene has its memory. Throws InvalidArgument if the budget is too small.
  void finish(std::span<const LabelMap::Member> structures);

 private:
  struct Waiting {
    std::vector<VolumePart>* list;
    std::size_t index;
    Volume volume;
    bool is_tissue, repeats;

    VolumePart& part() const { return (*list)[index]; }
  };

  void prepare(const Waiting& waiting, std::optional<std::size_t> memory);
  void share_out(std::size_t memory, std::span<const Needs> needs, Needs all);
  std::size_t left_of(std::size_t memory) const { return memory - std::min(memory, scene_.bytes); }

  PreparedScene& scene_;
  const Queue& queue_;
  Quality quality_;
  std::optional<std::size_t> memory_;
  std::vector<Waiting> waiting_;
  std::map<int, Sharpness> sharpness_;  ///< of each body
};

}  // namespace drrkit
