#include "renderer/scene/tissue.hpp"

#include <limits>
#include <map>

#include "drrkit/geometry/patient.hpp"
#include "drrkit/renderer/projector.hpp"
#include "renderer/projector/transfer.hpp"
#include "support/concurrent_load.hpp"
#include "support/require.hpp"

namespace drrkit {

namespace {

Body extended(Body body) {
  body.volume = extend_ends(body.volume, body.extend_ends);
  return body;
}

}  // namespace

BodyVolumes::BodyVolumes(const Body& body)
    : body_(with_matched_labels(extended(body))), tissue_(body_.volume) {
  if (body.materials.empty()) return;
  require_that(body.materials.size() < std::numeric_limits<unsigned char>::max(),
               "a body has too many materials; a name with * gives one to many structures");
  std::vector<float> values(tissue_.voxels().begin(), tissue_.voxels().end());
  filled_by_.resize(values.size());
  for (const auto& [pattern, material] : body.materials) {
    const Region filled = region(pattern);
    if (filled.is_empty()) continue;
    std::vector<float> inside(filled.box().voxel_count());
    filled.for_voxels([&](std::size_t from, std::size_t to) {
      if (filled_by_[from] != 0) return;
      filled_by_[from] = static_cast<unsigned char>(fillings_.size() + 1);
      values[from] = air_value(tissue_.unit());
      inside[to] = 1;
    });
    fillings_.emplace_back(Volume(filled.box(), std::move(inside), Unit::density), material);
  }
  tissue_ = Volume(tissue_.grid(), std::move(values), tissue_.unit());
}

std::vector<ScaledVolume> BodyVolumes::scaled_volumes() const {
  std::vector<ScaledVolume> volumes;
  const std::span<const float> voxels = tissue_.voxels();
  std::vector<bool> is_taken(body_.densities.empty() ? 0 : voxels.size());
  for (int density = 0; density < std::ssize(body_.densities); ++density) {
    const Region scaled = region(body_.densities[density].first);
    if (scaled.is_empty()) continue;
    const Grid box = scaled.box();
    std::map<int, std::vector<float>> by_filling;
    scaled.for_voxels([&](std::size_t from, std::size_t to) {
      if (is_taken[from]) return;
      is_taken[from] = true;
      const int filling = filled_by_.empty() ? 0 : filled_by_[from];
      std::vector<float>& values = by_filling[filling];
      if (values.empty()) values.resize(box.voxel_count(), filling == 0 ? air_value(tissue_.unit()) : 0);
      values[to] = filling == 0 ? voxels[from] : 1;
    });
    for (auto& [filling, values] : by_filling) {
      volumes.push_back({density,
                         Volume(box, std::move(values), filling == 0 ? tissue_.unit() : Unit::density),
                         filling == 0 ? std::nullopt : std::optional(fillings_[filling - 1].second)});
    }
  }
  for (auto density = static_cast<int>(body_.densities.size()); const Addition& addition : body_.additions) {
    if (const Region filled = region(addition.structure); !filled.is_empty()) {
      std::vector<float> inside(filled.box().voxel_count());
      filled.for_voxels([&](std::size_t, std::size_t to) { inside[to] = 1; });
      volumes.push_back(
          {density, Volume(filled.box(), std::move(inside), Unit::density), addition.material, true});
    }
    ++density;
  }
  return volumes;
}

std::optional<Volume> BodyVolumes::keeping_mass(const Volume& piece) const {
  if (body_.keep_mass.empty()) return std::nullopt;
  const Body labelled = with_matched_labels({piece, body_.labels});
  const Region kept(labelled, body_.keep_mass);
  if (kept.is_empty()) return std::nullopt;
  const Volume inside = kept.cut_from(piece);
  return inside.max() > air_value(piece.unit()) ? std::optional(inside) : std::nullopt;
}

Volume BodyVolumes::of_region(const Region& region) const {
  const kernels::Transfer transfer = attenuation_transfer(tissue_);
  std::vector<double> filling_mu{0};
  for (const auto& filling : fillings_) filling_mu.push_back(filling.second.attenuation(kReferenceKev));
  std::vector<float> values = room_for_voxels(region.box().voxel_count());
  values.assign(region.box().voxel_count(), 0);
  const std::span<const float> voxels = tissue_.voxels();
  region.for_voxels([&](std::size_t from, std::size_t to) {
    const double mu =
        transfer(voxels[from], 0) * transfer.units[0] + filling_mu[filled_by_.empty() ? 0 : filled_by_[from]];
    values[to] = static_cast<float>(1 + std::max(mu, 0.0) / kWaterAttenuation);
  });
  return {region.box(), std::move(values), Unit::density};
}

std::vector<float> tissue_fractions(const Volume& volume) {
  const kernels::Transfer transfer = tissue_transfer(volume);
  const double water = Material::parse("water").attenuation(kReferenceKev);
  const double bone = Material::parse("bone").attenuation(kReferenceKev);
  const std::span<const float> voxels = volume.voxels();
  std::vector<float> fractions(2 * voxels.size());
  for (std::size_t at = 0; at < voxels.size(); ++at) {
    const double of_bone = transfer.channels > 1 ? transfer(voxels[at], 1) * transfer.units[1] : 0;
    fractions[at] = static_cast<float>((transfer(voxels[at], 0) * transfer.units[0] - of_bone) / water);
    fractions[voxels.size() + at] = static_cast<float>(of_bone / bone);
  }
  return fractions;
}

}  // namespace drrkit
