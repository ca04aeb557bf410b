// A spectrum as users describe it. It is here because it takes both a reader and the renderer.
#pragma once

#include "drrkit/io/spectrum_file.hpp"
#include "drrkit/renderer/physics.hpp"
#include "support/setting.hpp"

namespace drrkit {

struct Beam {
  double energy = Physics{}.spectra[0].energies()[0];
  std::optional<double> kvp = std::nullopt;
  std::optional<std::string> spectrum = std::nullopt;  ///< a file
  std::optional<std::vector<Filter>> filters = std::nullopt;
  double anode_angle = Spectrum::kAnodeAngle;
};

inline constexpr std::tuple kBeamSettings{
    Setting("energy", &Beam::energy, "KEV", "One energy",
            {.least = kLowestEnergy, .most = kHighestEnergy, .drawn = true}),
    Setting("kvp", &Beam::kvp, "KV", "A tungsten tube's voltage",
            {.least = kLowestKvp, .most = kHighestKvp, .excludes = {"energy"}, .drawn = true}),
    Setting("spectrum", &Beam::spectrum, "TABLE.csv", "Energies in keV, and the photons at each",
            {.excludes = {"energy", "kvp"}}),
    Setting("filters", &Beam::filters, "Al:2.5",
            "The total filtration in mm, one sheet at a time; a tube's default is Al:2.5",
            {.needs = {"kvp", "spectrum"}, .flag = "filter"}),
    Setting("anode_angle", &Beam::anode_angle, "DEG", "The tube's anode angle",
            {.needs = {"kvp"}, .drawn = true})};

inline std::vector<Filter> parse_filters(const std::vector<std::string>& texts) {
  std::vector<Filter> filters;
  std::ranges::transform(texts, std::back_inserter(filters), Filter::parse);
  return filters;
}

/// Throws InvalidArgument, or FileError.
inline Spectrum make_spectrum(const Beam& beam) {
  if (beam.kvp)
    return Spectrum::tube(*beam.kvp, beam.filters.value_or(Spectrum::usual_filters()), beam.anode_angle);
  if (!beam.spectrum) return Spectrum::monochromatic(beam.energy);
  const SpectrumTable table = read_spectrum(*beam.spectrum);
  Spectrum spectrum(table.energies, table.photons);
  for (const Filter& filter : beam.filters.value_or(std::vector<Filter>()))
    spectrum = spectrum.filtered(filter);
  return spectrum;
}

}  // namespace drrkit
