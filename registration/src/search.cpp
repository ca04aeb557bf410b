#include "registration/src/search.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "registration/src/starts.hpp"

namespace drrkit::registration {
namespace {

/// The bodies of a candidate as one mass, each with the same weight.
struct Extent {
  Point3D centre;
  Eigen::Matrix3d spread = Eigen::Matrix3d::Zero();

  Extent(const Problem& problem, const Candidate& candidate) {
    const auto count = static_cast<double>(problem.bodies.size());
    const auto centre_of = [&](std::size_t body) {
      return candidate.motions[body] * problem.bodies[body]->centre();
    };
    for (std::size_t body = 0; body < problem.bodies.size(); ++body)
      centre = centre + (centre_of(body) - Point3D{}) / count;
    for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
      const Eigen::Matrix3d& turn = candidate.motions[body].rotation();
      const Eigen::Vector3d off = (centre_of(body) - centre).eigen();
      spread += (turn * problem.bodies[body]->spread() * turn.transpose() + off * off.transpose()) / count;
    }
  }
};

/// The footprints of the levels, from coarse to fine.
std::vector<double> pyramid(const Problem& problem, const Candidate& start, int resolution) {
  const Extent extent(problem, start);
  double seen = 0;  // mm across what the widest view shows of the bodies
  double pixel = std::numeric_limits<double>::infinity();
  for (const Picture& picture : problem.pictures) {
    const double own = footprint_at(picture.camera, extent.centre);
    double field = 0;
    for (const float weight : picture.weights) field += weight;
    seen = std::max(seen, std::min(breadth(extent.spread), own * std::sqrt(field)));
    pixel = std::min(pixel, own);
  }
  double voxel = std::numeric_limits<double>::infinity();
  for (const RigidBody* body : problem.bodies) voxel = std::min(voxel, body->finest().spacing);
  const double finest = std::max({pixel, 0.5 * voxel, seen / resolution});
  constexpr double kCoarsestPixels = 24, kLevelRatio = 2.25;
  const double coarsest = std::max(finest, seen / kCoarsestPixels);
  const int steps =
      std::max(1, static_cast<int>(std::ceil(std::log(coarsest / finest) / std::log(kLevelRatio))));
  std::vector<double> footprints;
  for (int level = 0; level <= steps; ++level)
    footprints.push_back(coarsest * std::pow(finest / coarsest, static_cast<double>(level) / steps));
  return footprints;
}

/// About how far apart two candidates put the same point, in mm.
double distance(const Problem& problem, const Candidate& a, const Candidate& b) {
  double farthest = 0;
  for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
    const RigidBody& shape = *problem.bodies[body];
    const Eigen::Matrix3d turn = a.motions[body].rotation() - b.motions[body].rotation();
    const Vector3D shift = a.motions[body] * shape.centre() - b.motions[body] * shape.centre();
    farthest = std::max(farthest, shift.dot(shift) + (turn * shape.spread() * turn.transpose()).trace());
  }
  return std::sqrt(farthest);
}

/// Keeps the best `count` that are further than `apart` from each other, and not far behind the first.
void keep_best(const Problem& problem, std::vector<Candidate>& candidates, std::size_t count, double apart,
               double share) {
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::reward);
  std::vector<Candidate> kept;
  for (Candidate& candidate : candidates) {
    if (kept.size() == count || (!kept.empty() && candidate.reward < share * kept.front().reward)) break;
    if (std::ranges::all_of(
            kept, [&](const Candidate& other) { return distance(problem, candidate, other) > apart; }))
      kept.push_back(std::move(candidate));
  }
  candidates = std::move(kept);
}

/// Enough that one is likely to fall where the coarsest level leads to the answer.
int usual_starts(const RegistrationOptions& options, double coarsest) {
  if (options.search_degrees == 0 && options.search_mm == 0) return 1;
  const double turns = std::max(1.0, options.search_degrees / 20);
  const double shifts = std::max(1.0, options.search_mm / (4 * coarsest));
  return static_cast<int>(std::min(4096.0, 48.0 * turns * turns * shifts * shifts));
}

std::vector<Candidate> starts_about(const Problem& problem, const Candidate& start,
                                    const RegistrationOptions& options, double coarsest) {
  std::vector<Candidate> candidates;
  for (const Pose& motion :
       spread_motions(options.starts.value_or(usual_starts(options, coarsest)), Extent(problem, start).centre,
                      problem.pictures.front().camera.world_from_camera().rotation(), options.search_degrees,
                      options.search_mm)) {
    for (Pose& each : candidates.emplace_back(start).motions) each = motion * each;
  }
  return candidates;
}

/// The first level forgives a poor match and steps with care; the last trusts the patches that match best.
Stage stage_of(const std::vector<double>& footprints, std::size_t level, bool together, bool lenses) {
  const bool is_first = level == 0, is_last = level + 1 == footprints.size();
  return {.footprint = footprints[level],
          .sharpness = is_first  ? 0.7
                       : is_last ? 0.97
                                 : 0.9,
          .damping = is_first ? 1e-2
                     : lenses ? 1e-6
                              : 1e-4,
          .tolerance = is_last ? 0.01 : 0.1,
          .iterations = lenses ? 28 : 14,
          .together = together,
          .lenses = lenses};
}

/// The candidate with its reward and evidence at a stage, unmoved.
Candidate weighed(Optimiser& optimiser, const Problem& problem, Stage stage, Candidate candidate) {
  stage.iterations = 1;
  optimiser.improve(problem, stage, {&candidate, 1});
  return candidate;
}

/// Takes candidates through the levels from `first` up to `end`, and returns the best.
Candidate descend(Optimiser& optimiser, const Problem& problem, std::vector<Candidate> candidates,
                  const std::vector<double>& footprints, std::size_t first, std::size_t end, bool together,
                  bool lenses) {
  const Candidate given = candidates.front();
  for (std::size_t level = first; level < end; ++level) {
    const Stage stage = stage_of(footprints, level, together, lenses && level > 0);
    optimiser.improve(problem, stage, candidates);
    // What the volume lacks may rule the coarse levels, and lead them away from a start that was right.
    if (level > first && level + 2 == footprints.size()) {
      Candidate again = weighed(optimiser, problem, stage, given);
      if (again.reward > std::ranges::max_element(candidates, {}, &Candidate::reward)->reward / 2) {
        optimiser.improve(problem, stage, {&again, 1});
        candidates.push_back(again);
      }
    }
    const std::size_t count =
        level + 2 >= footprints.size() && level > 0 ? 1 : std::max<std::size_t>(2, candidates.size() / 5);
    keep_best(problem, candidates, count, 2 * footprints[level], level == 0 ? 0.5 : 0.7);
  }
  return candidates.front();
}

/// Searches about `start` for one motion of all the bodies. `roughly` leaves out the finest level.
Candidate search_as_one(Optimiser& optimiser, const Problem& problem, const Candidate& start,
                        const RegistrationOptions& options, bool roughly) {
  const std::vector<double> footprints = pyramid(problem, start, options.resolution);
  return descend(optimiser, problem, starts_about(problem, start, options, footprints.front()), footprints, 0,
                 footprints.size() - (roughly ? 1 : 0), true, options.intrinsics && !roughly);
}

double agreement(const Candidate& candidate, std::size_t body) {
  double sum = 0;
  for (std::size_t i = body; i < candidate.evidence.size(); i += candidate.motions.size())
    sum += candidate.evidence[i].agreement;
  return sum;
}

/// Most of the way is usually common to the bodies. Each then looks for itself alone, in case it has moved
/// far from the others, and takes whichever of its places fits best among them.
Candidate search_apart(Optimiser& optimiser, const Problem& problem, const Candidate& start,
                       const RegistrationOptions& options) {
  const Candidate common = search_as_one(optimiser, problem, start, options, true);
  std::vector<Candidate> choices{start, common, common, common};
  for (std::size_t body = 0; body < problem.chosen(); ++body) {
    const Problem alone{problem.pictures, {problem.bodies[body]}, problem.similarity};
    RegistrationOptions near = options;
    near.search_mm = std::min(options.search_mm, breadth(alone.bodies[0]->spread()) / 3);
    choices[2].motions[body] =
        search_as_one(optimiser, alone, {{common.motions[body]}, start.lenses}, near, true).motions[0];
    choices[3].motions[body] =
        search_as_one(optimiser, alone, {{start.motions[body]}, start.lenses}, near, true).motions[0];
  }
  const std::vector<double> footprints = pyramid(problem, common, options.resolution);
  const std::size_t level = footprints.size() - 2;
  optimiser.improve(problem, stage_of(footprints, level, false, false), choices);
  Candidate mixed = start;
  for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
    const auto fit = [&](const Candidate& choice) { return agreement(choice, body); };
    mixed.motions[body] = std::ranges::max_element(choices, {}, fit)->motions[body];
  }
  // Two bodies may have chosen one shadow, so the best whole choice stays in the race.
  return descend(optimiser, problem, {*std::ranges::max_element(choices, {}, &Candidate::reward), mixed},
                 footprints, level, footprints.size(), false, options.intrinsics);
}

/// Whether the mirror image of a view, seen from the same side or from behind, reaches more than `best` has
/// at the last level but one. From behind, only the magnification tells the two apart, so a fit of the wrong
/// one looks good.
bool mirror_fits_better(Optimiser& optimiser, const Problem& problem, const Candidate& best,
                        const std::vector<double>& footprints) {
  Picture picture = problem.pictures.front();
  const Camera camera = picture.camera;
  const Eigen::Matrix3d mirrored = camera.intrinsics() * Eigen::Vector3d(-1, 1, 1).asDiagonal();
  picture.camera =
      Camera(camera.width(), camera.height(), camera.sdd(), mirrored, camera.world_from_camera());
  const Pose& pose = camera.world_from_camera();
  const Point3D centre = pose.inverse() * Extent(problem, best).centre;
  std::vector<Candidate> sides{best, best};
  for (Pose& motion : sides[0].motions)
    motion = Pose::from_translation(pose * Vector3D{-2 * centre.x, 0, 0}) * motion;
  for (Pose& motion : sides[1].motions)
    motion = Pose::from_axis_angle(pose * Vector3D{0, 1, 0}, 180, pose * Point3D{0, 0, centre.z}) * motion;
  const Problem other{{&picture, 1}, problem.bodies, Similarity::gradient_ncc};
  for (std::size_t level = 0; level + 1 < footprints.size(); ++level) {
    optimiser.improve(other, stage_of(footprints, level, true, false), sides);
    if (level > 0) keep_best(other, sides, 1, 0, 0);
  }
  return std::ranges::max_element(sides, {}, &Candidate::reward)->reward > 1.05 * best.reward;
}

}  // namespace

Found search(Optimiser& optimiser, const Problem& problem, const Candidate& start,
             const RegistrationOptions& options) {
  const Candidate best = problem.bodies.size() == 1 ? search_as_one(optimiser, problem, start, options, false)
                                                    : search_apart(optimiser, problem, start, options);
  const std::vector<double> footprints = pyramid(problem, best, options.resolution);
  const auto examined = [&](std::size_t level) {
    return weighed(optimiser, {problem.pictures, problem.bodies, Similarity::gradient_ncc},
                   stage_of(footprints, level, false, options.intrinsics), best);
  };
  Found found{examined(footprints.size() - 1), examined(footprints.size() - 2)};
  constexpr double kBeyondDoubt = 0.93;
  if (problem.pictures.size() == 1 &&
      agreement(found.coarse, 0) < kBeyondDoubt * found.coarse.evidence[0].shown) {
    found.is_mirrored = mirror_fits_better(optimiser, problem, found.coarse, footprints);
  }
  return found;
}

}  // namespace drrkit::registration
