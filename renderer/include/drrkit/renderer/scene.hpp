// What a Simulator renders. Wherever a structure is named, the name may have the wildcards * and ?, and then
// stands for all the structures that match.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/labels.hpp"
#include "drrkit/geometry/landmark.hpp"
#include "drrkit/geometry/mesh.hpp"
#include "drrkit/geometry/volume.hpp"
#include "drrkit/renderer/material.hpp"

namespace drrkit {

/// A material that fills a structure beside its own tissue, as a contrast agent does.
struct Addition {
  std::string structure;
  Material material;
  double amount = 1;  ///< a factor on the material's density, from 0 to 20. A view may give its own
};

/// A volume that moves as one. Its values become a mixture of water and cortical bone.
struct Body {
  Volume volume;
  /// On any grid: they are matched by position.
  std::optional<Labels> labels = std::nullopt;
  /// Structures whose voxels are of another material. Where two overlap, the earlier one counts.
  std::vector<std::pair<std::string, Material>> materials{};
  std::vector<Landmark> landmarks{};
  /// Structures, each with a factor on its attenuation. A view may give factors of its own. Where two
  /// overlap, the earlier one counts.
  std::vector<std::pair<std::string, double>> densities{};
  /// The millimetres by which it goes on past each end of its volume: see the function of this name.
  double extend_ends = 0;
  /// Structures, such as lungs, that keep their mass under a displacement field: they thin as they expand.
  std::vector<std::string> keep_mass{};
  std::vector<Addition> additions{};
};

/// A closed mesh of one material.
struct Tool {
  std::string name;
  Mesh mesh;
  Material material;
  /// Whether it takes the place of the bodies' tissue, or adds to it.
  bool displaces = false;
  std::vector<Landmark> landmarks{};
  /// Each view may then give it a tool_shape. Its landmarks, and scatter, keep to the mesh as it is.
  bool is_flexible = false;
};

/// For Shot::settings. A mesh's extent along its z axis is laid evenly along `path`, in the mesh's own
/// coordinates, and its x and y are multiplied by `thickness`. Throws InvalidArgument for a path of no
/// length.
DRRKIT_API std::vector<double> tool_shape(std::span<const Point3D> path, double thickness = 1);

/// Which pixels a target's mask has, in place of all that its rays meet.
struct MaskRule {
  std::string target;
  std::optional<double> least_mm = std::nullopt;  ///< of the target on a ray
  std::string cover{};                            ///< structures or a tool that hide it; may be empty
  double most_cover_mm = 0;
};

/// A volume that is read from the caller's memory at every call: see Exposures::fractions. It cannot be
/// calibrated, so it takes one sample from each plane, or at Quality::exact has each cell integrated.
struct LiveBody {
  Grid grid;
  std::vector<Material> materials;
};

/// The scene's objects are its bodies, then its tools, then its live body. Each has a motion in each view.
struct Scene {
  std::vector<Body> bodies{};
  std::vector<Tool> tools{};
  /// The structures and tools whose lengths, masks and shares can be rendered.
  std::vector<std::string> targets{};
  std::optional<LiveBody> live = std::nullopt;
  std::vector<MaskRule> mask_rules{};
  /// Masks leave out what the collimator, a round field or the shutter hides.
  bool masks_in_field = false;
};

/// What the groups leave of `body`, and then a body for each group of structures. Together they attenuate as
/// `body` does, and one that moves leaves air behind. A landmark goes with a group that is within two voxels.
DRRKIT_API std::vector<Body> split(const Body& body, const std::vector<std::vector<std::string>>& groups);

/// The mixture that a body's values stand for, as a LiveBody of {water, bone} takes it: [2, k, j, i].
DRRKIT_API std::vector<float> tissue_fractions(const Volume& volume);

}  // namespace drrkit
