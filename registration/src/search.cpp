#include "registration/src/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "registration/src/starts.hpp"

namespace drrkit::registration {
namespace {

/// The coarsest level has this many pixels across the anatomy: five patches that overlap.
constexpr double kCoarsestPixels = 24;
/// The most that pixels shrink from level to level, so that each level ends within a step of the next one's
/// optimum.
constexpr double kLevelRatio = 2.25;
/// The finest pixels are at least this share of a voxel. The volume holds no finer detail.
constexpr double kMinPixelPerVoxel = 0.5;

/// kBaseStarts serve a range of kBaseDegrees and of kBasePixels at the coarsest level. kMaxStarts bounds the
/// time.
constexpr double kBaseStarts = 48, kBaseDegrees = 20, kBasePixels = 4, kMaxStarts = 4096;
/// One candidate in this many goes on to the next level, which takes about as many times as long for each.
constexpr std::size_t kSurvivalRatio = 5;
/// Candidates within this many pixels of each other have found one optimum.
constexpr double kDistinctPixels = 2;
/// The share of the best objective that a candidate needs to go on. The coarsest level ranks them poorly.
constexpr double kCoarsestShare = 0.5, kFinerShare = 0.7;

/// Above this mean correlation, the mirror image is not tried: it has little room to do better.
constexpr double kMirrorCorrelation = 0.93;
/// It must beat the fit by this factor, since symmetric anatomy fits both alike.
constexpr double kMirrorAdvantage = 1.05;

/// The bodies of a candidate as one mass, each with the same weight.
struct MassDistribution {
  Point3D centre;
  Eigen::Matrix3d mass_covariance = Eigen::Matrix3d::Zero();

  MassDistribution(const FitInputs& inputs, const Candidate& candidate) {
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
};

/// The footprints of the levels, from coarse to fine.
std::vector<double> pyramid(const FitInputs& inputs, const Candidate& start, int resolution) {
  const MassDistribution mass(inputs, start);
  double seen = 0;  // mm across what the widest view shows of the bodies
  double pixel = std::numeric_limits<double>::infinity();
  for (const WeightedImage& image : inputs.xrays) {
    const double own = footprint_at(image.camera, mass.centre);
    double field = 0;
    for (const float weight : image.weights) field += weight;
    seen = std::max(seen, std::min(projected_size(mass.mass_covariance), own * std::sqrt(field)));
    pixel = std::min(pixel, own);
  }
  double voxel = std::numeric_limits<double>::infinity();
  for (const RigidBody* body : inputs.bodies) voxel = std::min(voxel, body->finest().spacing);
  const double finest = std::max({pixel, kMinPixelPerVoxel * voxel, seen / resolution});
  const double coarsest = std::max(finest, seen / kCoarsestPixels);
  const int steps =
      std::max(1, static_cast<int>(std::ceil(std::log(coarsest / finest) / std::log(kLevelRatio))));
  std::vector<double> footprints;
  for (int level = 0; level <= steps; ++level)
    footprints.push_back(coarsest * std::pow(finest / coarsest, static_cast<double>(level) / steps));
  return footprints;
}

/// About how far apart two candidates put the same point, in mm.
double distance(const FitInputs& inputs, const Candidate& a, const Candidate& b) {
  double farthest = 0;
  for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
    const RigidBody& shape = *inputs.bodies[body];
    const Eigen::Matrix3d turn = a.motions[body].rotation() - b.motions[body].rotation();
    const Vector3D shift = a.motions[body] * shape.centre() - b.motions[body] * shape.centre();
    farthest =
        std::max(farthest, shift.dot(shift) + (turn * shape.mass_covariance() * turn.transpose()).trace());
  }
  return std::sqrt(farthest);
}

/// Keeps the best `count` that are further than `apart` from each other, and not far behind the first.
void keep_best(const FitInputs& inputs, std::vector<Candidate>& candidates, std::size_t count, double apart,
               double share) {
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::objective);
  std::vector<Candidate> kept;
  for (Candidate& candidate : candidates) {
    if (kept.size() == count || (!kept.empty() && candidate.objective < share * kept.front().objective))
      break;
    if (std::ranges::all_of(
            kept, [&](const Candidate& other) { return distance(inputs, candidate, other) > apart; }))
      kept.push_back(std::move(candidate));
  }
  candidates = std::move(kept);
}

/// Enough that one is likely to fall where the coarsest level leads to the answer.
int usual_starts(const RegistrationOptions& options, double coarsest) {
  if (options.search_degrees == 0 && options.search_mm == 0) return 1;
  const double turns = std::max(1.0, options.search_degrees / kBaseDegrees);
  const double shifts = std::max(1.0, options.search_mm / (kBasePixels * coarsest));
  return static_cast<int>(std::min(kMaxStarts, kBaseStarts * turns * turns * shifts * shifts));
}

std::vector<Candidate> starts_about(const FitInputs& inputs, const Candidate& start,
                                    const RegistrationOptions& options, double coarsest) {
  std::vector<Candidate> candidates;
  for (const Pose& motion : spread_motions(options.starts.value_or(usual_starts(options, coarsest)),
                                           MassDistribution(inputs, start).centre,
                                           inputs.xrays.front().camera.world_from_camera().rotation(),
                                           options.search_degrees, options.search_mm)) {
    for (Pose& each : candidates.emplace_back(start).motions) each = motion * each;
  }
  return candidates;
}

LevelSettings settings_for(const std::vector<double>& footprints, std::size_t level, bool together,
                           bool fits_intrinsics) {
  struct Schedule {
    double robustness, damping, tolerance;
  };
  constexpr Schedule kFirst{
      .robustness = 0.7, .damping = 1e-2, .tolerance = 0.1};  // Far starts correlate poorly.
  constexpr Schedule kMiddle{
      .robustness = 0.9, .damping = 1e-4, .tolerance = 0.1};  // The next level refines it.
  constexpr Schedule kLast{
      .robustness = 0.97, .damping = 1e-4, .tolerance = 0.01};  // The best patches decide.
  // Focal length and depth make a long, shallow valley, which takes less damping and twice the iterations.
  constexpr double kValleyDamping = 1e-6;
  constexpr int kIterations = 14;
  const Schedule& schedule = level == 0 ? kFirst : level + 1 < footprints.size() ? kMiddle : kLast;
  return {.footprint = footprints[level],
          .robustness = schedule.robustness,
          .damping = fits_intrinsics && level > 0 ? kValleyDamping : schedule.damping,
          .tolerance = schedule.tolerance,
          .iterations = fits_intrinsics ? 2 * kIterations : kIterations,
          .together = together,
          .fits_intrinsics = fits_intrinsics};
}

/// The candidate with its objective and terms at one level, unmoved.
Candidate evaluated(Optimiser& optimiser, const FitInputs& inputs, LevelSettings settings,
                    Candidate candidate) {
  settings.iterations = 1;
  optimiser.improve(inputs, settings, {&candidate, 1});
  return candidate;
}

/// Takes candidates through the levels from `first` up to `end`, and returns the best.
Candidate refine(Optimiser& optimiser, const FitInputs& inputs, std::vector<Candidate> candidates,
                 const std::vector<double>& footprints, std::size_t first, std::size_t end, bool together,
                 bool fits_intrinsics) {
  const Candidate given = candidates.front();
  for (std::size_t level = first; level < end; ++level) {
    const LevelSettings settings = settings_for(footprints, level, together, fits_intrinsics && level > 0);
    optimiser.improve(inputs, settings, candidates);
    // What the volume lacks may rule the coarse levels, and lead them away from a start that was right.
    if (level > first && level + 2 == footprints.size()) {
      Candidate again = evaluated(optimiser, inputs, settings, given);
      if (again.objective > std::ranges::max_element(candidates, {}, &Candidate::objective)->objective / 2) {
        optimiser.improve(inputs, settings, {&again, 1});
        candidates.push_back(again);
      }
    }
    const std::size_t count = level + 2 >= footprints.size() && level > 0
                                  ? 1
                                  : std::max<std::size_t>(2, candidates.size() / kSurvivalRatio);
    keep_best(inputs, candidates, count, kDistinctPixels * footprints[level],
              level == 0 ? kCoarsestShare : kFinerShare);
  }
  return candidates.front();
}

/// Searches about `start` for one motion of all the bodies. `roughly` leaves out the finest level.
Candidate search_as_one(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                        const RegistrationOptions& options, bool roughly) {
  const std::vector<double> footprints = pyramid(inputs, start, options.resolution);
  return refine(optimiser, inputs, starts_about(inputs, start, options, footprints.front()), footprints, 0,
                footprints.size() - (roughly ? 1 : 0), true, options.intrinsics && !roughly);
}

double correlation(const Candidate& candidate, std::size_t body) {
  double sum = 0;
  for (std::size_t i = body; i < candidate.terms.size(); i += candidate.motions.size())
    sum += candidate.terms[i].correlation;
  return sum;
}

/// Most of the way is usually common to the bodies. Each then looks for itself alone, in case it has moved
/// far from the others, and takes whichever of its places fits best among them.
Candidate search_apart(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                       const RegistrationOptions& options) {
  const Candidate common = search_as_one(optimiser, inputs, start, options, true);
  std::vector<Candidate> choices{start, common, common, common};
  for (std::size_t body = 0; body < inputs.chosen(); ++body) {
    const FitInputs alone{inputs.xrays, {inputs.bodies[body]}, inputs.similarity};
    RegistrationOptions near = options;
    constexpr double kSizePerRange = 3;  // a body that strays by more of its size may settle on its neighbour
    near.search_mm =
        std::min(options.search_mm, projected_size(alone.bodies[0]->mass_covariance()) / kSizePerRange);
    choices[2].motions[body] =
        search_as_one(optimiser, alone, {{common.motions[body]}, start.intrinsics}, near, true).motions[0];
    choices[3].motions[body] =
        search_as_one(optimiser, alone, {{start.motions[body]}, start.intrinsics}, near, true).motions[0];
  }
  const std::vector<double> footprints = pyramid(inputs, common, options.resolution);
  const std::size_t level = footprints.size() - 2;
  optimiser.improve(inputs, settings_for(footprints, level, false, false), choices);
  Candidate mixed = start;
  for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
    const auto fit = [&](const Candidate& choice) { return correlation(choice, body); };
    mixed.motions[body] = std::ranges::max_element(choices, {}, fit)->motions[body];
  }
  // Two bodies may have settled on one bone, so the best whole choice stays a candidate.
  return refine(optimiser, inputs, {*std::ranges::max_element(choices, {}, &Candidate::objective), mixed},
                footprints, level, footprints.size(), false, options.intrinsics);
}

/// Whether the mirror image of a view, seen from the same side or from behind, reaches more than `best` has
/// at the last level but one. From behind, only the magnification tells the two apart, so a fit of the wrong
/// one looks good.
bool mirror_fits_better(Optimiser& optimiser, const FitInputs& inputs, const Candidate& best,
                        const std::vector<double>& footprints) {
  WeightedImage image = inputs.xrays.front();
  const Camera camera = image.camera;
  const Eigen::Matrix3d mirrored = camera.intrinsics() * Eigen::Vector3d(-1, 1, 1).asDiagonal();
  image.camera = Camera(camera.width(), camera.height(), camera.sdd(), mirrored, camera.world_from_camera());
  const Pose& pose = camera.world_from_camera();
  const Point3D centre = pose.inverse() * MassDistribution(inputs, best).centre;
  std::vector<Candidate> sides{best, best};
  for (Pose& motion : sides[0].motions)
    motion = Pose::from_translation(pose * Vector3D{-2 * centre.x, 0, 0}) * motion;
  for (Pose& motion : sides[1].motions)
    motion = Pose::from_axis_angle(pose * Vector3D{0, 1, 0}, 180, pose * Point3D{0, 0, centre.z}) * motion;
  const FitInputs other{{&image, 1}, inputs.bodies, Similarity::gradient_ncc};
  for (std::size_t level = 0; level + 1 < footprints.size(); ++level) {
    optimiser.improve(other, settings_for(footprints, level, true, false), sides);
    if (level > 0) keep_best(other, sides, 1, 0, 0);
  }
  return std::ranges::max_element(sides, {}, &Candidate::objective)->objective >
         kMirrorAdvantage * best.objective;
}

}  // namespace

SearchResult search(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                    const RegistrationOptions& options) {
  return examine(optimiser, inputs,
                 inputs.bodies.size() == 1 ? search_as_one(optimiser, inputs, start, options, false)
                                           : search_apart(optimiser, inputs, start, options),
                 options);
}

Candidate polish(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                 const RegistrationOptions& options, bool roughly) {
  const std::vector<double> footprints = pyramid(inputs, start, options.resolution);
  return refine(optimiser, inputs, {start}, footprints, footprints.size() - 2,
                footprints.size() - (roughly ? 1 : 0), false, options.intrinsics);
}

SearchResult examine(Optimiser& optimiser, const FitInputs& inputs, const Candidate& best,
                     const RegistrationOptions& options) {
  const std::vector<double> footprints = pyramid(inputs, best, options.resolution);
  FitInputs by_gradients = inputs;
  by_gradients.similarity = Similarity::gradient_ncc;
  const auto examined = [&](std::size_t level) {
    return evaluated(optimiser, by_gradients, settings_for(footprints, level, false, options.intrinsics),
                     best);
  };
  SearchResult result{examined(footprints.size() - 1), examined(footprints.size() - 2)};
  if (inputs.xrays.size() == 1 &&
      correlation(result.coarse, 0) < kMirrorCorrelation * result.coarse.terms[0].visible) {
    result.is_mirrored = mirror_fits_better(optimiser, inputs, result.coarse, footprints);
  }
  return result;
}

}  // namespace drrkit::registration
