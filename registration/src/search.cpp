#include "registration/src/search.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include "registration/src/starts.hpp"
#include "registration/src/tune.hpp"

namespace drrkit::registration {
namespace {

/// The bodies of a candidate as one mass, each with the same weight.
struct Extent {
  Point3D centre;
  Eigen::Matrix3d spread = Eigen::Matrix3d::Zero();

  Extent(const Problem& problem, const Candidate& candidate) {
    const auto count = static_cast<double>(problem.bodies.size());
    const auto centre_of = [&](std::size_t body) { return candidate.motions[body] * problem.bodies[body]->centre(); };
    for (std::size_t body = 0; body < problem.bodies.size(); ++body) centre = centre + (centre_of(body) - Point3D{}) / count;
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
  const double finest = std::max({pixel, tune("vox", 0.5) * voxel, seen / resolution});
  const double coarsest = std::max(finest, seen / tune("coarse", 24));
  const int steps = std::max(1, static_cast<int>(std::ceil(std::log(coarsest / finest) / std::log(tune("ratio", 2.25)))));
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
void keep_best(const Problem& problem, std::vector<Candidate>& candidates, std::size_t count, double apart, double share) {
  std::ranges::stable_sort(candidates, std::greater{}, &Candidate::reward);
  std::vector<Candidate> kept;
  for (Candidate& candidate : candidates) {
    if (kept.size() == count || (!kept.empty() && candidate.reward < share * kept.front().reward)) break;
    if (std::ranges::all_of(kept, [&](const Candidate& other) { return distance(problem, candidate, other) > apart; }))
      kept.push_back(std::move(candidate));
  }
  candidates = std::move(kept);
}

/// Enough that one is likely to fall where the coarsest level leads to the answer.
int usual_starts(const RegistrationOptions& options, double coarsest) {
  if (options.search_degrees == 0 && options.search_mm == 0) return 1;
  const double turns = std::max(1.0, options.search_degrees / 20);
  const double shifts = std::max(1.0, options.search_mm / (4 * coarsest));
  return static_cast<int>(std::min(4096.0, tune("starts", 48) * turns * turns * shifts * shifts));
}

std::vector<Candidate> starts_about(const Problem& problem, const Candidate& start, const RegistrationOptions& options,
                                    double coarsest) {
  std::vector<Candidate> candidates;
  for (const Pose& motion : spread_motions(options.starts.value_or(usual_starts(options, coarsest)), Extent(problem, start).centre,
                                           problem.pictures.front().camera.world_from_camera().rotation(),
                                           options.search_degrees, options.search_mm)) {
    for (Pose& each : candidates.emplace_back(start).motions) each = motion * each;
  }
  return candidates;
}

Stage stage_of(const std::vector<double>& footprints, std::size_t level, bool together, bool lenses) {
  const bool is_first = level == 0, is_last = level + 1 == footprints.size();
  return {.footprint = footprints[level],
          .sharpness = is_first ? tune("k0", 0.7) : is_last ? tune("k2", 0.97) : tune("k1", 0.9),
          .damping = is_first ? tune("d0", 1e-2) : lenses ? 1e-6 : tune("d1", 1e-4),
          .tolerance = is_last ? tune("tol2", 0.01) : tune("tol", 0.1),
          .iterations = (int)(is_first ? tune("it0", 14) : tune("it1", 14)) * (lenses ? 2 : 1),
          .together = together,
          .lenses = lenses};
}

/// Takes candidates through the levels from `first` up to `end`.
Found descend(Optimiser& optimiser, const Problem& problem, std::vector<Candidate> candidates,
              const std::vector<double>& footprints, std::size_t first, std::size_t end, bool together, bool lenses) {
  Found found;
  for (std::size_t level = first; level < end; ++level) {
    const int before = optimiser.iterations();
    Problem now = problem;
    if (level < tune("local", 0)) now.similarity = Similarity::local_ncc;
    optimiser.improve(now, stage_of(footprints, level, together, lenses && level > 0), candidates);
    if (tune("log", 0) > 0) std::fprintf(stderr, "level %zu p %.2f n %zu it %d\n", level, footprints[level], candidates.size(), optimiser.iterations() - before);
    const std::size_t count = level + 2 >= footprints.size() && level > 0 ? 1 : std::max<std::size_t>(2, candidates.size() / tune("drop", 5));
    keep_best(problem, candidates, count, tune("apart", 2) * footprints[level], level == 0 ? tune("share0", 0.5) : tune("share", 0.7));
    if (tune("log", 0) > 0) for (std::size_t i = 0; i < std::min<std::size_t>(5, candidates.size()); ++i) std::fprintf(stderr, "   %.2f r %.3f d %.1f\n", candidates[i].reward, candidates[i].evidence[0].agreement / candidates[i].evidence[0].shown, distance(problem, candidates[0], candidates[i]));
    found.levels.push_back(candidates.front());
  }
  found.best = candidates.front();
  return found;
}

/// Searches about `start` for one motion of all the bodies. `roughly` leaves out the finest level.
Found search_as_one(Optimiser& optimiser, const Problem& problem, const Candidate& start,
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

}  // namespace

Found search(Optimiser& optimiser, const Problem& problem, const Candidate& start, const RegistrationOptions& options) {
  if (problem.bodies.size() == 1) return search_as_one(optimiser, problem, start, options, false);

  // Most of the way is usually common to the bodies. Each then looks for itself alone, in case it has moved
  // far from the others, and takes whichever of its places fits best among them.
  const Candidate common = search_as_one(optimiser, problem, start, options, true).best;
  std::vector<Candidate> choices{start, common, common};
  for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
    const Problem alone{problem.pictures, {problem.bodies[body]}, problem.similarity};
    RegistrationOptions near = options;
    near.search_mm = std::min(options.search_mm, breadth(alone.bodies[0]->spread()) / 3);
    choices.back().motions[body] =
        search_as_one(optimiser, alone, {{common.motions[body]}, start.lenses}, near, true).best.motions[0];
  }
  const std::vector<double> footprints = pyramid(problem, common, options.resolution);
  const std::size_t level = footprints.size() - 2;
  optimiser.improve(problem, stage_of(footprints, level, false, false), choices);
  Candidate mixed = start;
  for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
    const auto fit = [&](const Candidate& choice) { return agreement(choice, body); };
    mixed.motions[body] = std::ranges::max_element(choices, {}, fit)->motions[body];
  }
  choices.push_back(mixed);
  keep_best(problem, choices, choices.size(), footprints[level], 0);
  choices.resize(1, mixed);
  choices.push_back(mixed);
  return descend(optimiser, problem, choices, footprints, level, footprints.size(), false, options.intrinsics);
}

}  // namespace drrkit::registration
