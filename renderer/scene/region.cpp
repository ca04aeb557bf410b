#include "renderer/scene/region.hpp"

#include "drrkit/error.hpp"
#include "support/message.hpp"

namespace drrkit {

Body with_matched_labels(const Body& body) {
  Body matched = body;
  if (body.labels && body.labels->grid() != body.volume.grid())
    matched.labels = body.labels->resampled(body.volume.grid());
  return matched;
}

Region::Region(const Body& body, const std::vector<std::string>& patterns) : grid_(body.volume.grid()) {
  for (const std::string& pattern : patterns) {
    if (!body.labels)
      throw InvalidArgument(
          message("the structure '", pattern, "' is asked for, but the volume has no labels"));
    const std::vector<const Structure*> found = body.labels->select(pattern);
    structures_.insert(structures_.end(), found.begin(), found.end());
  }
  for_rows([&](int i, int j, int k, int count) {
    low_ = {std::min(low_[0], i), std::min(low_[1], j), std::min(low_[2], k)};
    high_ = {std::max(high_[0], i + count - 1), std::max(high_[1], j), std::max(high_[2], k)};
  });
}

Volume Region::cut_from(const Volume& volume) const {
  std::vector<float> values(box().voxel_count(), air_value(volume.unit()));
  for_voxels([&](std::size_t from, std::size_t to) { values[to] = volume.voxels()[from]; });
  return {box(), std::move(values), volume.unit()};
}

Grid Region::box() const {
  Eigen::Matrix4d world_from_index = grid_.world_from_index();
  world_from_index.col(3) = world_from_index * Eigen::Vector4d(low_[0], low_[1], low_[2], 1);
  return {{high_[0] - low_[0] + 1, high_[1] - low_[1] + 1, high_[2] - low_[2] + 1}, world_from_index};
}

}  // namespace drrkit
