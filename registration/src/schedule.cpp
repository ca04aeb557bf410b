#include "registration/src/schedule.hpp"

#include <algorithm>
#include <cmath>

#include "registration/src/constraints.hpp"

namespace drrkit::registration {
namespace {

/// The coarsest level has this many pixels across the anatomy: five patches that overlap.
constexpr double kCoarsestPixels = 24;
/// And the level at which a fit is judged, about this many.
constexpr double kJudgingPixels = 96;
/// The most that pixels shrink from level to level, so that each level ends within a step of the next one's
/// optimum.
constexpr double kLevelRatio = 2.25;
/// The finest pixels are at least this share of a voxel. The volume holds no finer detail.
constexpr double kMinPixelPerVoxel = 0.5;

/// One candidate in this many goes on to the next level, which takes about as many times as long for each.
constexpr std::size_t kSurvivalRatio = 5;
/// The candidates that are kept to the end, the best among them.
constexpr std::size_t kFinalists = 4;
/// Candidates within this many pixels of each other have found one optimum. So have those within
/// kDistinctDegrees, which is as far as one view may leave a compact body's tilt open.
constexpr double kDistinctPixels = 2, kDistinctDegrees = 5;
/// The share of the best objective that a candidate needs to go on. The coarsest level ranks them poorly.
constexpr double kCoarsestShare = 0.5, kFinerShare = 0.7;
/// The degrees by which a coarse level may put a right candidate beyond the user's limits.
constexpr double kLimitSlack = 8;

/// Ranks candidates at very different distances. The objective would favour a body that is so near that it
/// covers much, however poorly. Any pose that a search ends in correlates up to kChanceScore.
double significance(const Candidate& candidate) {
  constexpr double kChanceScore = 0.25;
  double above = 0, visible = 1e-9;
  for (const kernels::SimilarityTerms& terms : candidate.terms) {
    above += terms.correlation - kChanceScore * terms.visible;
    visible += terms.visible;
  }
  return above / std::sqrt(visible);
}

}  // namespace

MassDistribution::MassDistribution(const FitInputs& inputs, const Candidate& candidate) {
  const auto count = static_cast<double>(inputs.bodies.size());
  const auto centre_of = [&](std::size_t body) {
    return candidate.motions[body] * inputs.bodies[body]->centre();
  };
  for (std::size_t body = 0; body < inputs.bodies.size(); ++body)
    centre = centre + (centre_of(body) - Point3D{}) / count;
  for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
    const Eigen::Matrix3d& turn = candidate.motions[body].rotation();
    const Eigen::Vector3d off = (centre_of(body) - centre).eigen();
    mass_covariance +=
        (turn * inputs.bodies[body]->mass_covariance() * turn.transpose() + off * off.transpose()) / count;
  }
}

double field_size(const WeightedImage& xray, const Point3D& point) {
  return footprint_at(xray.camera, point) * xray.field_side;
}

Point3D middle_in_view(const WeightedImage& xray, const Point3D& centre, double size) {
  const double depth = (xray.camera.world_from_camera().inverse() * centre).z;
  const double field_share = 1 / (1 + std::pow(field_size(xray, centre) / size, 4));
  return centre + (xray.camera.back_project(xray.field_centre, depth) - centre) * field_share;
}

Schedule::Schedule(const FitInputs& inputs, const Candidate& start, int resolution) {
  const MassDistribution mass(inputs, start);
  double pixel = HUGE_VAL, voxel = HUGE_VAL;
  for (const WeightedImage& image : inputs.xrays) {
    seen_ = std::max(seen_, std::min(projected_size(mass.mass_covariance), field_size(image, mass.centre)));
    pixel = std::min(pixel, footprint_at(image.camera, mass.centre));
  }
  for (const RigidBody* body : inputs.bodies) voxel = std::min(voxel, body->bulk().finest().spacing);
  const double finest = std::max({pixel, kMinPixelPerVoxel * voxel, seen_ / resolution});
  const double coarsest = std::max(finest, seen_ / kCoarsestPixels);
  const int steps =
      std::max(1, static_cast<int>(std::ceil(std::log(coarsest / finest) / std::log(kLevelRatio))));
  for (int level = 0; level <= steps; ++level)
    footprints_.push_back(coarsest * std::pow(finest / coarsest, static_cast<double>(level) / steps));
}

std::size_t Schedule::judging_level(double seen) const {
  const auto miss = [&](double footprint) { return std::abs(std::log(seen / footprint / kJudgingPixels)); };
  return std::ranges::min_element(footprints_.begin() + 1, footprints_.end(), {}, miss) - footprints_.begin();
}

LevelSettings Schedule::settings(std::size_t level, bool together, bool fits_intrinsics) const {
  struct Stage {
    double robustness, damping, tolerance;
  };
  // Far starts correlate poorly.
  constexpr Stage kFirst{.robustness = 0.7, .damping = 1e-2, .tolerance = 0.1};
  // The next level refines the result, so a loose tolerance serves.
  constexpr Stage kMiddle{.robustness = 0.9, .damping = 1e-4, .tolerance = 0.1};
  // The best patches decide.
  constexpr Stage kLast{.robustness = 0.97, .damping = 1e-4, .tolerance = 0.01};
  // Focal length and depth make a long, shallow valley, which takes less damping and twice the iterations.
  constexpr double kValleyDamping = 1e-6;
  constexpr int kIterations = 14;
  const Stage& stage = level == 0 ? kFirst : level < last() ? kMiddle : kLast;
  return {.footprint = footprints_[level],
          .robustness = stage.robustness,
          .damping = fits_intrinsics && level > 0 ? kValleyDamping : stage.damping,
          .tolerance = stage.tolerance,
          .iterations = fits_intrinsics ? 2 * kIterations : kIterations,
          .together = together,
          .fits_intrinsics = fits_intrinsics};
}

void evaluate(Optimiser& optimiser, const FitInputs& inputs, LevelSettings settings,
              std::span<Candidate> candidates) {
  settings.iterations = 1;
  optimiser.improve(inputs, settings, candidates);
}

Candidate evaluated(Optimiser& optimiser, const FitInputs& inputs, const LevelSettings& settings,
                    Candidate candidate) {
  evaluate(optimiser, inputs, settings, {&candidate, 1});
  return candidate;
}

bool are_distinct(const FitInputs& inputs, const Candidate& a, const Candidate& b, double footprint) {
  const double apart = kDistinctPixels * footprint;
  for (std::size_t n = 0; n < inputs.bodies.size(); ++n) {
    const RigidBody& body = *inputs.bodies[n];
    const Point3D centre = a.motions[n] * body.centre();
    const double degrees = degrees_between(a.motions[n].rotation(), b.motions[n].rotation());
    for (const WeightedImage& xray : inputs.xrays) {
      const double radius = std::min(body.radius(), field_size(xray, centre) / 2);
      if (degrees > kDistinctDegrees && degrees / kDegreesPerRadian * radius > apart) return true;
      const Point3D middle = middle_in_view(xray, centre, projected_size(body.mass_covariance()));
      const Vector3D shift = b.motions[n] * (a.motions[n].inverse() * middle) - middle;
      if (shift.cross((middle - xray.camera.source()).normalized()).norm() > apart) return true;
    }
  }
  return false;
}

void keep_best(const FitInputs& inputs, std::vector<Candidate>& candidates, std::size_t count,
               double footprint, double share) {
  const auto is_beyond = [&](const Candidate& candidate) {
    return inputs.angle_limits != nullptr &&
           !inputs.angle_limits->allow(candidate.motions[0].rotation(), kLimitSlack);
  };
  if (!std::ranges::all_of(candidates, is_beyond)) std::erase_if(candidates, is_beyond);
  const auto merit = [&](const Candidate& each) {
    return inputs.angle_limits != nullptr && !each.terms.empty() ? significance(each) : each.objective;
  };
  std::ranges::stable_sort(candidates, std::greater{}, merit);
  std::vector<Candidate> kept;
  for (Candidate& candidate : candidates) {
    if (kept.size() == count ||
        (!kept.empty() && share > 0 && merit(candidate) < share * merit(kept.front())))
      break;
    if (std::ranges::all_of(
            kept, [&](const Candidate& other) { return are_distinct(inputs, other, candidate, footprint); }))
      kept.push_back(std::move(candidate));
  }
  candidates = std::move(kept);
}

std::vector<Candidate> refine(Optimiser& optimiser, const FitInputs& inputs,
                              std::vector<Candidate> candidates, const Schedule& schedule, std::size_t first,
                              std::size_t end, bool together, bool fits_intrinsics) {
  const Candidate given = candidates.front();
  for (std::size_t level = first; level < end; ++level) {
    const LevelSettings settings = schedule.settings(level, together, fits_intrinsics && level > 0);
    if (level == schedule.last() && level > std::max<std::size_t>(first, 1)) {
      optimiser.improve(inputs, settings, {candidates.data(), 1});
      break;
    }
    optimiser.improve(inputs, settings, candidates);
    // What the volume lacks may rule the coarse levels, and lead them away from a start that was right.
    if (level > first && level + 1 == schedule.last()) {
      Candidate again = evaluated(optimiser, inputs, settings, given);
      if (again.objective > std::ranges::max_element(candidates, {}, &Candidate::objective)->objective / 2) {
        optimiser.improve(inputs, settings, {&again, 1});
        candidates.push_back(again);
      }
    }
    keep_best(inputs, candidates, std::max(kFinalists, candidates.size() / kSurvivalRatio),
              settings.footprint, level == 0 ? kCoarsestShare : kFinerShare);
  }
  return candidates;
}

double score_of(const Candidate& candidate, std::size_t body) {
  double correlation = 0, visible = 0;
  for (std::size_t i = body; i < candidate.terms.size(); i += candidate.motions.size()) {
    correlation += candidate.terms[i].correlation;
    visible += candidate.terms[i].visible;
  }
  return correlation / std::max(visible, 1.0);
}

}  // namespace drrkit::registration
