#include <cstdint>
#include <limits>

#include "renderer/scene/region.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

/// For each voxel, the body that gets it.
using Owners = std::vector<std::uint16_t>;

/// Each body gets every structure, with those voxels that are its own.
void share_labels(const Labels& labels, const Owners& owners, std::vector<Body>& bodies) {
  std::vector<std::vector<Structure>> shared(bodies.size());
  for (const Structure& structure : labels.structures()) {
    for (std::vector<Structure>& each : shared) each.push_back({structure.id, structure.name, {}});
    for (const Structure::Run& run : structure.runs) {
      for (std::size_t at = run.start; at < run.start + run.length; ++at)
        extend_runs(shared[owners[at]].back().runs, at, 1);
    }
  }
  for (std::size_t b = 0; b < bodies.size(); ++b) {
    bodies[b].labels = Labels(labels.grid(), std::move(shared[b]));
    bodies[b] = with_matched_labels(bodies[b]);
  }
}

/// Landmarks are mostly on a bone's surface, so the nearest voxel need not be the bone's.
int owner_near(const Point3D& position, const Grid& grid, const Owners& owners) {
  constexpr double kReach = 2;
  const Eigen::Array3d index = grid.to_index(position).eigen();
  const Eigen::Array3d size = Eigen::Array3i(grid.size().data()).cast<double>();
  const Eigen::Array3i low = (index - kReach).ceil().max(0).min(size).cast<int>();
  const Eigen::Array3i high = (index + kReach).floor().max(-1).min(size - 1).cast<int>();
  int owner = 0;
  double nearest = kReach;
  for (int k = low[2]; k <= high[2]; ++k) {
    for (int j = low[1]; j <= high[1]; ++j) {
      for (int i = low[0]; i <= high[0]; ++i) {
        const double distance = (Eigen::Array3d(i, j, k) - index).matrix().norm();
        if (owners[grid.offset(i, j, k)] == 0 || distance > nearest) continue;
        owner = owners[grid.offset(i, j, k)];
        nearest = distance;
      }
    }
  }
  return owner;
}

}  // namespace

std::vector<Body> split(const Body& body, const std::vector<std::vector<std::string>>& groups) {
  require_that(groups.size() < std::numeric_limits<Owners::value_type>::max(), groups.size(),
               " groups are too many to split a volume into");
  const Body whole = with_matched_labels(body);
  const Volume& volume = whole.volume;
  const float air = air_value(volume.unit());
  std::vector<float> rest(volume.voxels().begin(), volume.voxels().end());
  Owners owners(rest.size());
  std::vector<Body> bodies{{volume}};
  for (const std::vector<std::string>& group : groups) {
    const Region region(whole, group);
    if (region.is_empty()) {
      throw InvalidArgument(message("group ", bodies.size() - 1, group.empty() ? "" : " ('" + group[0] + "')",
                                    " has no voxel in the volume"));
    }
    std::vector<float> voxels(region.box().voxel_count(), air);
    region.for_voxels([&](std::size_t from, std::size_t to) {
      if (owners[from] != 0) return;
      owners[from] = static_cast<Owners::value_type>(bodies.size());
      voxels[to] = std::exchange(rest[from], air);
    });
    bodies.push_back({Volume(region.box(), std::move(voxels), volume.unit())});
  }
  bodies[0].volume = Volume(volume.grid(), std::move(rest), volume.unit());
  if (whole.labels) share_labels(*whole.labels, owners, bodies);
  for (Body& each : bodies) {
    each.materials = whole.materials;
    each.densities = whole.densities;
    each.keep_mass = whole.keep_mass;
    each.additions = whole.additions;
  }
  bodies[0].extend_ends = whole.extend_ends;
  for (const Landmark& landmark : whole.landmarks) {
    bodies[owner_near(landmark.position, volume.grid(), owners)].landmarks.push_back(landmark);
  }
  return bodies;
}

}  // namespace drrkit
