// Reading the materials and filters that people type.
#pragma once

#include <optional>
#include <string_view>

#include "drrkit/renderer/material.hpp"

namespace drrkit {

/// A number, which `unit` may follow.
std::optional<double> parse_quantity(std::string_view text, std::string_view unit);

/// The elements' masses in a formula such as "Ca5(PO4)3OH" or "Ni0.5Ti0.5"; nothing for other text.
std::optional<Material::Composition> parse_formula(std::string_view text);

}  // namespace drrkit
