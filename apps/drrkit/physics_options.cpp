#include "apps/drrkit/physics_options.hpp"

#include "drrkit/io/spectrum_file.hpp"

namespace drrkit::app {

void PhysicsOptions::add_to(CLI::App& command) {
  const char* group = "Beam";
  const auto add = [&](const char* name, auto& value, const char* text, const char* help) {
    return command.add_option(name, value, help)->option_text(text)->group(group);
  };
  CLI::Option* energy = add("--energy", energy_, "KEV", "One energy; the default is 70");
  CLI::Option* kvp = add("--kvp", kvp_, "KV", "A tungsten tube at 40 to 150 kVp")->excludes(energy);
  add("--spectrum", file_, "TABLE.csv", "Energies in keV, and the photons at each")
      ->excludes(energy)
      ->excludes(kvp);
  add("--filter", filters_, "Al:2.5",
      "A tube's total filtration in mm, a flag for each sheet; the default is Al:2.5")
      ->allow_extra_args(false)
      ->excludes(energy);
  add("--anode-angle", anode_angle_, "DEG", "The default is 12")->needs(kvp);
  CLI::Option* photons =
      add("--photons", physics_.photons, "N", "The mean count in the open central pixel; it turns noise on");
  add("--seed", seed_, "S", "For the noise; the default is 0")->check(CLI::NonNegativeNumber);
  CLI::Option* scatter =
      command.add_flag("--scatter", physics_.scatter, "Add an estimate of scatter")->group(group);
  add("--grid-factor", physics_.grid_factor, "F", "The share of it that passes a grid; the default is 1")
      ->needs(scatter);

  group = "Detector";
  Detector& detector = physics_.detector;
  add("--signal", signal_, "line_integral|transmission|counts", "What a pixel holds")
      ->check(CLI::IsMember({"line_integral", "transmission", "counts"}));
  command.add_flag("--photon-counting", detector.photon_counting, "Count photons, and not their energy")
      ->group(group);
  add("--csi", detector.csi, "MM", "A layer of caesium iodide, in place of an ideal absorber");
  add("--electronic-noise", detector.electronic_noise, "COUNTS", "The read-out's standard deviation")
      ->needs(photons);
  add("--blur", detector.blur, "PIXELS", "A Gaussian's standard deviation");
  add("--collimation", detector.collimation, "L,T,R,B",
      "How far each blade reaches in, as a fraction of the image")
      ->delimiter(',');
  command.add_flag("--falloff", detector.falloff, "Weaken the beam with distance and angle")->group(group);
  add("--supersampling", detector.supersampling, "N", "Rays along each side of a pixel");
}

Spectrum PhysicsOptions::spectrum() const {
  if (!filters_.empty() && !kvp_ && file_.empty())
    throw CLI::ValidationError("--filter requires --kvp or --spectrum");
  std::vector<Filter> filters;
  filters.reserve(filters_.size());
  for (const std::string& text : filters_) filters.push_back(Filter::parse(text));
  if (kvp_) return Spectrum::tube(*kvp_, filters.empty() ? Spectrum::usual_filters() : filters, anode_angle_);
  if (file_.empty()) return energy_ ? Spectrum::monochromatic(*energy_) : physics_.spectra[0];
  const SpectrumTable table = read_spectrum(file_);
  Spectrum filtered(table.energies, table.photons);
  for (const Filter& filter : filters) filtered = filtered.filtered(filter);
  return filtered;
}

Physics PhysicsOptions::physics() const {
  Physics chosen = physics_;
  chosen.signal = parse_signal(signal_);
  if (chosen.signal == Signal::counts && !chosen.photons)
    throw CLI::ValidationError("--signal counts requires --photons");
  chosen.spectra = {spectrum()};
  check_physics(chosen);
  return chosen;
}

}  // namespace drrkit::app
