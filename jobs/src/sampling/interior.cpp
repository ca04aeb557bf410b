#include "jobs/src/sampling/interior.hpp"

#include <Eigen/Geometry>
#include <algorithm>
#include <numbers>
#include <numeric>
#include <queue>

#include "geometry/common/polyline.hpp"
#include "geometry/common/runs.hpp"
#include "renderer/deformation/distance_transform.hpp"
#include "support/require.hpp"

namespace drrkit::jobs {
namespace {

constexpr double kMostInteriorCells = 1e6;
/// A tip lies past this share of the longest way.
constexpr double kLeastWay = 0.3;
/// A catheter strays from the middle by up to this share of the room about it, over about this many mm.
constexpr double kStray = 0.5, kStrayLength = 150;

/// Cubic cells, with one outside the structures all round.
Grid grid_about(const Labels& labels) {
  Eigen::AlignedBox3d box;
  for (const Structure& structure : labels.structures()) {
    for_each_row(structure.runs, labels.grid(), [&](int i, int j, int k, int count) {
      for (const int end : {i, i + count - 1})
        box.extend(labels.grid().to_world({1.0 * end, 1.0 * j, 1.0 * k}).eigen());
    });
  }
  require_that(!box.isEmpty(), "it has no voxel of the structure that a tool is to lie in");
  const Eigen::Vector3d voxel = labels.grid().spacing().eigen();
  const Eigen::Array3d extent = box.sizes().array() + voxel.maxCoeff();
  const double cell = std::max(voxel.minCoeff() / 2, std::cbrt(extent.prod() / kMostInteriorCells));
  const Eigen::Array3i size = (extent / cell).cast<int>() + 4;
  return Grid::centred({size.x(), size.y(), size.z()}, {cell, cell, cell}, Point3D::from(box.center()));
}

}  // namespace

Interior::Interior(const Labels& structures, bool is_vessel) {
  const Grid grid = grid_about(structures);
  const auto [ni, nj, nk] = grid.size();
  const double cell = grid.spacing().x;
  const std::vector<std::uint8_t> inside = structures.resampled(grid).mask("*");
  std::vector<float> steps(inside.size());
  std::ranges::transform(inside, steps.begin(), [](std::uint8_t is_in) { return is_in != 0 ? kNoSeed : 0; });
  transform_to_distances(steps, grid.size());
  std::vector<int> node_at(inside.size(), -1);
  for (int at = 0; at < std::ssize(inside); ++at) {
    if (inside[at] == 0) continue;
    node_at[at] = static_cast<int>(nodes_.size());
    nodes_.push_back(
        {grid.to_world(Point3D::from(Eigen::Vector3i(at % ni, at / ni % nj, at / ni / nj).cast<double>())),
         (steps[at] - 0.5) * cell});
  }
  require_that(!nodes_.empty(), "the structure that a tool is to lie in is too thin");
  tips_.resize(nodes_.size());
  std::iota(tips_.begin(), tips_.end(), 0);
  std::ranges::stable_sort(tips_, std::greater{}, [&](int node) { return nodes_[node].depth; });
  if (!is_vessel) return;

  // Only the widest part counts, with what is joined to it.
  find_ways(grid, node_at, tips_[0]);
  std::erase_if(tips_, [&](int node) { return std::isinf(nodes_[node].distance); });
  const int entry =
      std::ranges::min(tips_, {}, [&](int node) { return nodes_[node].place.z - 1.5 * nodes_[node].depth; });
  find_ways(grid, node_at, entry);
  const double longest =
      nodes_[std::ranges::max(tips_, {}, [&](int node) { return nodes_[node].distance; })].distance;
  std::erase_if(tips_, [&](int node) { return nodes_[node].distance < kLeastWay * longest; });
  require_that(longest > 4 * cell, "the vessel is too short for a tool to lie along it");
  const double bottom = std::ranges::min(structures.grid().corners(), {}, &Point3D::z).z;
  is_cut_ = nodes_[entry].place.z - nodes_[entry].depth < bottom + 2 * cell;
}

// Dijkstra's search, in which a step costs more the nearer it is to the wall.
void Interior::find_ways(const Grid& grid, const std::vector<int>& node_at, int entry) {
  std::vector<double> costs(nodes_.size(), HUGE_VAL);
  for (Node& node : nodes_) node.distance = HUGE_VAL;
  nodes_[entry].previous = -1;
  costs[entry] = nodes_[entry].distance = 0;
  std::priority_queue<std::pair<double, int>, std::vector<std::pair<double, int>>, std::greater<>> open;
  for (open.emplace(0, entry); !open.empty();) {
    const auto [cost, from] = open.top();
    open.pop();
    if (cost > costs[from]) continue;
    const Eigen::Array3i at = grid.to_index(nodes_[from].place).eigen().array().round().cast<int>();
    for (int n = 0; n < 27; ++n) {
      const int to = node_at[grid.offset(at.x() + n % 3 - 1, at.y() + n / 3 % 3 - 1, at.z() + n / 9 - 1)];
      if (to < 0) continue;
      const double mm = (nodes_[to].place - nodes_[from].place).norm(),
                   total = cost + mm / (nodes_[to].depth * nodes_[to].depth);
      if (total >= costs[to]) continue;
      nodes_[to].previous = from;
      nodes_[to].distance = nodes_[from].distance + mm;
      open.emplace(costs[to] = total, to);
    }
  }
}

int Interior::choose(double clearance, Random& random) const {
  const double least = std::min(clearance, nodes_[tips_[0]].depth);
  const auto end = std::ranges::partition_point(tips_, [&](int node) { return nodes_[node].depth >= least; });
  return tips_[random.below(end - tips_.begin())];
}

Point3D Interior::point(double clearance, Random& random) const {
  return nodes_[choose(clearance, random)].place;
}

std::vector<Point3D> Interior::way(double clearance, double length, Random& random) const {
  int node = choose(clearance, random);
  // A tip near the wall would leave the middle at a right angle.
  while (nodes_[node].previous >= 0 && nodes_[nodes_[node].previous].previous >= 0 &&
         nodes_[nodes_[node].previous].depth > 1.1 * nodes_[node].depth)
    node = nodes_[node].previous;
  const double start = nodes_[node].distance, phases[] = {random.unit(), random.unit(), random.unit()};
  std::vector<Point3D> way;
  for (; node >= 0; node = nodes_[node].previous) {
    const auto stray = [&](int axis) {
      return std::sin(2 * std::numbers::pi *
                      (phases[axis] + nodes_[node].distance / kStrayLength * (1 + axis / 3.0) / 2));
    };
    way.push_back(nodes_[node].place +
                  Vector3D{stray(0), stray(1), stray(2)} * (kStray / std::sqrt(3) * nodes_[node].depth));
    if (start - nodes_[node].distance > 1.5 * length) break;
  }
  constexpr int kSmoothings = 40;
  for (int pass = 0; pass < kSmoothings; ++pass) {
    for (std::size_t n = 1; n + 1 < way.size(); ++n)
      way[n] = way[n] + ((way[n - 1] - way[n]) + (way[n + 1] - way[n])) / 4;
  }
  if (node < 0 && is_cut_) way.push_back(way.back() + Vector3D{0, 0, -length});
  return way;
}

}  // namespace drrkit::jobs
