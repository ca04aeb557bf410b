// PLY, OFF, 3MF and GLB, through Assimp.
#include <assimp/scene.h>

#include <assimp/Importer.hpp>

#include "io/common/refusal.hpp"
#include "io/src/meshes/soup.hpp"

namespace drrkit::io {
namespace {

void add_scene_node(const aiScene& scene, const aiNode& node, const aiMatrix4x4& world_from_parent,
                    TriangleSoup& soup) {
  const aiMatrix4x4 world_from_node = world_from_parent * node.mTransformation;
  std::vector<int> corners;
  for (const unsigned number : std::span(node.mMeshes, node.mNumMeshes)) {
    const aiMesh& mesh = *scene.mMeshes[number];
    const std::size_t first = soup.vertices.size();
    for (const aiVector3D& vertex : std::span(mesh.mVertices, mesh.mNumVertices)) {
      const aiVector3D placed = world_from_node * vertex;
      soup.vertices.push_back({placed.x, placed.y, placed.z});
    }
    for (const aiFace& face : std::span(mesh.mFaces, mesh.mNumFaces)) {
      corners.clear();
      for (const unsigned index : std::span(face.mIndices, face.mNumIndices))
        corners.push_back(static_cast<int>(first + index));
      soup.add_polygon(corners);
    }
  }
  for (const aiNode* child : std::span(node.mChildren, node.mNumChildren))
    add_scene_node(scene, *child, world_from_node, soup);
}

/// Assimp 6 never gets past a comment in an OFF file.
std::string without_comments(std::string_view text) {
  std::string kept;
  bool is_comment = false;
  for (const char each : text) {
    is_comment = each == '#' || (is_comment && each != '\n' && each != '\r');
    if (!is_comment) kept += each;
  }
  return kept;
}

}  // namespace

TriangleSoup parse_with_assimp(std::string_view bytes, const std::string& extension) {
  if (bytes.empty()) refuse("it is empty");
  // Assimp would look for it until its time runs out.
  if (extension == "ply" && bytes.find("end_header") == std::string_view::npos)
    refuse("it is cut short, or is no .ply mesh: its header has no end");
  const std::string off = extension == "off" ? without_comments(bytes) : "";
  if (!off.empty()) bytes = off;
  return parse_isolated(bytes.size(), [&] {
    Assimp::Importer importer;
    const aiScene* scene = importer.ReadFileFromMemory(bytes.data(), bytes.size(), 0, extension.c_str());
    if (scene == nullptr || scene->mRootNode == nullptr) {
      refuse("it is damaged, or is no .", extension, " mesh (", printable(importer.GetErrorString(), 200),
             ")");
    }
    TriangleSoup soup;
    add_scene_node(*scene, *scene->mRootNode, {}, soup);
    if (soup.triangles.empty()) refuse("it has no faces; if it is a point cloud, make a surface of it first");
    return soup;
  });
}

}  // namespace drrkit::io
