#include "renderer/primary/given_paths_stage.hpp"

#include "renderer/physics/settings.hpp"

namespace drrkit {

GivenPathsStage::GivenPathsStage(const Queue& queue, const Physics& physics,
                                 std::span<const Material> materials,
                                 const std::vector<std::vector<EnergyNode>>& nodes)
    : material_count_(static_cast<int>(materials.size())),
      spectrum_count_(static_cast<int>(nodes.size())),
      energy_count_(static_cast<int>(physics.spectra[0].energies().size())) {
  std::vector<double> values;
  for (const std::vector<EnergyNode>& spectrum : nodes) {
    for (const EnergyNode& node : spectrum) {
      values.insert(values.end(), {node.weight, node.variance, node.weight});
      values.insert(values.end(), node.attenuation.begin(), node.attenuation.end());
    }
  }
  const std::vector<double>& energies = physics.spectra[0].energies();
  const std::vector<double> absorbed = absorbed_shares(detector_of(physics, 0), energies);
  for (std::size_t e = 0; e < energies.size(); ++e) {
    const double signal = detector_of(physics, 0).photon_counting ? 1 : energies[e];
    values.insert(values.end(), {absorbed[e] * signal, absorbed[e] * signal * signal, absorbed[e]});
    for (const Material& material : materials) values.push_back(material.attenuation(energies[e]));
  }
  rows_ = queue.upload<float>(std::vector<float>(values.begin(), values.end()));

  std::vector<kernels::Energies> spectra;
  const float* first = rows_.get();
  for (const std::vector<EnergyNode>& spectrum : nodes) {
    spectra.push_back({first, static_cast<int>(spectrum.size())});
    first += spectrum.size() * (kernels::kFirstMaterialColumn + materials.size());
  }
  spectra.push_back({first, energy_count_});
  spectra_ = queue.upload<kernels::Energies>(spectra);
}

}  // namespace drrkit
