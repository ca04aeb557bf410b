#include "renderer/scene/label_map.hpp"

#include <algorithm>
#include <limits>

namespace drrkit {

using kernels::LabelVoxels;

std::size_t LabelMap::bytes_of(const Grid& grid) {
  return 2 * grid.voxel_count() + sizeof(*LabelVoxels::blocks) * grid.voxel_count() / LabelVoxels::kBlock /
                                      LabelVoxels::kBlock / LabelVoxels::kBlock;
}

LabelMap::LabelMap(const Queue& queue, const Grid& grid, std::span<const unsigned char> labels,
                   std::vector<int> first_channels)
    : grid_(grid),
      first_channels_(std::move(first_channels)),
      first_channels_on_device_(queue.upload<int>(first_channels_)),
      memory_(queue.allocate<unsigned char>(bytes_of(grid))),
      map_{{grid.size()[0], grid.size()[1], grid.size()[2]},
           memory_.get(),
           memory_.get() + labels.size(),
           reinterpret_cast<unsigned short*>(memory_.get() + 2 * labels.size())} {
  constexpr int kBlock = LabelVoxels::kBlock;
  queue.copy_in(map_.i_fastest, labels.data(), labels.size());
  queue.for_cells(kernels::IndexLabels{map_}, map_.size.x / kBlock, map_.size.y / kBlock,
                  map_.size.z / kBlock);
}

std::optional<LabelMap> LabelMap::of(const Queue& queue, std::span<const Member> members, std::size_t fewest,
                                     std::size_t most_bytes) {
  if (members.size() < fewest) return std::nullopt;
  Eigen::Array3i low = members[0].region.low(), high = low;
  for (const Member& member : members) {
    low = low.min(member.region.low());
    high = high.max(member.region.high());
  }
  low -= LabelVoxels::kPadding;
  const Eigen::Array3i size =
      (high + LabelVoxels::kPadding - low + LabelVoxels::kBlock) / LabelVoxels::kBlock * LabelVoxels::kBlock;
  if (size.maxCoeff() > Grid::kMaxSide || size.cast<double>().prod() > std::numeric_limits<int>::max())
    return std::nullopt;
  const Grid grid = members[0].region.box_at(low, size);
  if (bytes_of(grid) > most_bytes) return std::nullopt;

  // Small structures first, so that one which gathers many others does not shut those out.
  std::vector<std::pair<std::size_t, const Member*>> by_size;
  for (const Member& member : members) by_size.emplace_back(member.region.box().voxel_count(), &member);
  std::ranges::sort(by_size);
  std::vector<unsigned char> labels(grid.voxel_count());
  std::vector<int> first_channels;
  for (const auto& [voxels, member] : by_size) {
    const auto row = [&](int i, int j, int k, int count) {
      return std::span(labels).subspan(grid.offset(i - low.x(), j - low.y(), k - low.z()), count);
    };
    bool overlaps = false;
    member->region.for_rows(
        [&](int i, int j, int k, int count) { overlaps |= std::ranges::max(row(i, j, k, count)) != 0; });
    if (overlaps || first_channels.size() + 1 == LabelVoxels::kMixed) continue;
    first_channels.push_back(member->first_channel);
    member->region.for_rows([&](int i, int j, int k, int count) {
      std::ranges::fill(row(i, j, k, count), first_channels.size());
    });
  }
  if (first_channels.size() < fewest) return std::nullopt;
  return LabelMap(queue, grid, labels, std::move(first_channels));
}

}  // namespace drrkit
