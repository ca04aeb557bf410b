// A spectrum takes time to prepare, so a job makes a pool of them, and each sample chooses one.
#include <cmath>
#include <numeric>

#include "jobs/common/beam.hpp"
#include "jobs/src/description/read_settings.hpp"
#include "jobs/src/description/sections.hpp"

namespace drrkit::jobs {
namespace {

/// If more than the voltage varies, the pool has about this many, and at least kFewestVariants at each
/// voltage.
constexpr int kPoolSize = 128, kFewestVariants = 4;

/// One value from each of `count` equally likely parts of a range, in a random order.
std::vector<double> stratified(const Range& range, int count, Random random) {
  std::vector<double> values;
  for (int n = 0; n < count; ++n) {
    values.push_back(range.at((n + random.unit()) / count));
    std::swap(values.back(), values[random.below(values.size())]);
  }
  return values;
}

double water_per_bone(const Spectrum& spectrum) {
  constexpr double kPatientMm = 200, kSoftTissue = 1.1;
  const Material water = Material::parse("water"), bone = Material::parse("bone");
  double of_water = 0, of_bone = 0;
  for (std::size_t n = 0; n < spectrum.energies().size(); ++n) {
    const double kev = spectrum.energies()[n], mu = water.attenuation(kev);
    const double signal = spectrum.photons()[n] * kev * std::max(1e-200, std::exp(-kPatientMm * mu));
    of_water += signal * mu;
    of_bone += signal * bone.attenuation(kev);
  }
  return kSoftTissue * of_water / of_bone;
}

}  // namespace

BeamRange read_beams(const YamlNode& root, const YamlNode& levels, Description& job) {
  const YamlNode physics = root["physics"], detector = root["detector"];
  Beam beam = job.defaults.beam;
  read_settings(physics, kBeamSettings, beam, job.defaults.implied);
  if (const YamlNode file = physics["spectrum"]) {
    beam.spectrum = file_at(file, job).string();
    const SpectrumTable table = read_spectrum(*beam.spectrum);
    for (std::size_t n = 0; n < table.energies.size(); ++n)
      job.contents.add(table.energies[n]).add(table.photons[n]);
  }
  const bool is_tube = beam.kvp.has_value();
  if (const YamlNode other = levels[is_tube ? "energy" : "kvp"]; other || (beam.spectrum && levels["energy"]))
    (other ? other : levels["energy"]).fail(" must stand under physics too");
  BeamRange pool;
  pool.range = is_tube ? levels["kvp"].range_or(Range::of(beam.kvp.value_or(0)), kLowestKvp, kHighestKvp)
                       : levels["energy"].range_or(Range::of(beam.energy), kLowestEnergy, kHighestEnergy);
  pool.levels = pool.range.levels();
  pool.first = static_cast<int>(job.beams.size());

  const auto filters = read_filters(physics["filters"]);
  const Range angle =
      physics["anode_angle"].range_or(Range::of(beam.anode_angle), -kMaxDistance, kMaxDistance);
  const Range csi = detector["csi"].range_or({}, 1e-3, 100), counting = detector["photon_counting"].chance();
  const bool filters_vary =
      std::ranges::any_of(filters, [](const auto& each) { return each.second.varies(); });
  if (filters_vary || angle.varies() || csi.varies() || counting.varies())
    pool.variants = std::max(kFewestVariants, kPoolSize / static_cast<int>(pool.levels.size()));
  const int count = pool.variants * static_cast<int>(pool.levels.size());
  const auto drawn = [&](const Range& range, const std::string& name) {
    return stratified(range, count, Random(job.seed, pool.first, name));
  };
  const std::vector<double> angles = drawn(angle, "anode_angle"), thicknesses = drawn(csi, "csi"),
                            counts_photons = drawn(counting, "photon_counting");
  std::vector<std::vector<double>> sheets;
  sheets.reserve(filters.size());
  for (const auto& [material, mm] : filters) sheets.push_back(drawn(mm, message("filter ", sheets.size())));

  if (pool.first == 0) job.physics.spectra.clear();
  for (int n = 0; n < count; ++n) {
    BeamValues& values = job.beams.emplace_back();
    const double level = pool.levels[n / pool.variants];
    if (is_tube) values.kvp = beam.kvp = level;
    if (!is_tube && !beam.spectrum) values.energy = beam.energy = level;
    if (angle.varies()) values.anode_angle = beam.anode_angle = angles[n];
    if (!filters.empty()) beam.filters.emplace();
    if (filters_vary) values.filters.emplace();
    for (std::size_t f = 0; f < filters.size(); ++f) {
      // In whole micrometres, so that the manifest has just what was used.
      const double mm = filters[f].second.varies() ? std::round(1000 * sheets[f][n]) / 1000 : sheets[f][n];
      if (beam.filters) beam.filters->push_back({Filter::parse(filters[f].first + ":1").material, mm});
      if (values.filters) values.filters->push_back(message(filters[f].first, ':', mm));
    }
    job.physics.spectra.push_back(physics.with_line([&] { return make_spectrum(beam); }));
    if (root["companions"]) values.water_per_bone = water_per_bone(job.physics.spectra.back());
    if (csi.varies() || counting.varies())
      job.physics.absorbers.push_back(
          {counts_photons[n] != 0, csi.varies() ? thicknesses[n] : job.physics.detector.csi});
  }
  return pool;
}

}  // namespace drrkit::jobs
