#include "renderer/scatter/matter.hpp"

#include <Eigen/Geometry>
#include <algorithm>

#include "geometry/common/voxelise.hpp"
#include "renderer/projector/transfer.hpp"
#include "support/parallel.hpp"

namespace drrkit {
namespace {

/// The attenuation that is bone's in a skeletal tissue, beyond the transfer's own second channel. After
/// Schneider, Bortfeld and Schlegel (2000), such a tissue begins at 120 HU, and is cortical bone in marrow,
/// for which water stands here. The transfer mixes bone with the densest soft tissue instead. That gives
/// spongy bone too little calcium, which matters to scattered photons: they have less energy.
float spongy_bone(const kernels::Transfer& transfer, float value) {
  constexpr auto kWater = static_cast<float>(kWaterAttenuation);
  constexpr float kLeastSkeletal = 1.12F * kWater;
  static const auto cortical = static_cast<float>(Material::parse("bone").attenuation(kReferenceKev));
  const float whole = transfer(value, 0) * transfer.units[0];
  if (whole <= kLeastSkeletal) return 0;
  return std::min(whole, cortical * (whole - kWater) / (cortical - kWater)) -
         transfer(value, 1) * transfer.units[1];
}

/// The voxels along one axis that a cell has a part of, each with its share of the cell.
using Overlaps = std::vector<std::pair<int, float>>;

std::vector<Overlaps> overlaps_along(const Eigen::Matrix4d& voxel_from_cell, int axis, int cells,
                                     int voxels) {
  const double step = voxel_from_cell(axis, axis);
  std::vector<Overlaps> all(cells);
  for (int cell = 0; cell < cells; ++cell) {
    const double low = voxel_from_cell(axis, 3) + (cell - 0.5) * step + 0.5, high = low + step;
    for (int voxel = std::max(0, static_cast<int>(low)); voxel < voxels && voxel < high; ++voxel)
      all[cell].emplace_back(voxel, (std::min(high, voxel + 1.0) - std::max<double>(low, voxel)) / step);
  }
  return all;
}

std::vector<float> volume_densities(const Matter& matter, const Volume& volume, const Grid& cells) {
  const Eigen::Matrix4d voxel_from_cell = matter.grid.index_from_world() * cells.world_from_index();
  const auto along = [&](int axis) {
    return overlaps_along(voxel_from_cell, axis, cells.size()[axis], matter.grid.size()[axis]);
  };
  const std::array overlaps{along(0), along(1), along(2)};
  std::vector<float> means(cells.voxel_count());
  parallel_for(overlaps[2].size(), [&](std::size_t z) {
    std::vector<float> row(matter.grid.size()[0]);
    for (int y = 0; y < cells.size()[1]; ++y) {
      std::ranges::fill(row, 0.0F);
      for (const auto& [k, k_share] : overlaps[2][z]) {
        for (const auto& [j, j_share] : overlaps[1][y]) {
          const float* values = &volume.voxels()[matter.grid.offset(0, j, k)];
          for (std::size_t i = 0; i < row.size(); ++i)
            row[i] += k_share * j_share * matter.density_at(values[i]);
        }
      }
      for (int x = 0; x < cells.size()[0]; ++x) {
        for (const auto& [i, share] : overlaps[0][x])
          means[cells.offset(x, y, static_cast<int>(z))] += share * row[i];
      }
    }
  });
  return means;
}

}  // namespace

std::vector<Matter> Matter::of_volume(int object, const Volume& volume,
                                      const std::optional<Material>& material, int density) {
  const kernels::Transfer transfer = material ? region_transfer(volume, 1) : tissue_transfer(volume);
  Matter first{.object = object,
               .material = material.value_or(Material::parse("water")),
               .grid = volume.grid(),
               .volume = volume,
               .transfer = transfer,
               .shares = {transfer.units[0], 0},
               .density = density};
  if (material) return {first};
  // The second channel is the part of the first that is bone's.
  const auto per = [](const Material& each) {
    return static_cast<float>(1 / each.attenuation(kReferenceKev));
  };
  first.shares[0] *= per(first.material);
  if (transfer.channels == 1) return {first};
  first.shares[1] = -transfer.units[1] * per(first.material);
  Matter bone = first;
  bone.material = Material::parse("bone");
  bone.shares = {0, transfer.units[1] * per(bone.material)};
  // `bone_contrast` scales the transfer's bone alone, as it does in the primary beam.
  Matter spongy = bone;
  bone.is_bone = true;
  spongy.shares = {};
  spongy.spongy_share = per(bone.material);
  first.spongy_share = -per(first.material);
  return {first, bone, spongy};
}

float Matter::density_at(float value) const {
  return shares[0] * transfer(value, 0) + shares[1] * transfer(value, 1) +
         (spongy_share == 0 ? 0 : spongy_share * spongy_bone(transfer, value));
}

Matter Matter::of_mesh(int object, const Mesh& mesh, const Material& material, bool displaces) {
  Eigen::AlignedBox3d box;
  for (const Point3D& vertex : mesh.vertices()) box.extend(vertex.eigen());
  return {.object = object,
          .material = material,
          .grid = Grid::centred({1, 1, 1}, Vector3D::from(box.sizes()), Point3D::from(box.center())),
          .mesh = mesh,
          .displaces = displaces};
}

double Matter::box_volume() const {
  return std::abs(grid.world_from_index().determinant()) * static_cast<double>(grid.voxel_count());
}

const Matter& largest_of(const std::vector<Matter>& matter) {
  return *std::ranges::max_element(matter, {}, &Matter::box_volume);
}

std::vector<float> mean_densities(const Matter& matter, const Grid& cells) {
  return matter.volume ? volume_densities(matter, *matter.volume, cells)
                       : voxelise(matter.mesh.value(), cells);
}

Eigen::Vector3d centre_of_mass(const Matter& matter) {
  constexpr int kSamples = 24;  // along each axis
  const Eigen::Array3d size = Eigen::Array3i(matter.grid.size().data()).cast<double>();
  Eigen::Vector4d sums = Eigen::Vector4d::Zero();
  for (int n = 0; n < kSamples * kSamples * kSamples; ++n) {
    const Eigen::Array3i sample(n % kSamples, n / kSamples % kSamples, n / kSamples / kSamples);
    const Eigen::Array3d place = (sample.cast<double>() + 0.5) * size / kSamples;
    const Eigen::Array3i voxel = place.cast<int>();
    const Eigen::Vector4d index = (place - 0.5).matrix().homogeneous();
    // The least weight keeps the centre of an empty volume finite.
    const double mass =
        matter.volume
            ? std::max(1e-30F, matter.transfer(matter.volume->at(voxel.x(), voxel.y(), voxel.z()), 0))
            : 1;
    sums += mass * index;
  }
  return (matter.grid.world_from_index() * sums).hnormalized();
}

}  // namespace drrkit
