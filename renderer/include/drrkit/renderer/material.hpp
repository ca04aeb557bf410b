#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "drrkit/api.hpp"

namespace drrkit {

/// A substance: its elements by mass, and its density. Coefficients are tabulated from 1 to 500 keV.
class DRRKIT_API Material {
 public:
  /// {atomic number, fraction of the mass}
  using Composition = std::vector<std::pair<int, double>>;

  /// `density` is in g/cm^3. The fractions are scaled to add up to 1.
  Material(std::string name, Composition composition, double density);

  /// One of `names()` or an element's symbol or name, such as "bone", "Ti" or "iodine"; or a formula with
  /// its density, such as "CaCO3@2.71". A density after a name replaces its own, and "blood+iodine@0.01" adds
  /// 10 mg of iodine to each millilitre. Throws InvalidArgument.
  static Material parse(std::string_view text);
  /// {material, fraction of the mass}
  static Material mixture(std::span<const std::pair<Material, double>> parts, double density);
  static std::vector<std::string> names();

  const std::string& name() const { return name_; }
  const Composition& composition() const { return composition_; }
  double density() const { return density_; }

  /// The linear attenuation coefficient, with coherent scattering, per mm.
  double attenuation(double kev) const;

  bool operator==(const Material&) const = default;

 private:
  std::string name_;
  Composition composition_;
  double density_;
};

}  // namespace drrkit
