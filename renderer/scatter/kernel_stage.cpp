#include "renderer/scatter/kernel_stage.hpp"

#include <cmath>

#include "renderer/physics/quadrature.hpp"
#include "renderer/physics/settings.hpp"

namespace drrkit {
namespace {

/// As KernelModel takes it, behind a patient's thickness. The fit is not trusted beyond these limits.
float softness_of(const Spectrum& spectrum, const Detector& detector) {
  constexpr double kWaterMm = 200, kHardest = -0.2, kSoftest = 0.6;
  const Material water = Material::parse("water");
  double passed = 0;
  for (const EnergyNode& node : reduce_spectrum(spectrum, detector, {&water, 1}))
    passed += node.weight * std::exp(-kWaterMm * node.attenuation[0]);
  return static_cast<float>(
      std::clamp(std::log(-std::log(passed) / kWaterMm / kWaterAttenuation), kHardest, kSoftest));
}

}  // namespace

KernelScatterStage::KernelScatterStage(const Queue& queue, const Physics& physics,
                                       const std::vector<Matter>& matter)
    : spectrum_count_(static_cast<int>(physics.spectra.size())), object_(largest_of(matter).object) {
  std::vector<float> softnesses(physics.spectra.size());
  parallel_for(softnesses.size(), [&](std::size_t n) {
    softnesses[n] = softness_of(physics.spectra[n], detector_of(physics, n));
  });
  softnesses_ = queue.upload<float>(softnesses);
  const Eigen::Vector3d centre = centre_of_mass(largest_of(matter));
  centre_ = {centre.x(), centre.y(), centre.z()};
}

}  // namespace drrkit
