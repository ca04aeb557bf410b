#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "drrkit/renderer/material.hpp"
#include "renderer/physics/tables.hpp"

namespace drrkit {

/// The tables are per centimetre, and drrkit works in millimetres.
constexpr double kCentimetresPerMillimetre = 0.1;

struct Element {
  std::string_view symbol, name;
  double atomic_weight;
  double density;                  ///< g/cm^3
  tables::Curve mass_attenuation;  ///< cm^2/g
};

/// From hydrogen, at index 0, to californium.
std::span<const Element> elements();

/// Material::attenuation at many energies, which have been checked.
std::vector<double> attenuations(const Material& material, std::span<const double> log_energies);

}  // namespace drrkit
