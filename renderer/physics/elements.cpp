#include "renderer/physics/elements.hpp"

#include "support/made_once.hpp"

namespace drrkit {

std::span<const Element> elements() {
  return made_once([] {
    std::vector<Element> read;
    for (std::string_view row : tables::rows(tables::elements())) {
      const std::string_view symbol = tables::take_word(row), name = tables::take_word(row);
      const std::vector<double> values = tables::numbers(row);
      read.push_back({symbol, name, values[0], values[1], tables::Curve(std::span(values).subspan(2))});
    }
    return read;
  });
}

std::vector<double> attenuations(const Material& material, std::span<const double> log_energies) {
  std::vector<double> sums(log_energies.size());
  for (const auto& [z, fraction] : material.composition()) {
    const double scale = fraction * material.density() * kCentimetresPerMillimetre;
    elements()[z - 1].mass_attenuation.accumulate(log_energies, scale, sums);
  }
  return sums;
}

}  // namespace drrkit
