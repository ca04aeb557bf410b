#include "renderer/scene/prepared_scene.hpp"

#include <algorithm>

#include "drrkit/error.hpp"
#include "renderer/physics/settings.hpp"
#include "renderer/projector/transfer.hpp"
#include "renderer/scene/tissue.hpp"
#include "renderer/scene/volume_parts.hpp"
#include "support/message.hpp"

namespace drrkit {
namespace {

/// A ray that merely grazes a tool is not in its mask.
constexpr float kShortestChord = 1e-3F;

std::vector<double> densities_of(const Scene& scene) {
  std::vector<double> factors;
  for (const Body& body : scene.bodies) {
    for (const auto& [pattern, factor] : body.densities) {
      check_range(message("the density of '", pattern, "'"), factor, kDensityRules);
      factors.push_back(factor);
    }
    for (const Addition& addition : body.additions) {
      check_range(message("the amount in '", addition.structure, "'"), addition.amount, kDensityRules);
      factors.push_back(addition.amount);
    }
  }
  return factors;
}

std::vector<double> shapes_of(const Scene& scene) {
  std::vector<double> shapes;
  for (const Tool& tool : scene.tools) {
    if (!tool.is_flexible) continue;
    const auto [low, high] = std::ranges::minmax(tool.mesh.vertices(), {}, &Point3D::z);
    std::ranges::copy(tool_shape(std::array{Point3D{0, 0, low.z}, Point3D{0, 0, high.z}}),
                      std::back_inserter(shapes));
  }
  return shapes;
}

}  // namespace

class PreparedScene::Builder {
 public:
  Builder(PreparedScene& prepared, const Queue& queue, Quality quality, std::optional<std::size_t> memory)
      : prepared_(prepared), queue_(queue), quality_(quality), parts_(prepared, queue, quality, memory) {}

  void add_body(const Body& body) {
    const int object = static_cast<int>(bodies_.size());
    const BodyVolumes& volumes = bodies_.emplace_back(body);
    centres_.push_back(body.volume.grid().centre());
    if (object == 0) {
      prepared_.cut_ends.emplace(body.volume);
      prepared_.cut_tissue = queue_.upload<unsigned char>(prepared_.cut_ends->tissue());
    }
    add_volume(object, {-1, volumes.tissue(), std::nullopt});
    std::vector<ScaledVolume> pieces{{-1, volumes.tissue(), std::nullopt}};
    for (const auto& [inside, material] : volumes.fillings()) pieces.push_back({-1, inside, material});
    for (const ScaledVolume& scaled : volumes.scaled_volumes())
      pieces.emplace_back(scaled).density += density_count_;
    for (const ScaledVolume& piece : std::span(pieces).subspan(1)) add_volume(object, piece);
    for (const ScaledVolume& piece : pieces) {
      if (const std::optional<Volume> kept = volumes.keeping_mass(piece.volume))
        add_volume(object, {piece.density, *kept, piece.material, piece.is_added}, true);
    }
    density_count_ += static_cast<int>(body.densities.size() + body.additions.size());
    add_landmarks(body.landmarks, object);
  }

  void add_tool(const Tool& tool) {
    const auto object = static_cast<int>(centres_.size());
    const PreparedMesh mesh(queue_, tool.mesh);
    centres_.push_back({mesh.centre.x, mesh.centre.y, mesh.centre.z});
    std::vector<Substance> substances{{Substance::Kind::length, tool.material}};
    if (prepared_.tools_cover) substances.push_back({Substance::Kind::coverage});
    prepared_.tools.push_back(
        {attenuating(object, substances), mesh, tool.displaces, tool.is_flexible ? flexible_tools_++ : -1});
    if (prepared_.physics.scatter)
      matter_.push_back(Matter::of_mesh(object, tool.mesh, tool.material, tool.displaces));
    prepared_.blurred_parts.back().is_tool = true;
    prepared_.bytes += sizeof(kernels::Facet) * mesh.facet_count;
    add_landmarks(tool.landmarks, object);
  }

  void add_live(const LiveBody& live) {
    if (live.materials.empty()) throw InvalidArgument("a live body needs at least one material");
    if (prepared_.displacing_tools > 0)
      throw InvalidArgument("a tool cannot displace a live body; let it add");
    std::vector<Substance> substances;
    for (const Material& material : live.materials) {
      matter_.push_back({.object = prepared_.objects - 1,
                         .material = material,
                         .grid = live.grid,
                         .live_channel = static_cast<int>(substances.size())});
      substances.push_back({Substance::Kind::length, material});
    }
    centres_.push_back(live.grid.centre());
    prepared_.live = {attenuating(prepared_.objects - 1, substances), live.grid, quality_ == Quality::exact};
  }

  void add_target(const std::string& name, const Scene& scene) {
    std::vector<kernels::TargetPart>& parts = prepared_.target_parts;
    const std::size_t first = parts.size();
    add_parts(name, scene.tools);
    const std::size_t end = parts.size();
    if (const auto rule = std::ranges::find(scene.mask_rules, name, &MaskRule::target);
        rule != scene.mask_rules.end()) {
      require_within("a mask's least length", rule->least_mm.value_or(0), 0, kFarthestExtension);
      require_within("the length of a mask's cover", rule->most_cover_mm, 0, kFarthestExtension);
      if (!rule->cover.empty()) add_parts(rule->cover, scene.tools);
      for (std::size_t n = first; n < parts.size(); ++n) {
        parts[n].is_cover = n >= end;
        const auto mm = static_cast<float>(n >= end ? rule->most_cover_mm : rule->least_mm.value_or(0));
        parts[n].threshold = mm > 0 ? mm : parts[n].threshold;
        if (n >= end) parts[n].scale = 0;
      }
    }
    prepared_.target_names.push_back(name);
  }

  /// Those of the tools and structures of that name, for the next target.
  void add_parts(const std::string& name, const std::vector<Tool>& tools) {
    const auto target = static_cast<int>(prepared_.target_names.size());
    bool is_known = false;
    for (std::size_t t = 0; t < tools.size(); ++t) {
      if (tools[t].name != name) continue;
      const kernels::Channel length = prepared_.tools[t].channel(0);
      prepared_.target_parts.push_back({target, length, length,
                                        static_cast<float>(tools[t].material.attenuation(kReferenceKev)),
                                        kShortestChord});
      is_known = true;
    }
    for (std::size_t b = 0; b < bodies_.size(); ++b) {
      if (!bodies_[b].has(name)) continue;
      is_known = true;
      const Region region = bodies_[b].region(name);
      if (region.is_empty()) continue;
      const Volume volume = bodies_[b].of_region(region);
      const Part part = next_part(static_cast<int>(b), 2);
      // With its body's steps, so that the shares add up to the image, and a smooth CT's masks stay quick.
      parts_.add(prepared_.structures, part, volume, region_transfer(volume, 2), true);
      if (b == 0) labelled_.push_back({region, part.block});
      const double threshold = volume.grid().spacing().eigen().minCoeff() / 2;
      prepared_.target_parts.push_back(
          {target, part.channel(0), part.channel(1), 1, static_cast<float>(threshold)});
    }
    if (is_known) return;
    if (!bodies_.empty()) bodies_[0].region(name);  // its message names what there is
    throw InvalidArgument(message("the target '", name, "' is no tool's name"));
  }

  void finish() {
    const Physics& physics = prepared_.physics;
    const std::vector<double>& densities = prepared_.varying.at("densities").common;
    prepared_.primary = PrimaryStage(queue_, physics, channels_, substances_, densities);
    if (physics.scatter_model == ScatterModel::monte_carlo) {
      prepared_.bytes += prepared_.monte_carlo.emplace(queue_, physics, matter_, densities).bytes();
    } else if (physics.scatter) {
      prepared_.kernel_scatter.emplace(queue_, physics, matter_);
    }
    parts_.finish(labelled_);
    prepared_.target_parts_on_device = queue_.upload<kernels::TargetPart>(prepared_.target_parts);
    prepared_.landmarks = queue_.upload<kernels::ObjectPoint>(landmarks_);
    queue_.wait();
  }

 private:
  /// A body's values or, with a material, where that is.
  void add_volume(int object, const ScaledVolume& piece, bool by_compression = false) {
    const auto& [density, volume, material, is_added] = piece;
    const Physics& physics = prepared_.physics;
    if (physics.scatter) {
      for (const Matter& each : Matter::of_volume(object, volume, material, density)) {
        matter_.emplace_back(each).by_compression = by_compression;
        matter_.back().is_added = is_added;
      }
    }
    const bool needs_bone =
        physics.bone_contrast || !std::ranges::all_of(physics.spectra, [](const Spectrum& spectrum) {
          return spectrum.energies() == std::vector{kReferenceKev};
        });
    const kernels::Transfer transfer = material     ? region_transfer(volume, 1)
                                       : needs_bone ? tissue_transfer(volume)
                                                    : attenuation_transfer(volume);
    std::vector<Substance> substances{
        {material ? Substance::Kind::length : Substance::Kind::tissue, material, density, is_added}};
    if (transfer.channels > 1) substances.push_back({Substance::Kind::bone, std::nullopt, density});
    // Tissue that is counted again takes the same steps as the first time, so that a factor of 0 removes it.
    const bool repeats = (density >= 0 || by_compression) && !material;
    parts_.add(prepared_.volumes, attenuating(object, substances), volume, transfer, repeats);
    prepared_.volumes.back().by_compression = by_compression;
  }

  Part next_part(int object, int count) {
    prepared_.all_channels += count;
    return {object, prepared_.all_channels - count, count};
  }

  Part attenuating(int object, const std::vector<Substance>& substances) {
    const Part part = next_part(object, static_cast<int>(substances.size()));
    for (int c = 0; c < part.channels; ++c) channels_.push_back(part.channel(c));
    prepared_.blurred_parts.push_back({part, centres_[object], false});
    substances_.insert(substances_.end(), substances.begin(), substances.end());
    return part;
  }

  void add_landmarks(const std::vector<Landmark>& landmarks, int object) {
    for (const auto& [name, position] : landmarks) {
      prepared_.landmark_names.push_back(name);
      prepared_.objects_with_landmarks.insert(object);
      landmarks_.push_back({{position.x, position.y, position.z}, object});
    }
  }

  PreparedScene& prepared_;
  const Queue& queue_;
  Quality quality_;
  VolumeParts parts_;
  std::vector<BodyVolumes> bodies_;
  std::vector<LabelMap::Member> labelled_;
  std::vector<Point3D> centres_;  ///< of each object
  std::vector<Matter> matter_;
  int density_count_ = 0, flexible_tools_ = 0;
  std::vector<kernels::Channel> channels_;
  std::vector<Substance> substances_;
  std::vector<kernels::ObjectPoint> landmarks_;
};

PreparedScene::PreparedScene(const Queue& queue, const Scene& scene, const Physics& chosen, Quality quality,
                             std::optional<std::size_t> memory)
    : device(queue.device()),
      context(queue.context()),
      physics(chosen),
      varying(physics, densities_of(scene), shapes_of(scene)),
      objects(static_cast<int>(scene.bodies.size() + scene.tools.size()) + (scene.live ? 1 : 0)),
      bodies(static_cast<int>(scene.bodies.size())),
      displacing_tools(static_cast<int>(std::ranges::count(scene.tools, true, &Tool::displaces))),
      tools_cover(physics.detector.antialias || physics.focal_spot),
      detector(queue, physics) {
  if (objects == 0) throw InvalidArgument("the scene is empty; give it a body or a tool");
  Builder builder(*this, queue, quality, memory);
  for (const Body& body : scene.bodies) builder.add_body(body);
  for (const Tool& tool : scene.tools) builder.add_tool(tool);
  if (scene.live) builder.add_live(*scene.live);
  for (const std::string& name : scene.targets) builder.add_target(name, scene);
  for (const MaskRule& rule : scene.mask_rules) {
    if (std::ranges::count(scene.targets, rule.target) == 0)
      throw InvalidArgument(message("a mask's rule is for '", rule.target, "', which is no target"));
  }
  masks_in_field = scene.masks_in_field;
  builder.finish();
}

void PreparedScene::keep_for(const Queue& queue) const {
  if (queue.on_gpu()) readers_.add(queue.stream(), shared_from_this());
}

}  // namespace drrkit
