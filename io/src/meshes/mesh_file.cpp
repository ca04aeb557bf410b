#include "drrkit/io/mesh_file.hpp"

#include <Eigen/Geometry>

#include "io/common/input.hpp"
#include "io/common/numbers.hpp"
#include "io/src/meshes/soup.hpp"
#include "io/src/notes.hpp"
#include "support/text.hpp"

namespace drrkit {
namespace io {
namespace {

constexpr std::uint64_t kMaxMeshBytes = std::uint64_t{1} << 30;

std::function<TriangleSoup(std::string_view)> mesh_parser(const fs::path& path) {
  if (has_ending(path, ".stl")) return parse_stl;
  if (has_ending(path, ".obj")) return parse_obj;
  if (has_ending(path, ".vtp")) return parse_vtp;
  if (has_ending(path, ".vtk")) return parse_legacy_vtk;
  for (const char* extension : {"ply", "off", "3mf", "glb"}) {
    if (has_ending(path, message('.', extension)))
      return [extension](std::string_view bytes) { return parse_with_assimp(bytes, extension); };
  }
  return nullptr;
}

/// A marker bead may be half a millimetre across, and a wire as thin, but nothing is smaller or both short
/// and thinner. Nothing is longer than a patient's table.
void check_size_in_mm(const Mesh& mesh, Notes& notes) {
  Eigen::AlignedBox3d box;
  for (const Point3D& vertex : mesh.vertices()) box.extend(vertex.eigen());
  const double longest = box.sizes().maxCoeff(), shortest = box.sizes().minCoeff();
  if ((longest < 12 && shortest < 0.45) || longest > 2500) {
    warn(notes, "it measures ", box.sizes().x(), " x ", box.sizes().y(), " x ", box.sizes().z(),
         " mm, which suggests another unit; give its unit with --mesh-unit or a job's mesh_unit (um, mm, cm, "
         "m or inch)");
  }
}

}  // namespace
}  // namespace io

LoadedMesh import_mesh(const std::filesystem::path& path, const MeshOptions& options) {
  const std::optional<double> mm =
      options.unit.empty() ? 1 : io::millimetres_in(lower(options.unit) == "in" ? "inch" : options.unit);
  if (!mm) io::refuse("the mesh's unit is '", printable(options.unit), "'; choose um, mm, cm, m or inch");
  return io::reading(path, [&] {
    const auto parse = io::mesh_parser(path);
    if (!parse)
      io::refuse(
          "a mesh must be a .stl, .obj, .ply, .off, .vtk, .vtp, .3mf or .glb file; export it as one of "
          "these");
    const io::InputFile file(path);
    if (file.size() > io::kMaxMeshBytes)
      io::refuse("a mesh may have ", io::kMaxMeshBytes >> 20, " MiB at most");
    const std::string bytes = file.read(0, file.size());
    io::TriangleSoup soup = parse(bytes);
    const bool is_ras = soup.is_ras || bytes.substr(0, 1024).find("SPACE=RAS") != std::string::npos;
    const double sideways = is_ras ? -*mm : *mm;
    std::vector<Point3D> vertices;
    vertices.reserve(soup.vertices.size());
    for (const auto& [x, y, z] : soup.vertices) vertices.push_back({sideways * x, sideways * y, *mm * z});
    LoadedMesh loaded{Mesh(std::move(vertices), std::move(soup.triangles)), {}};
    if (is_ras) io::inform(loaded.notes, "converted from RAS to LPS");
    for (const std::string& warning : loaded.mesh.warnings()) io::warn(loaded.notes, warning);
    if (options.unit.empty()) io::check_size_in_mm(loaded.mesh, loaded.notes);
    return loaded;
  });
}

bool is_mesh_file(const std::filesystem::path& path) {
  return io::mesh_parser(path) != nullptr;
}

Mesh read_mesh(const std::filesystem::path& path) {
  return import_mesh(path).mesh;
}

}  // namespace drrkit
