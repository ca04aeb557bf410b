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
  return box_at(low(), high() - low() + 1);
}

Grid Region::box_at(const Eigen::Array3i& first, const Eigen::Array3i& size) const {
  Eigen::Matrix4d world_from_index = grid_.world_from_index();
  world_from_index.col(3) = world_from_index * Eigen::Vector4d(first.x(), first.y(), first.z(), 1);
  return {{size.x(), size.y(), size.z()}, world_from_index};
}

}  // namespace drrkit
