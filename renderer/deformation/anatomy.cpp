#include "renderer/deformation/anatomy.hpp"

#include <Eigen/Geometry>
#include <algorithm>

#include "geometry/common/runs.hpp"
#include "renderer/deformation/distance_transform.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace drrkit {
namespace {

constexpr double kStepsInDiagonal = 48, kStepsInDiagonalWithBones = 200, kMarginsInDiagonal = 12;
/// Each bone has a map of this many floats at most.
constexpr double kMostNodes = 1 << 26;
/// In steps of the grid. The nodes about a bone's point lie up to a cell's diagonal away, so its rigid zone
/// goes a little beyond its own cells. A narrower gap than this would fold as the field is interpolated.
constexpr float kRigidMargin = 0.5F, kLeastGap = 3;
/// Unlabelled tissue stays at rest where it attenuates over this many times as much as water: 200 HU.
constexpr double kLeastBone = 1.2;
/// The diaphragm's travel falls to nothing over this share of the lungs' width, at the wall of the chest.
constexpr double kWallShare = 0.08;

Grid grid_for(const Body& body, const DeformationOptions& options) {
  Eigen::AlignedBox3d box;
  for (const Point3D& corner : body.volume.grid().corners()) box.extend(corner.eigen());
  const double diagonal = 2 * body.volume.grid().radius();
  const double spacing = options.spacing.value_or(
      diagonal / (options.bones.empty() ? kStepsInDiagonal : kStepsInDiagonalWithBones));
  const double margin = options.margin.value_or(diagonal / kMarginsInDiagonal);
  require_within("the margin", margin, 0, 2 * diagonal);
  require_within("the spacing", spacing, diagonal / Grid::kMaxSide * 8, diagonal);
  const Eigen::Array3d size =
      ((box.sizes().array() + 2 * Eigen::Array3d(margin, margin, margin + body.extend_ends)) / spacing)
          .ceil() +
      1;
  require_that(size.prod() <= kMostNodes && size.maxCoeff() <= Grid::kMaxSide, "a spacing of ", spacing,
               " mm gives ", size.prod(), " nodes, and a model has at most ", kMostNodes,
               "; choose a larger one");
  return Grid::centred({static_cast<int>(size.x()), static_cast<int>(size.y()), static_cast<int>(size.z())},
                       {spacing, spacing, spacing}, Point3D::from(box.center()));
}

/// Calls `visit(place)` for each voxel of the structures, in a grid's index space.
template <typename Visit>
void for_places(const Body& body, const std::vector<std::string>& patterns, const Grid& grid,
                const Visit& visit) {
  require_that(!patterns.empty(), "a bone needs at least one structure");
  if (!body.labels)
    throw InvalidArgument(
        message("the structure '", patterns[0], "' is asked for, but the volume has no labels"));
  const Eigen::Affine3d to_grid(grid.index_from_world() * body.labels->grid().world_from_index());
  bool is_empty = true;
  for (const std::string& pattern : patterns) {
    for (const Structure* structure : body.labels->select(pattern)) {
      for_each_row(structure->runs, body.labels->grid(), [&](int i, int j, int k, int count) {
        for (int n = 0; n < count; ++n) {
          const Eigen::Array3d place = to_grid * Eigen::Vector3d(i + n, j, k);
          if ((place < 0).any() || (place > Eigen::Array3i(grid.size().data()).cast<double>() - 1).any())
            continue;
          visit(place);
          is_empty = false;
        }
      });
    }
  }
  require_that(!is_empty, "the structure '", patterns[0], "' has no voxel in the volume");
}

/// Seeds for transform_to_distances: the nodes whose cells are bone on average, so that a single noisy voxel
/// holds no tissue at rest.
std::vector<float> seeds_at_rest(const Volume& volume, const Grid& grid) {
  const Eigen::Affine3d to_grid(grid.index_from_world() * volume.grid().world_from_index());
  const double air = air_value(volume.unit()), least = air + kLeastBone * (water_value(volume.unit()) - air);
  std::vector<float> excess(grid.voxel_count());
  const auto [ni, nj, nk] = volume.grid().size();
  for (int k = 0; k < nk; ++k) {
    for (int j = 0; j < nj; ++j) {
      for (int i = 0; i < ni; ++i) {
        const Eigen::Array3i node = ((to_grid * Eigen::Vector3d(i, j, k)).array() + 0.5).cast<int>();
        excess[grid.offset(node.x(), node.y(), node.z())] += static_cast<float>(volume.at(i, j, k) - least);
      }
    }
  }
  for (float& value : excess) value = value > 0 ? 0 : kNoSeed;
  return excess;
}

void map_bones(const Body& body, const std::vector<Bone>& bones, AnatomyMaps& maps) {
  require_that(bones.size() <= kernels::kMaxBones, "a model has at most ", kernels::kMaxBones, " bones, not ",
               bones.size());
  const Grid& grid = maps.grid;
  const auto spacing = static_cast<float>(maps.anatomy.grid.spacing);
  // Voxels that are larger than the grid's cells leave nodes between them.
  const auto between =
      static_cast<float>(std::max(0.0, body.volume.grid().spacing().eigen().maxCoeff() / spacing - 2) / 2);
  std::vector<float> at_rest = seeds_at_rest(body.volume, grid);
  const auto add_map = [&](std::vector<float> seeds, float margin) {
    transform_to_distances(seeds, grid.size());
    const auto farthest = static_cast<float>(2 * grid.radius());
    for (const float steps : seeds) maps.distances.push_back(std::min((steps - margin) * spacing, farthest));
  };
  for (const Bone& bone : bones) {
    std::vector<float> seeds(grid.voxel_count(), kNoSeed);
    Eigen::Vector4d sum = Eigen::Vector4d::Zero();
    for_places(body, bone.structures, grid, [&](const Eigen::Array3d& place) {
      sum += place.matrix().homogeneous();
      for (int corner = 0; corner < 8; ++corner) {
        const auto side = [&](int a) {
          return static_cast<int>((corner >> a & 1) != 0 ? std::ceil(place[a]) : place[a]);
        };
        seeds[grid.offset(side(0), side(1), side(2))] = 0;
      }
    });
    maps.joints.push_back(bone.joint.value_or(grid.to_world(Point3D::from(sum.hnormalized()))));
    require_that(maps.joints.back().eigen().allFinite(), "the joint of '", bone.structures[0],
                 "' is not finite");
    add_map(std::move(seeds), kRigidMargin + between);
    // A label misses some of its bone's edge, which must not hold the tissue back.
    const std::span<const float> own = std::span(maps.distances).last(grid.voxel_count());
    for (std::size_t node = 0; node < own.size(); ++node) {
      if (own[node] < spacing) at_rest[node] = kNoSeed;
    }
  }
  add_map(std::move(at_rest), kRigidMargin + between);
  maps.anatomy.skeleton = {static_cast<int>(bones.size()), nullptr, nullptr, kLeastGap * spacing};
}

void map_lungs(const Body& body, const std::vector<std::string>& lungs, AnatomyMaps& maps) {
  const Grid& grid = maps.grid;
  const int width = grid.size()[0], height = grid.size()[1];
  std::vector<float> lowest(static_cast<std::size_t>(width) * height, kNoSeed);
  Eigen::AlignedBox3d box;
  for_places(body, lungs, grid, [&](const Eigen::Array3d& place) {
    box.extend(place.matrix());
    const Eigen::Array3i node = (place + 0.5).cast<int>();
    float& own = lowest[grid.offset(node.x(), node.y(), 0)];
    own = std::min(own, static_cast<float>(place.z()));
  });
  // In the front half, what lies between the lungs is the heart, which goes with them. Behind it is the
  // spine.
  std::vector<float>& inside = maps.inside_lungs;
  inside.assign(lowest.size(), 0);
  for (int y = 0; y < height; ++y) {
    const std::span<const float> row = std::span(lowest).subspan(grid.offset(0, y, 0), width);
    const auto is_lung = [](float z) { return z < kNoSeed; };
    for (int x = 0; x < width; ++x) {
      if (is_lung(row[x]) || (y < box.center().y() && std::ranges::any_of(row.first(x), is_lung) &&
                              std::ranges::any_of(row.subspan(x), is_lung)))
        inside[grid.offset(x, y, 0)] = kNoSeed;
    }
  }
  transform_to_distances(inside, {width, height, 1});
  const auto wall = static_cast<float>(std::max(1.0, kWallShare * box.sizes().x()));
  for (float slope = 0; float& value : inside) value = kernels::smoothstep((value - 0.5F) / wall, slope);

  // Most columns end on the diaphragm. Those at the rim end higher, on the wall.
  std::erase(lowest, kNoSeed);
  std::ranges::sort(lowest);
  const double spacing = maps.anatomy.grid.spacing;
  const Point3D corner = grid.to_world(Point3D::from(box.max()));
  maps.anatomy.lungs = {
      nullptr, static_cast<float>(corner.z),
      static_cast<float>(std::max(1.0, box.max().z() - lowest[lowest.size() * 2 / 3]) * spacing),
      static_cast<float>(corner.y), static_cast<float>(std::max(1.0, box.sizes().y()) * spacing)};
}

}  // namespace

AnatomyMaps::AnatomyMaps(const Body& body, const DeformationOptions& options)
    : grid(grid_for(body, options)) {
  const Point3D origin = grid.to_world({}), centre = body.volume.grid().centre();
  anatomy.grid = {
      {grid.size()[0], grid.size()[1], grid.size()[2]}, {origin.x, origin.y, origin.z}, grid.spacing().x};
  anatomy.centre = {centre.x, centre.y, centre.z};
  if (!options.bones.empty()) map_bones(body, options.bones, *this);
  if (!options.lungs.empty()) map_lungs(body, options.lungs, *this);
}

}  // namespace drrkit
