#include "renderer/primary/primary_stage.hpp"

#include <algorithm>

#include "renderer/physics/quadrature.hpp"
#include "renderer/physics/settings.hpp"
#include "renderer/projector/transfer.hpp"

namespace drrkit {
namespace {

/// The channels' attenuation is linear in that of a few materials: a row for each channel.
struct Mixing {
  std::vector<Material> materials;
  Eigen::MatrixXd weights;

  explicit Mixing(const std::vector<Substance>& channels)
      : weights(Eigen::MatrixXd::Zero(std::ssize(channels), std::ssize(channels))) {
    const Material water = Material::parse("water"), bone = Material::parse("bone");
    for (Eigen::Index c = 0; c < weights.rows(); ++c) {
      const Substance& channel = channels[c];
      if (channel.kind == Substance::Kind::coverage) continue;
      if (channel.material) {
        weights(c, column(*channel.material)) = 1;
        continue;
      }
      const bool is_bone = channel.kind == Substance::Kind::bone;
      weights(c, column(water)) = (is_bone ? -1 : 1) / water.attenuation(kReferenceKev);
      if (is_bone) weights(c, column(bone)) = 1 / bone.attenuation(kReferenceKev);
    }
  }

  Eigen::Index column(const Material& material) {
    if (std::ranges::find(materials, material) == materials.end()) materials.push_back(material);
    return std::ranges::find(materials, material) - materials.begin();
  }

  void append(std::vector<float>& row, const std::vector<double>& attenuation) const {
    const Eigen::VectorXd mixed = weights.leftCols(std::ssize(materials)) *
                                  Eigen::VectorXd::Map(attenuation.data(), std::ssize(attenuation));
    for (const double value : mixed) row.push_back(static_cast<float>(value));
  }
};

}  // namespace

PrimaryStage::PrimaryStage(const Queue& queue, const Physics& physics,
                           const std::vector<kernels::Channel>& channels,
                           const std::vector<Substance>& substances, const std::vector<double>& densities)
    : channel_count_(static_cast<int>(channels.size())),
      spectrum_count_(static_cast<int>(physics.spectra.size())),
      supersampling_(physics.detector.supersampling),
      channels_(queue.upload<kernels::Channel>(channels)) {
  std::vector<kernels::ChannelScale> scales;
  for (int c = 0; c < channel_count_; ++c) {
    scales.push_back(
        {substances[c].kind == Substance::Kind::bone, substances[c].density, substances[c].is_added});
    if (substances[c].kind != Substance::Kind::coverage) continue;
    if (end_covering_ == 0) first_covering_ = c - 1;
    end_covering_ = c + 1;
  }
  if (physics.bone_contrast || !densities.empty()) {
    scales_ = queue.upload<kernels::ChannelScale>(scales);
    densities_ = queue.upload<float>(std::vector<float>(densities.begin(), densities.end()));
  }

  const std::vector<Spectrum>& spectra = physics.spectra;
  const Mixing mixing(substances);
  std::vector<std::vector<EnergyNode>> nodes(spectra.size());
  parallel_for(nodes.size(), [&](std::size_t s) {
    nodes[s] = reduce_spectrum(spectra[s], detector_of(physics, s), mixing.materials);
  });

  std::vector<float> values;
  for (const std::vector<EnergyNode>& spectrum : nodes) {
    for (const EnergyNode& node : spectrum) {
      values.insert(values.end(), {static_cast<float>(node.weight), static_cast<float>(node.variance)});
      mixing.append(values, node.attenuation);
    }
  }
  rows_ = queue.upload<float>(values);
  std::vector<kernels::Energies> energies;
  const float* first = rows_.get();
  for (const std::vector<EnergyNode>& spectrum : nodes) {
    energies.push_back({first, static_cast<int>(spectrum.size())});
    most_energies_ = std::max(most_energies_, energies.back().count);
    first += spectrum.size() * (2 + channels.size());
  }
  spectra_ = queue.upload<kernels::Energies>(energies);

  std::vector<double> reference;
  for (const Material& material : mixing.materials) reference.push_back(material.attenuation(kReferenceKev));
  values.clear();
  mixing.append(values, reference);
  at_70_kev_ = queue.upload<float>(values);

  materials_ = mixing.materials;
  const Eigen::MatrixXf weights = mixing.weights.leftCols(std::ssize(materials_)).cast<float>();
  material_weights_ = queue.upload<float>({weights.data(), static_cast<std::size_t>(weights.size())});
  given_paths_ = GivenPathsStage(queue, physics, materials_, nodes);
}

}  // namespace drrkit
