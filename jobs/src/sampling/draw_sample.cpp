#include "jobs/src/sampling/draw_sample.hpp"

#include <cmath>
#include <numbers>

namespace drrkit::jobs {
namespace {

/// At this count, the noise is below float32's rounding.
constexpr double kNoiselessCount = 1e15;

int draw_spectrum(const BeamRange& beam, Random level_stream, Random variant_stream) {
  std::size_t level = 0;
  if (beam.range.is_even()) {
    level = level_stream.below(beam.levels.size());
  } else {
    const double value = beam.range.at(level_stream.unit());
    level = std::ranges::min_element(beam.levels, {}, [&](double each) { return std::abs(each - value); }) -
            beam.levels.begin();
  }
  return beam.first + static_cast<int>(level * beam.variants + variant_stream.below(beam.variants));
}

double draw_photons(const Range& range, Random random) {
  const double share = random.unit();
  return range.is_even() ? range.low * std::pow(range.high / range.low, share) : range.at(share, true);
}

std::vector<double> draw_setting(const DrawnSetting& setting, Random random) {
  const bool is_ratio = setting.name == "exposure" || setting.name == "gamma" || setting.name == "bands";
  std::vector<double> numbers;
  numbers.reserve(setting.ranges.size());
  for (const Range& range : setting.ranges)
    numbers.push_back(range.at(random.unit(), is_ratio && range.low > 0));
  return numbers;
}

/// They follow the densities, in the same setting.
void draw_additions(const SceneImage& image, Shot& shot) {
  const Description& job = image.job;
  if (job.additions.empty()) return;
  std::vector<double>& factors = shot.settings["densities"];
  for (std::size_t n = factors.size(); n < job.densities.size(); ++n)
    factors.push_back(job.densities[n].second);
  for (const AdditionRange& addition : job.additions) {
    const bool is_choice = addition.choice >= 0;
    const double drawn = image.draw(
        addition.amount, message(is_choice ? "material" : addition.name, " in ", addition.pattern));
    factors.push_back(!is_choice ? drawn : drawn == addition.choice ? 1 : 0);
  }
}

void draw_imaging(const SceneImage& image, Shot& shot) {
  const Description& job = image.job;
  shot.spectrum = draw_spectrum(job.beam, image.random(SceneImage::kTube), image.random("beam"));
  if (job.photons) shot.photons = draw_photons(*job.photons, image.random(SceneImage::kDose));
  // The name keys its stream, so that no setting changes the draws of another.
  for (const DrawnSetting& setting : job.drawn_settings)
    shot.settings[setting.name] = draw_setting(setting, image.random(setting.name));
  if (job.has_scatter) {
    std::vector<double>& factor =
        shot.settings.try_emplace("grid_factor", 1, job.physics.grid_factor).first->second;
    factor[0] *= image.draw(*job.has_scatter, "scatter");
  }
  draw_additions(image, shot);
}

void change_imaging(const SceneImage& image, const Companion& companion, Shot& shot) {
  const auto random = [&](const std::string& key) { return image.random(companion.name + "." + key); };
  if (companion.beam) shot.spectrum = draw_spectrum(*companion.beam, random("level"), random("beam"));
  if (companion.photons) shot.photons = draw_photons(*companion.photons, random("photons"));
  for (const DrawnSetting& setting : companion.settings)
    shot.settings[setting.name] = draw_setting(setting, random(setting.name));
  if (!companion.has_bone) shot.settings["bone_contrast"] = {image.job.beams[shot.spectrum].water_per_bone};
  if (!companion.has_noise && shot.photons) shot.photons = kNoiselessCount;
  if (!companion.has_noise && image.job.physics.exposure) shot.settings["exposure"] = {kNoiselessCount};
}

Posture draw_posture(const SceneImage& image, const PatientRanges& patient) {
  const auto vector = [&](const Box& box, const std::string& name) {
    Random random = image.random(name);
    return draw_in(box, random);
  };
  Posture posture{.warp = image.draw(patient.warp, "warp"),
                  .warp_scale = image.draw(patient.warp_scale, "warp_scale"),
                  .stretch = vector(patient.stretch, "stretch"),
                  .breathing = image.draw(patient.breathing, "breathing"),
                  // JSON's readers hold 53 bits.
                  .seed = static_cast<std::int64_t>(image.random("warp's seed").bits() >> 11)};
  if (const std::optional<Range>& breath = image.job.sequence.breath) {
    const double cycles = image.random("phase").unit() + image.frame / image.draw(*breath, "breath");
    posture.breathing *= (1 - std::cos(2 * std::numbers::pi * cycles)) / 2;
  }
  for (const BoneRanges& bone : patient.bones) {
    posture.rotations.push_back(vector(bone.rotation, "rotation of " + bone.structures[0]));
    posture.translations.push_back(vector(bone.translation, "translation of " + bone.structures[0]));
  }
  return posture;
}

}  // namespace

Sample draw_sample(const Description& job, const PreparedCt& ct, std::int64_t number,
                   const Order::Place& place) {
  const SceneImage image(job, number);
  Point3D isocentre;
  Sample sample = draw_camera(image, ct, {place.volume, place.view / job.images_per_scene()}, isocentre);
  sample.shot.sample = number;
  draw_imaging(image, sample.shot);
  if (image.companion != nullptr) change_imaging(image, *image.companion, sample.shot);
  sample.kvp = job.beams[sample.shot.spectrum].kvp;
  if (job.patient && ct.model) {
    sample.posture = draw_posture(image, *job.patient);
    sample.field_spacing = ct.model->grid().spacing().x;
    sample.field_margin = ct.field_margin;
  }
  draw_tools(image, ct, isocentre, sample);
  return sample;
}

}  // namespace drrkit::jobs
