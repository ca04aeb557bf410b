#include <cmath>

#include "drrkit/io/spectrum_file.hpp"
#include "jobs/src/description/sections.hpp"
#include "support/limits.hpp"

namespace drrkit::jobs {
namespace {

void read_panel(const Field& detector, PanelRanges& panel) {
  const auto side = [&](const char* key, int otherwise) {
    return detector[key] ? static_cast<int>(detector[key].whole(1, Camera::kMaxSide)) : otherwise;
  };
  panel.width = side("width", side("height", panel.width));
  panel.height = side("height", panel.width);
  detector.with_line([&] { Camera::check_detector(panel.width, panel.height, 1); });
  if (const Field sdd = detector["sdd"]) panel.sdd = sdd.range(1, kFar);
  if (const Field pixel = detector["pixel"]) panel.pixel = pixel.range(1e-4, 1e3);
  if (!detector["pixel_width"] && !detector["pixel_height"]) return;
  if (detector["pixel"]) detector["pixel"].fail(" cannot stand beside pixel_width or pixel_height");
  panel.pixel.low = panel.pixel.high = detector["pixel_width"].number(1e-4, 1e3);
  panel.pixel_height = detector["pixel_height"].number(1e-4, 1e3);
}

Detector read_detector(const Field& field) {
  Detector detector{.photon_counting = field["photon_counting"].flag(), .falloff = field["falloff"].flag()};
  if (const Field csi = field["csi"]) detector.csi = csi.number(0, kFar);
  if (const Field noise = field["electronic_noise"]) detector.electronic_noise = noise.number(0, kFar);
  if (const Field blur = field["blur"]) detector.blur = blur.number(0, kFar);
  if (const Field rays = field["supersampling"])
    detector.supersampling = static_cast<int>(rays.whole(1, 1000));
  const std::vector<Field> blades = field["collimation"].items();
  if (blades.size() > 1 && blades.size() != 4)
    field["collimation"].fail(" must be one fraction, or [left, top, right, bottom]");
  for (std::size_t n = 0; n < 4 && !blades.empty(); ++n)
    detector.collimation[n] = blades[n % blades.size()].number(0, 1);
  field.with_line([&] { check_physics({.detector = detector}); });
  return detector;
}

/// Each is "Al:2.5", or YAML's reading of "Al: 2.5".
std::vector<Filter> read_filters(const Field& field) {
  std::vector<Filter> filters;
  for (const Field& item : field.items()) {
    std::vector<std::string> texts;
    if (item.is_map()) {
      for (const auto& [material, mm] : item.entries()) texts.push_back(material + ":" + mm.text());
    } else {
      texts.push_back(item.text());
    }
    for (const std::string& text : texts)
      filters.push_back(item.with_line([&] { return Filter::parse(text); }));
  }
  return filters;
}

void read_tube(const Field& physics, const std::vector<Filter>& filters, Description& job) {
  const Range kvp = physics["kvp"].range(kLowestKvp, kHighestKvp);
  const double angle = physics["anode_angle"] ? physics["anode_angle"].number(0, 90) : Spectrum::kAnodeAngle;
  const int steps = static_cast<int>(std::ceil(kvp.high - kvp.low));
  job.physics.spectra.clear();
  for (int step = 0; step <= steps; ++step) {
    job.kvps.push_back(steps == 0 ? kvp.low : kvp.low + step * ((kvp.high - kvp.low) / steps));
    job.physics.spectra.push_back(physics.with_line([&] {
      return Spectrum::tube(job.kvps.back(), filters.empty() ? Spectrum::usual_filters() : filters, angle);
    }));
  }
}

void read_beam(const Field& physics, Description& job) {
  const Field kvp = physics["kvp"], energy = physics["energy"], file = physics["spectrum"];
  if ((kvp && energy) || (file && (kvp || energy)))
    physics.fail(" may have only one of energy, kvp and spectrum");
  if (physics["anode_angle"] && !kvp) physics["anode_angle"].fail(" needs kvp");
  if (physics["filters"] && !kvp && !file) physics["filters"].fail(" needs kvp or spectrum");
  const std::vector<Filter> filters = read_filters(physics["filters"]);
  Spectrum& first = job.physics.spectra[0];
  if (kvp) {
    read_tube(physics, filters, job);
  } else if (file) {
    const SpectrumTable table = read_spectrum(file_at(file, job));
    for (std::size_t n = 0; n < table.energies.size(); ++n)
      job.contents.add(table.energies[n]).add(table.photons[n]);
    first = Spectrum(table.energies, table.photons);
    for (const Filter& filter : filters) first = physics.with_line([&] { return first.filtered(filter); });
  } else {
    if (energy) first = Spectrum::monochromatic(energy.number(kLowestEnergy, kHighestEnergy));
    job.energy = first.energies()[0];
  }
}

}  // namespace

void read_imaging(const Field& root, Description& job) {
  const Field detector = root["detector"].checked("detector"), physics = root["physics"].checked("physics");
  read_panel(detector, job.panel);
  job.physics.detector = read_detector(detector);
  read_beam(physics, job);
  if (const Field photons = physics["photons"]) job.photons = photons.range(kFewestPhotons, kMostPhotons);
  job.physics.scatter = physics["scatter"].flag();
  if (const Field grid = physics["grid_factor"]) {
    if (!physics["scatter"]) grid.fail(" needs 'scatter: true'");
    job.physics.grid_factor = grid.number(0, 1);
  }
  if (const Field signal = physics["signal"]) job.physics.signal = signal.parsed(parse_signal);
  if (!job.photons && job.physics.signal == Signal::counts)
    physics["signal"].fail(": counts need physics.photons");
  if (!job.photons && job.physics.detector.electronic_noise > 0)
    detector["electronic_noise"].fail(" needs physics.photons");

  for (const auto& entry : root["materials"].entries()) {
    const std::string text = entry.second.text();
    job.materials.emplace_back(entry.first, entry.second.with_line([&] { return Material::parse(text); }));
    job.contents.add(entry.first);
  }
}

}  // namespace drrkit::jobs
