#pragma once

#include "drrkit/geometry/mesh.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/meshes/crossing.cuh"

namespace drrkit {

/// A closed mesh on a device.
struct PreparedMesh {
  PreparedMesh(const Queue& queue, const Mesh& mesh);

  Buffer<kernels::Facet> facets;
  int facet_count;
  kernels::Vec3<float> centre;  ///< of a ball that holds it
  float radius;
  float low, length;  ///< its extent along z
};

}  // namespace drrkit
