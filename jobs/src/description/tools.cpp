#include <cmath>
#include <set>

#include "drrkit/io/mesh_file.hpp"
#include "jobs/src/description/sections.hpp"
#include "support/text.hpp"

namespace drrkit::jobs {
namespace {

/// Each form of each copy is a channel of every ray.
constexpr std::size_t kMostForms = 64;
/// How far a tool strays from the isocentre by default, in mm along each axis.
constexpr double kUsualToolShift = 30;

/// A tool that drrkit makes, with its defaults. A bend is the rms turn in degrees over 100 mm.
struct BuiltInTool {
  std::string_view mesh;
  ToolRanges::Kind kind;
  double length, diameter, bend;
  const char* material;
};
constexpr BuiltInTool kBuiltInTools[] = {
    {"wire", ToolRanges::Kind::rigid, kWireLength, kWireDiameter, 0, "steel"},
    {"screw", ToolRanges::Kind::rigid, kScrewLength, kScrewDiameter, 0, "steel"},
    {"guide_wire", ToolRanges::Kind::curved, 400, 0.9, 30, "steel"},
    // A polymer that is filled with barium, spread over its lumen.
    {"catheter", ToolRanges::Kind::curved, 400, 2.3, 40, "BaSO4@0.5+polyethylene@0.7"},
    // What soft tissue has over the lung that it replaces.
    {"nodule", ToolRanges::Kind::nodule, 0, 12, 0, "water@0.85"}};

/// A ball with a few lobes, within that diameter.
Mesh make_nodule(double diameter) {
  constexpr double kLobes = 0.1;
  const Mesh ball = make_sphere(1, 3);
  std::vector<Point3D> vertices;
  for (const auto& [x, y, z] : ball.vertices()) {
    const double bulge = std::sin(4 * x + 1) * std::sin(3 * y + 2) * std::sin(5 * z);
    vertices.push_back(Point3D{} + Vector3D{x, y, z} * (diameter / 2 * (1 - kLobes + kLobes * bulge)));
  }
  return {std::move(vertices), ball.triangles()};
}

/// At the greatest length and diameter that are drawn.
Mesh read_built_in_mesh(const YamlNode& node, const BuiltInTool& built_in, ToolRanges& ranges) {
  if (node["mesh_unit"]) node["mesh_unit"].fail(" is for a file; a built-in mesh is in mm");
  const bool is_nodule = built_in.kind == ToolRanges::Kind::nodule;
  if (is_nodule && node["length"]) node["length"].fail(" has no meaning for a nodule, which has a diameter");
  ranges.length = node["length"].range_or(Range::of(built_in.length), 0, kMaxDistance);
  ranges.diameter =
      node["diameter"].range_or(Range::of(built_in.diameter), is_nodule ? 0.1 : 0, kMaxDistance);
  ranges.bend = node["bend"].range_or(Range::of(built_in.bend), 0, 360);
  ranges.kind = ranges.bend.high > 0 || node["along"] ? ToolRanges::Kind::curved : built_in.kind;
  if (is_nodule) return make_nodule(ranges.diameter.high);
  const auto make = built_in.mesh == "screw" ? make_screw : make_wire;
  return node.with_line([&] {
    if (ranges.length.varies() || ranges.diameter.varies()) make(ranges.length.low, ranges.diameter.low);
    return make(ranges.length.high, ranges.diameter.high);
  });
}

Mesh read_mesh_file(const YamlNode& node, Description& job) {
  if (node["length"] || node["diameter"])
    node.fail(": only a built-in mesh has a length and a diameter, and '", io::printable(node["mesh"].text()),
              "' is taken for a file");
  const fs::path file = file_at(node["mesh"], job);
  const MeshOptions options{node["mesh_unit"] ? node["mesh_unit"].text() : ""};
  const auto [mesh, notes] = node.with_line([&] { return import_mesh(file, options); });
  keep_warnings(file, notes, job.warnings);
  for (const Point3D& vertex : mesh.vertices()) job.contents.add(vertex.x).add(vertex.y).add(vertex.z);
  return mesh;
}

void check_keys(const YamlNode& node, bool can_bend) {
  const auto exclude = [&](bool applies, std::initializer_list<const char*> keys, const std::string& why) {
    for (const char* key : keys) {
      if (applies && node[key]) node[key].fail(" has no meaning ", why);
    }
  };
  exclude(node["fixed"].flag(), {"aim", "shift", "primary", "secondary", "roll", "inside", "along", "count"},
          "for a fixed tool");
  exclude(static_cast<bool>(node["along"]),
          {"aim", "shift", "primary", "secondary", "roll", "inside", "bend"}, "along a vessel");
  exclude(static_cast<bool>(node["inside"]), {"aim", "shift"}, "beside inside");
  exclude(!can_bend, {"along", "bend"},
          message("for '", io::printable(node["mesh"].text()),
                  "'; it is for a wire, a guide_wire or a catheter"));
}

ToolRanges read_tool(const YamlNode& node, Description& job) {
  const auto* built_in =
      std::ranges::find(kBuiltInTools, node.checked("tools")["mesh"].word(), &BuiltInTool::mesh);
  const bool is_file = built_in == std::end(kBuiltInTools);
  check_keys(node, !is_file && built_in->mesh != "screw" && built_in->kind != ToolRanges::Kind::nodule);
  const std::string name = node["name"] ? node["name"].text() : fs::path(node["mesh"].text()).stem().string();
  ToolRanges ranges{.name = name, .target = name, .forms = {}};
  const Mesh mesh = is_file ? read_mesh_file(node, job) : read_built_in_mesh(node, *built_in, ranges);
  const auto [low, high] = std::ranges::minmax(mesh.vertices(), {}, &Point3D::z);
  ranges.extent = {low.z, high.z};

  const YamlNode material = node["material"];
  std::vector<std::string> texts{is_file ? "steel" : built_in->material};
  if (material) {
    const auto [nodes, numbers] = material.options();
    ranges.material = numbers;
    texts.clear();
    for (const YamlNode& each : nodes) texts.push_back(each.text());
  }
  ranges.displaces = node["displaces"].chance();
  const bool is_flexible = ranges.kind == ToolRanges::Kind::curved || ranges.length.varies() ||
                           ranges.diameter.varies() || ranges.material.varies() || ranges.displaces.varies();
  for (const std::string& text : texts) {
    for (const double displaces : ranges.displaces.levels()) {
      ranges.forms.push_back({name,
                              mesh,
                              material.with_line([&] { return Material::parse(text); }),
                              displaces != 0,
                              {},
                              is_flexible});
      ranges.materials.push_back(text);
    }
  }
  ranges.fixed = node["fixed"].flag();
  if (const YamlNode probability = node["probability"]) ranges.probability = probability.number(0, 1);
  ranges.count = node["count"].range_or(ranges.count, 0, kMostForms);
  if (ranges.count.is_even() && (ranges.count.low != std::floor(ranges.count.low) ||
                                 ranges.count.high != std::floor(ranges.count.high)))
    node["count"].fail(" must be whole numbers");
  ranges.angles = read_angles(node, {{-180, 180}, {-60, 60}, {-180, 180}});
  ranges.aim = read_aim(node, kUsualToolShift);
  ranges.inside = node["inside"].texts();
  ranges.along = node["along"].texts();
  if (node["inside"] || node["along"]) require_labels(node[node["inside"] ? "inside" : "along"], job);
  return ranges;
}

}  // namespace

void read_tools(const YamlNode& root, Description& job) {
  // The random streams before it are those of SceneImage::Purpose.
  std::uint64_t stream = 3;
  std::set<std::string> names;
  std::size_t more_forms = 0;
  for (const YamlNode& node : root["tools"].items()) {
    ToolRanges ranges = read_tool(node, job);
    ranges.stream = stream++;
    for (const auto copies = std::max(1L, std::lround(ranges.count.high)); ranges.copy < copies;
         ++ranges.copy) {
      if (ranges.copy > 0) {
        ranges.name = message(ranges.target, ' ', ranges.copy + 1);
        ranges.stream = Checksum().add("copy of ").add(ranges.name).value();
      }
      if (!names.insert(ranges.name).second)
        node.fail(": two are called '", io::printable(ranges.name), "'; give each a name");
      more_forms += ranges.forms.size() - (ranges.copy == 0 ? 1 : 0);
      if (more_forms > kMostForms)
        node.fail(": counts and choices of materials may add at most ", kMostForms, " tools to a job");
      job.tools.push_back(ranges);
    }
  }
}

}  // namespace drrkit::jobs
