// A scene as scatter sees it: where each material is, and how dense.
#pragma once

#include <optional>
#include <vector>

#include "drrkit/geometry/mesh.hpp"
#include "drrkit/geometry/volume.hpp"
#include "drrkit/renderer/material.hpp"
#include "renderer/projector/texel.cuh"

namespace drrkit {

/// One material of one of the scene's objects. With neither a volume nor a mesh, it is the live body's.
struct Matter {
  /// A body's water and bone or, with a `material`, that material where the volume is 1. `density` is as in
  /// ChannelScale.
  static std::vector<Matter> of_volume(int object, const Volume& volume,
                                       const std::optional<Material>& material, int density);
  static Matter of_mesh(int object, const Mesh& mesh, const Material& material, bool displaces);

  /// Relative to the material's own.
  float density_at(float value) const;
  /// In cubic millimetres.
  double box_volume() const;

  int object;
  Material material;
  Grid grid;  ///< a mesh's has one voxel, which is its box
  std::optional<Volume> volume = std::nullopt;
  kernels::Transfer transfer{};
  std::array<float, 2> shares{};  ///< of the transfer's channels
  float spongy_share = 0;         ///< of spongy_bone()
  std::optional<Mesh> mesh = std::nullopt;
  int live_channel = -1;
  int density = -1;
  bool is_bone = false, displaces = false;
  bool is_added = false;        ///< as in ChannelScale
  bool by_compression = false;  ///< as in Bending
};

/// The one that has the largest box.
const Matter& largest_of(const std::vector<Matter>& matter);

/// A volume's or a mesh's mean density, [k, j, i], in each of `cells`, whose axes are those of its grid.
std::vector<float> mean_densities(const Matter& matter, const Grid& cells);

/// In the object's coordinates. A mesh and a live body fill their boxes.
Eigen::Vector3d centre_of_mass(const Matter& matter);

}  // namespace drrkit
