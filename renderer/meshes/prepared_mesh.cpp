#include "renderer/meshes/prepared_mesh.hpp"

#include <Eigen/Geometry>

namespace drrkit {
namespace {

kernels::Vec3<float> vec3_of(const Eigen::Vector3d& v) {
  return kernels::Vec3<double>{v.x(), v.y(), v.z()}.as<float>();
}

/// A large triangle is shared among threads, about one for each millimetre.
std::vector<kernels::Facet> facets_of(const Mesh& mesh) {
  constexpr double kMostThreads = 256;
  std::vector<kernels::Facet> facets;
  for (const Mesh::Triangle& triangle : mesh.triangles()) {
    kernels::Facet facet{};
    double longest = 0;
    for (int i = 0; i < 3; ++i) {
      const Point3D& corner = mesh.vertices()[triangle[i]];
      facet.corners[i] = vec3_of(corner.eigen());
      longest = std::max(longest, (corner - mesh.vertices()[triangle[(i + 1) % 3]]).norm());
    }
    facet.row_step = static_cast<short>(std::clamp(std::ceil(longest), 1.0, kMostThreads));
    for (facet.first_row = 0; facet.first_row < facet.row_step; ++facet.first_row) facets.push_back(facet);
  }
  return facets;
}

}  // namespace

PreparedMesh::PreparedMesh(const Queue& queue, const Mesh& mesh) {
  const std::vector<kernels::Facet> on_host = facets_of(mesh);
  facets = queue.upload<kernels::Facet>(on_host);
  facet_count = static_cast<int>(on_host.size());
  Eigen::AlignedBox3d box;
  for (const Point3D& vertex : mesh.vertices()) box.extend(vertex.eigen());
  centre = vec3_of(box.center());
  radius = static_cast<float>(0.501 * box.diagonal().norm());  // half, and a margin for rounding
  low = static_cast<float>(box.min().z());
  length = static_cast<float>(box.sizes().z());
}

}  // namespace drrkit
