// What a deformation model takes from a labelled CT.
#pragma once

#include <vector>

#include "drrkit/renderer/deformation_model.hpp"
#include "renderer/deformation/postures.cuh"

namespace drrkit {

/// The maps are in host memory, and `anatomy` has no pointers yet.
struct AnatomyMaps {
  AnatomyMaps(const Body& body, const DeformationOptions& options);

  Grid grid;
  kernels::Anatomy anatomy{};
  std::vector<Point3D> joints;
  std::vector<float> distances, inside_lungs;
};

}  // namespace drrkit
