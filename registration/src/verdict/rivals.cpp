#include "registration/src/verdict/rivals.hpp"

#include <algorithm>

#include "registration/src/bank/correlator.hpp"
#include "registration/src/constraints.hpp"
#include "registration/src/starts.hpp"

namespace drrkit::registration {
namespace {

/// A probe is a start for a contender. These are the shares of the fit's objective that a probe needs to be
/// optimised at all, and that an optimum needs to be kept.
constexpr double kProbeShare = 0.45, kContenderShare = 0.6;
/// The most probes that are optimised, and the most optima that a level after the coarsest keeps.
constexpr std::size_t kMostProbes = 10, kMostContenders = 4;
/// A round body fits as well when it has turned by any angle. This one is well beyond a right fit's valley.
constexpr double kRollDegrees = 20;
/// Repeats are sought with this many pixels across what is seen, and need this share of the fit's own peak.
constexpr double kRepeatPixels = 36, kRepeatShare = 0.4;
/// What the model gets wrong favours one pose or another in all patches alike. So a lead also counts against
/// a share of the objective, which grows between these bounds with what the fit's score lacks.
constexpr double kLeastModelError = 0.01, kMostModelError = 0.04, kModelErrorPerScore = 0.2;
/// Below this score a fit may be a lesser optimum near the right one. So kNearbyStarts are spread about it,
/// up to kNearbyDegrees and kNearbyPixels of the coarsest level. At the next level it is also tilted each way
/// by kTiltDegrees.
constexpr double kSureScore = 0.85, kNearbyDegrees = 14, kNearbyPixels = 1.5,
                 kTiltDegrees = 0.75 * kNearbyDegrees;
constexpr int kNearbyStarts = 16;
/// The mirror image must beat the fit by this factor, since nearly symmetric anatomy fits both alike.
constexpr double kMirrorAdvantage = 1.25;
/// And it must have this score, or it is only another poor fit.
constexpr double kLeastMirrorScore = 0.5;

Eigen::Matrix3d reflection_across(const Eigen::Vector3d& normal) {
  return Eigen::Matrix3d::Identity() - 2 * normal * normal.transpose();
}

/// Poses with the same shadow, if the body has a symmetry about one of its principal or its own axes. One
/// with a mirror plane casts the same shadow when it is reflected across that, and then along the beam.
std::vector<Candidate> symmetric_poses(const FitInputs& alone, const Candidate& fit, const Point3D& middle) {
  const RigidBody& body = *alone.bodies[0];
  const Pose& motion = fit.motions[0];
  const Point3D centre = motion * body.centre();
  const Eigen::Matrix3d along_beam =
      reflection_across((centre - alone.xrays[0].camera.source()).normalized().eigen());
  std::vector<Candidate> poses;
  const auto add = [&](const Pose& change) { poses.push_back({{change * motion}, fit.intrinsics}); };
  const Eigen::Matrix3d principal = motion.rotation() * principal_axes(body.mass_covariance());
  // A shaft turns about its own axis, and a large body in a small field about what shows.
  const auto pivot_for = [&](int n) { return n == 2 ? centre : middle; };
  for (int n = 0; n < 3; ++n) {
    for (const double degrees : {-kRollDegrees, kRollDegrees, 90.0, 180.0})
      add(Pose::from_axis_angle(Vector3D::from(principal.col(n)), degrees,
                                std::abs(degrees) == kRollDegrees ? pivot_for(n) : centre));
    for (const Eigen::Matrix3d* axes : {&principal, &motion.rotation()}) {
      const Eigen::Matrix3d turn = along_beam * reflection_across(axes->col(n));
      add(Pose(turn, Vector3D::from(centre.eigen() - turn * centre.eigen())));
    }
  }
  return poses;
}

/// Shifts across the first view at which the body matches again, as a spine does one level on.
std::vector<Candidate> repeated_poses(Optimiser& optimiser, const FitInputs& alone, const Candidate& fit,
                                      const Point3D& shown, double seen) {
  const FitInputs first = alone.in_view(0);
  const Pose& camera = first.xrays[0].camera.world_from_camera();
  const Point3D middle = camera.inverse() * shown;
  if (!(middle.z > seen / 2)) return {};
  const Template upright{turn_towards(middle.eigen()), middle.eigen().norm()};
  const Template pair[] = {upright, upright};
  const double footprint = seen / kRepeatPixels;
  Correlator correlator(optimiser.queue(), optimiser.arena(), first, fit, footprint, upright.distance, pair);
  const Pose view = camera * Pose(upright.camera_from_template, {});
  std::vector<Peak> peaks = correlator.all_peaks(view);
  std::ranges::stable_sort(peaks, std::greater{}, &Peak::correlation);
  std::vector<Candidate> poses;
  for (const Peak& peak : peaks) {
    if (poses.size() == kMostContenders || peak.correlation < kRepeatShare * peaks.front().correlation) break;
    const Vector3D shift = view * Vector3D{peak.shift.x(), peak.shift.y(), 0} * -footprint;
    if (peak.shift.norm() > 1)
      poses.push_back({{Pose::from_translation(shift) * fit.motions[0]}, fit.intrinsics});
  }
  return poses;
}

/// A paired test over the patches of two candidates that were inspected together.
double lead_over(const Candidate& fit, const Candidate& other, std::size_t body) {
  double sum = 0, squares = 0, at_stake = 0;
  for (std::size_t view = 0; view < fit.local.size(); ++view) {
    for (std::size_t patch = 0; patch < fit.local[view].patch_objectives.size(); ++patch) {
      const double own = fit.local[view].patch_objectives[patch],
                   difference = own - other.local[view].patch_objectives[patch];
      sum += difference;
      squares += difference * difference;
      at_stake += difference != 0 ? own : 0;
    }
  }
  const double model_error =
      std::clamp(kModelErrorPerScore * (1 - score_of(fit, body)), kLeastModelError, kMostModelError);
  return sum / std::sqrt(kernels::kPatchesPerPixel * squares + std::pow(model_error * at_stake, 2) + 1e-12);
}

/// Scores the other poses of a body against its fit, with the other bodies in place to explain the rest.
std::vector<Contender> compare_with_fit(Optimiser& optimiser, const FitInputs& inputs, const Candidate& fit,
                                        std::size_t body, std::span<const Candidate> poses,
                                        LevelSettings settings) {
  if (poses.empty()) return {};
  std::vector all(1 + poses.size(), fit);
  for (std::size_t n = 0; n < poses.size(); ++n) all[1 + n].motions[body] = poses[n].motions[0];
  FitInputs unbounded = inputs.by_gradients();
  unbounded.ranges.clear();
  settings.inspection = Inspection::patches;
  evaluate(optimiser, unbounded, settings, all);
  std::vector<Contender> contenders;
  for (const Candidate& each : std::span(all).subspan(1))
    contenders.push_back({each.motions[body], score_of(each, body), lead_over(all.front(), each, body)});
  std::ranges::stable_sort(contenders, {}, &Contender::lead);
  return contenders;
}

/// Only what the user holds, and the depth, still bound a contender.
FitInputs without_range(FitInputs alone) {
  for (kernels::MotionRange& range : alone.ranges) {
    for (int d = 0; d < kernels::kMotionParameters; ++d) {
      if (range.limits[d] > 0 && d != kernels::MotionRange::kDepth)
        range.limits[d] = kernels::MotionRange::kUnbounded;
    }
  }
  return alone;
}

}  // namespace

std::vector<Contender> find_contenders(Optimiser& optimiser, const FitInputs& inputs, const Candidate& fit,
                                       std::size_t body, std::span<const Candidate> known, int resolution,
                                       bool looks_nearby) {
  const FitInputs alone = without_range(inputs.with_bodies(body).by_gradients());
  const Candidate own{{fit.motions[body]}, fit.intrinsics};
  const Schedule schedule(alone, own, resolution);
  const std::size_t judging = schedule.judging_level();
  std::vector<Candidate> pool;
  const auto drop_same = [&] {
    std::erase_if(pool, [&](const Candidate& each) {
      return !are_distinct(alone, own, each, schedule.footprint(judging));
    });
  };
  const auto cull = [&](std::size_t level, double share, std::size_t most) {
    drop_same();
    if (pool.empty()) return;
    // Beside the fit, so that they have the same patches.
    pool.insert(pool.begin(), own);
    evaluate(optimiser, alone, schedule.settings(level), pool);
    const double needed = share * pool.front().objective;
    drop_same();
    std::erase_if(pool, [&](const Candidate& each) { return each.objective < needed; });
    keep_best(alone, pool, most, schedule.footprint(std::min(level + 1, judging)), 0);
  };

  const Point3D middle = middle_in_view(alone.xrays[0], own.motions[0] * alone.bodies[0]->centre(),
                                        projected_size(alone.bodies[0]->mass_covariance()));
  pool = symmetric_poses(alone, own, middle);
  cull(0, kProbeShare, kMostProbes);
  // A coarse level may lead a probe back to the fit, so those that are near it start again at the next.
  std::vector<Candidate> near;
  for (const Candidate& each : pool) {
    if (degrees_between(each.motions[0].rotation(), own.motions[0].rotation()) < 2 * kNearbyDegrees)
      near.push_back(each);
  }
  if (score_of(fit, body) < kSureScore) {
    const Eigen::Matrix3d& axes = alone.xrays[0].camera.world_from_camera().rotation();
    for (const Pose& motion : spread_motions(looks_nearby ? kNearbyStarts : 0, middle, axes, kNearbyDegrees,
                                             kNearbyPixels * schedule.footprint(0)))
      pool.push_back({{motion * own.motions[0]}, own.intrinsics});
    for (const int axis : {0, 1}) {
      for (const double degrees : {-kTiltDegrees, kTiltDegrees})
        near.push_back(
            {{Pose::from_axis_angle(Vector3D::from(axes.col(axis)), degrees, middle) * own.motions[0]},
             own.intrinsics});
    }
  }
  const std::vector<Candidate> repeats = repeated_poses(optimiser, alone, own, middle, schedule.seen());
  for (std::size_t level = 0; level <= judging; ++level) {
    // The coarsest level may not resolve a repeat.
    if (level <= 1) pool.insert(pool.end(), repeats.begin(), repeats.end());
    if (level == 1) pool.insert(pool.end(), near.begin(), near.end());
    if (level == judging) {
      for (const Candidate& each : known) pool.push_back({{each.motions[body]}, fit.intrinsics});
      drop_same();
    }
    optimiser.improve(alone, schedule.settings(level), pool);
    cull(level, kContenderShare, level == 0 ? kMostProbes / 2 : kMostContenders);
  }
  // A small body's own level may be far finer than all of them together need.
  const Schedule joint(inputs, fit, resolution);
  return compare_with_fit(optimiser, inputs, fit, body, pool,
                          joint.settings(joint.judging_level(schedule.seen())));
}

bool mirror_fits_better(Optimiser& optimiser, const FitInputs& inputs, const Candidate& fit, int resolution) {
  const Schedule schedule(inputs, fit, resolution);
  WeightedImage image = inputs.xrays.front();
  const Camera camera = image.camera;
  const Eigen::Matrix3d mirrored = camera.intrinsics() * Eigen::Vector3d(-1, 1, 1).asDiagonal();
  image.camera = Camera(camera.width(), camera.height(), camera.sdd(), mirrored, camera.world_from_camera());
  const Pose& pose = camera.world_from_camera();
  const Point3D centre = pose.inverse() * MassDistribution(inputs, fit).centre;
  const Vector3D up = pose * Vector3D{0, 1, 0};
  std::vector<Candidate> sides{fit, fit};  // seen from the same side, and from behind
  for (Pose& motion : sides[0].motions)
    motion = Pose::from_translation(pose * Vector3D{-2 * centre.x, 0, 0}) * motion;
  for (Pose& motion : sides[1].motions)
    motion = Pose::from_axis_angle(up, 180, pose * Point3D{0, 0, centre.z}) * motion;
  FitInputs other{{&image, 1}, inputs.bodies, Similarity::gradient_ncc};
  other.metal_depth = inputs.metal_depth;
  for (std::size_t level = 0; level <= schedule.judging_level(); ++level) {
    optimiser.improve(other, schedule.settings(level, true), sides);
    if (level > 0) keep_best(other, sides, 1, 0, 0);
  }
  return sides.front().objective > kMirrorAdvantage * fit.objective &&
         score_of(sides.front(), 0) > kLeastMirrorScore;
}

}  // namespace drrkit::registration
