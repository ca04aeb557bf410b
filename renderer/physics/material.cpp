#include "drrkit/renderer/material.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "drrkit/error.hpp"
#include "renderer/physics/catalogue.hpp"
#include "renderer/physics/elements.hpp"
#include "renderer/physics/notation.hpp"
#include "support/message.hpp"
#include "support/text.hpp"

namespace drrkit {
namespace {

void check_fraction(double fraction) {
  if (!(fraction >= 0 && std::isfinite(fraction))) {
    throw InvalidArgument(message("a fraction of the mass must be finite and not negative, not ", fraction));
  }
}

/// Case tells a formula from a name: "TiN" is no tin, and "CO" no cobalt, but "SKIN" is skin.
bool reads_as_formula(std::string_view text) {
  const auto lower = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const bool shouted = text.size() > 2 && std::none_of(text.begin(), text.end(), lower);
  return !shouted && std::count_if(text.begin(), text.end(), upper) > 1;
}

}  // namespace

Material::Material(std::string name, Composition composition, double density)
    : name_(std::move(name)), composition_(std::move(composition)), density_(density) {
  if (!(density > 0 && density <= 100)) {
    throw InvalidArgument(message("the density of ", name_, " must be above 0 and at most 100 g/cm^3, not ",
                                  density, density > 100 ? "; is it in kg/m^3?" : ""));
  }
  std::map<int, double> masses;
  double total = 0;
  for (const auto& [z, fraction] : composition_) {
    if (z < 1 || z > std::ssize(elements())) {
      throw InvalidArgument(message("an atomic number must be from 1 to ", elements().size(), ", not ", z));
    }
    check_fraction(fraction);
    if (fraction > 0) masses[z] += fraction;
    total += fraction;
  }
  if (!(total > 0 && std::isfinite(total))) {
    throw InvalidArgument(message(name_, " needs fractions of its mass that add up to more than 0"));
  }
  composition_.assign(masses.begin(), masses.end());
  // Fractions that add up already are kept to the bit, so that a material rebuilt from its parts is equal.
  if (std::abs(total - 1) < 1e-12) return;
  for (auto& part : composition_) part.second /= total;
}

Material Material::parse(std::string_view text) {
  text = trim(text);
  // A plus sign after a digit and an e is an exponent's.
  for (size_t plus = text.find('+'); plus != std::string_view::npos; plus = text.find('+', plus + 1)) {
    if (plus > 1 && (text[plus - 1] | 32) == 'e' && text[plus - 2] >= '0' && text[plus - 2] <= '9') continue;
    if (text.size() > 1000) throw InvalidArgument("a material has too many parts");
    const Material first = parse(text.substr(0, plus)), rest = parse(text.substr(plus + 1));
    const std::pair<Material, double> parts[] = {{first, first.density_}, {rest, rest.density_}};
    const Material sum = mixture(parts, first.density_ + rest.density_);
    return {std::string(text), sum.composition_, sum.density_};
  }
  const size_t at = text.find('@');
  const std::string_view name = trim(text.substr(0, at));
  std::optional<double> density;
  if (at != std::string_view::npos) {
    density = parse_quantity(text.substr(at + 1), "g/cm^3");
    if (!density) {
      throw InvalidArgument(message("in the material '", text,
                                    "', a density in g/cm^3 must follow the @, as in '", name, "@1.5'"));
    }
  }

  const Material* known = catalogue::find(name);
  const std::optional<Composition> formula = known != nullptr ? std::nullopt : parse_formula(name);
  if (known == nullptr && !(formula && reads_as_formula(name))) known = catalogue::find_loosely(name);
  if (known != nullptr) return density ? Material(std::string(text), known->composition_, *density) : *known;
  if (formula && density) return {std::string(text), *formula, *density};
  if (formula) {
    throw InvalidArgument(
        message("the formula '", name, "' needs its density in g/cm^3, as in '", name, "@1.5'"));
  }
  const std::string_view meant = catalogue::nearest(name);
  throw InvalidArgument(message(
      "there is no material '", name, "'", meant.empty() ? "." : message("; did you mean '", meant, "'?"),
      " Give a name such as 'bone' or 'steel', an element such as 'Ti', or a formula "
      "with its density such as 'CaCO3@2.71'"));
}

Material Material::mixture(std::span<const std::pair<Material, double>> parts, double density) {
  if (parts.empty()) throw InvalidArgument("a mixture needs at least one material");
  std::string name;
  Composition composition;
  for (const auto& [material, share] : parts) {
    check_fraction(share);
    name += (name.empty() ? "" : " + ") + material.name_;
    for (const auto& [z, fraction] : material.composition_) composition.emplace_back(z, share * fraction);
  }
  return {std::move(name), std::move(composition), density};
}

std::vector<std::string> Material::names() {
  std::vector<std::string> names = catalogue::compound_names();
  for (const Element& element : elements()) names.emplace_back(element.name);
  return names;
}

double Material::attenuation(double kev) const {
  tables::check_energy(kev);
  const double log_energy = std::log(kev);
  return attenuations(*this, {&log_energy, 1})[0];
}

}  // namespace drrkit
