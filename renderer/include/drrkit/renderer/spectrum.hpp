#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/renderer/material.hpp"

namespace drrkit {

/// A sheet across the beam.
struct DRRKIT_API Filter {
  Material material;
  double thickness = 0;  ///< mm

  /// Such as "Al:2.5". Throws InvalidArgument.
  static Filter parse(std::string_view text);
};

/// The photons of a beam, by energy.
class DRRKIT_API Spectrum {
 public:
  /// The relative number of photons at each energy, in keV. Throws InvalidArgument.
  Spectrum(std::vector<double> energies, std::vector<double> photons);

  static Spectrum monochromatic(double kev);
  /// A tungsten tube at 40 to 150 kVp. `filters` is the total filtration; the angle is in degrees.
  static Spectrum tube(double kvp, std::span<const Filter> filters, double anode_angle = kAnodeAngle);
  static Spectrum tube(double kvp) { return tube(kvp, usual_filters()); }
  /// 2.5 mm of aluminium.
  static std::vector<Filter> usual_filters();
  static constexpr double kAnodeAngle = 12;

  Spectrum filtered(const Filter& filter) const;

  /// In rising order.
  const std::vector<double>& energies() const { return energies_; }
  /// They add up to 1.
  const std::vector<double>& photons() const { return photons_; }
  double mean_energy() const;
  /// The millimetres of `material` that halve the air kerma.
  double half_value_layer(const Material& material) const;

  bool operator==(const Spectrum&) const = default;

 private:
  std::vector<double> energies_;
  std::vector<double> photons_;
};

}  // namespace drrkit
