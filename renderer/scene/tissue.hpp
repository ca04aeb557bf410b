// A body, as the volumes that rays go through.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "drrkit/renderer/scene.hpp"
#include "renderer/scene/region.hpp"

namespace drrkit {

/// What a structure with a density factor has of a body's tissue, or of one of its fillings.
struct ScaledVolume {
  int density;  ///< among the factors of Body::densities and then Body::additions
  Volume volume;
  std::optional<Material> material;
  bool is_added = false;
};

class BodyVolumes {
 public:
  /// Throws InvalidArgument if a material is for a structure that the labels lack.
  explicit BodyVolumes(const Body& body);

  /// The body's own values, with air where a structure has another material.
  const Volume& tissue() const { return tissue_; }
  /// For each other material, a volume that is 1 where it is.
  const std::vector<std::pair<Volume, Material>>& fillings() const { return fillings_; }

  std::vector<ScaledVolume> scaled_volumes() const;
  /// What any of those volumes has of the structures that keep their mass, if anything.
  std::optional<Volume> keeping_mass(const Volume& piece) const;

  bool has(const std::string& pattern) const { return body_.labels && body_.labels->has(pattern); }
  Region region(const std::string& pattern) const { return {body_, {pattern}}; }
  /// A region that is not empty, in the form that region_transfer takes.
  Volume of_region(const Region& region) const;

 private:
  Body body_;
  Volume tissue_;
  std::vector<std::pair<Volume, Material>> fillings_;
  std::vector<unsigned char> filled_by_;  ///< for each voxel, 1 + its filling's number; empty without any
};

}  // namespace drrkit
