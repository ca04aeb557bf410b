#include "registration/src/bank/bank.hpp"

#include <Eigen/Geometry>

#include "registration/src/bank/correlator.hpp"
#include "registration/src/constraints.hpp"
#include "registration/src/kernel_types.hpp"

namespace drrkit::registration {
namespace {

/// The most and the fewest pixels across the field or the body, whichever is smaller. With too few, a chance
/// match beats the right one, so the larger of the two is then cut into tiles, up to kMostTilesAlong each
/// way. A body needs more than a field, since it may be seen end on.
constexpr double kPixelsAcross = 24, kFewestFieldPixels = 16, kFewestBodyPixels = 20;
constexpr int kMostTilesAlong = 5;
/// Neighbouring rolls and distances move the edge of that many pixels by about one and a half.
constexpr int kRolls = 48;
constexpr double kRollStepDegrees = 360.0 / kRolls, kDistanceStep = 1.12;
/// A change of direction moves a body's near side against its far one. So the directions grow with the square
/// of its pixels, between these numbers.
constexpr double kDirectionsPerPixel = 0.5, kFewestDirections = 600, kMostDirections = 3000;
/// The peaks that become starts: in a search from anywhere, and in one within a range.
constexpr std::size_t kStarts = 120, kStartsWithinRange = kStarts / 3;
/// With several views: the poses from each bank that are swept along its beam, and the starts that are kept.
constexpr std::size_t kStartsAcrossViews = 6, kStartsAfterSweeps = kStarts / 4;
/// The views whose banks are searched. The others only score the starts.
constexpr std::size_t kMostBanks = 2;
/// One view fixes the distance to this share, at the coarse levels. It is tried in steps of kSweepPixels.
constexpr double kSweepShare = 0.08, kSweepPixels = 2.5;

/// The pixel size, and how the larger of the field and the body is cut into tiles that overlap by the
/// smaller.
struct Tiling {
  double footprint;
  std::vector<Eigen::Vector2d> centres;  ///< in mm from the middle

  Tiling(double smaller, double larger, double fewest_pixels) {
    const auto footprint_for = [&](int along) {
      return ((larger - smaller) / along + smaller) / kernels::kTileSide;
    };
    int along = 1;
    while (along < kMostTilesAlong && smaller / footprint_for(along) < fewest_pixels) ++along;
    footprint = std::max(footprint_for(along), smaller / kPixelsAcross);
    const double stride = (larger - smaller) / along, middle = (along - 1) / 2.0;
    for (int row = 0; row < along; ++row) {
      for (int column = 0; column < along; ++column)
        centres.emplace_back((column - middle) * stride, (row - middle) * stride);
    }
  }
};

/// Cameras' axes, with their beams on Fibonacci's spiral.
std::vector<Eigen::Matrix3d> all_directions(int count) {
  std::vector<Eigen::Matrix3d> axes;
  for (int n = 0; n < count; ++n) {
    const double z = 1 - (2 * n + 1.0) / count, azimuth = 2 * std::numbers::pi * std::numbers::phi * n;
    const Eigen::Vector3d columns(-std::sin(azimuth), std::cos(azimuth), 0);
    const Eigen::Vector3d beam(std::sqrt(1 - z * z) * columns.y(), -std::sqrt(1 - z * z) * columns.x(), z);
    axes.emplace_back() << columns, beam.cross(columns), beam;
  }
  return axes;
}

/// In mm, along any axis.
double largest_shift(const kernels::MotionRange& range) {
  return std::ranges::max(std::span(range.limits, 3));
}

/// The nearest and the farthest that the bodies' centre may lie along a view's beam.
std::array<double, 2> distances_in(const FitInputs& inputs, std::size_t view) {
  const kernels::MotionRange& range = inputs.ranges.front();
  const Camera& camera = inputs.xrays[view].camera;
  const double reach = view == 0 ? range.limits[kernels::MotionRange::kDepth] : largest_shift(range);
  if (reach == kernels::MotionRange::kUnbounded) return usual_distances(camera, *inputs.bodies.front());
  const double middle =
      (camera.world_from_camera().inverse() * (to_pose(range.start) * inputs.bodies.front()->centre())).z;
  const double least = camera.sdd() / kMaxMagnification;
  return {std::max(middle - reach, least), std::max(middle + reach, least)};
}

/// Whether the first body may have turned so, give or take `slack` degrees.
bool may_turn(const FitInputs& inputs, const Eigen::Matrix3d& turn, const Eigen::Matrix3d& start,
              double slack) {
  const double* limits = inputs.ranges.front().limits + 3;
  const double farthest = 2 * kDegreesPerRadian * std::atan(std::ranges::max(std::span(limits, 3)) / 2);
  return (farthest + slack >= 180 || degrees_between(turn, start) <= farthest + slack) &&
         (inputs.angle_limits == nullptr || inputs.angle_limits->allow(turn, slack));
}

/// The views and the templates for one X-ray. Templates are [distance, roll, tile].
struct Bank {
  double footprint, distance;
  bool is_body_smaller;
  int distances;
  std::vector<Pose> views;
  std::vector<Template> templates;

  Bank(const FitInputs& inputs, std::size_t view, const Candidate& placed) {
    const WeightedImage& xray = inputs.xrays[view];
    const MassDistribution mass(inputs, placed);
    const auto [near, far] = distances_in(inputs, view);
    distance = (near + far) / 2;
    const double field = field_size(xray, xray.camera.back_project(xray.field_centre, distance));
    const double size = projected_size(mass.mass_covariance);
    const Eigen::Vector3d longest = principal_axes(mass.mass_covariance).col(2);
    // A solid ellipsoid's variance is a twentieth of its squared length. A field that is turned or farther
    // off is up to a fifth wider.
    const double whole_length = std::sqrt(20 * longest.dot(mass.mass_covariance * longest)),
                 whole_width = 1.2 * field;
    // With a start, only what lies within its range counts.
    const double reach = largest_shift(inputs.ranges.front());
    const bool has_start = reach < kernels::MotionRange::kUnbounded;
    const Point3D middle = has_start ? middle_in_view(xray, mass.centre, size) : mass.centre;
    const double length = std::min(whole_length, field + 2 * reach),
                 width = std::min(whole_width, size + 2 * reach);
    is_body_smaller = size < field;
    const Tiling tiling = is_body_smaller ? Tiling(size, std::max(width, length),
                                                   has_start ? kFewestFieldPixels : kFewestBodyPixels)
                                          : Tiling(field, length, kFewestFieldPixels);
    footprint = tiling.footprint;
    const std::vector<Eigen::Vector2d> whole{Eigen::Vector2d::Zero()};

    const Point3D aim = width < whole_width ? middle : xray.camera.back_project(xray.field_centre);
    const Eigen::Matrix3d to_field = turn_towards((xray.camera.world_from_camera().inverse() * aim).eigen());
    const auto rolled = [&](int roll) -> Eigen::Matrix3d {
      return to_field * Eigen::AngleAxisd(2 * std::numbers::pi * roll / kRolls, Eigen::Vector3d::UnitZ());
    };
    const double slack = kDegreesPerRadian * std::atan(std::max(length, width) / 2 / near) + kRollStepDegrees;
    const Eigen::Matrix3d start = to_pose(inputs.ranges.front().start).rotation();
    std::vector<Eigen::Matrix3d> world_from_rolled;
    for (int roll = 0; roll < kRolls; ++roll)
      world_from_rolled.emplace_back(xray.camera.world_from_camera().rotation() * rolled(roll));
    std::array<bool, kRolls> is_used{};
    const double count =
        std::clamp(kDirectionsPerPixel * std::pow(length / footprint, 2), kFewestDirections, kMostDirections);
    for (const Eigen::Matrix3d& axes : all_directions(static_cast<int>(count))) {
      const Eigen::Matrix3d view_from_body = axes.transpose() * placed.motions.front().rotation();
      bool is_possible = false;
      for (int roll = 0; roll < kRolls; ++roll) {
        if ((is_possible && is_used[roll]) ||
            !may_turn(inputs, world_from_rolled[roll] * view_from_body, start, slack))
          continue;
        is_used[roll] = is_possible = true;
      }
      if (!is_possible) continue;
      for (const Eigen::Vector2d& centre : is_body_smaller ? whole : tiling.centres) {
        views.emplace_back(axes * turn_towards({centre.x(), centre.y(), distance}),
                           Vector3D::from(middle.eigen() - distance * axes.col(2)));
      }
    }

    distances = std::max(1, static_cast<int>(std::ceil(std::log(far / near) / std::log(kDistanceStep))));
    for (int step = 0; step < distances; ++step) {
      const double own = near * std::pow(far / near, (step + 0.5) / distances);
      for (int roll = 0; roll < kRolls; ++roll) {
        for (const Eigen::Vector2d& centre : is_body_smaller ? tiling.centres : whole) {
          if (is_used[roll])
            templates.push_back({rolled(roll) * turn_towards({centre.x(), centre.y(), distance}), own});
        }
      }
      if (templates.size() % 2 == 1) templates.push_back(templates.back());
    }
  }
};

/// From one view's bank, for that view alone.
std::vector<Candidate> starts_in_view(Optimiser& optimiser, const FitInputs& inputs, std::size_t view,
                                      const Candidate& placed) {
  const Bank bank(inputs, view, placed);
  if (bank.views.empty()) return {};
  const FitInputs own = inputs.in_view(view);
  Correlator correlator(optimiser.queue(), optimiser.arena(), own, placed, bank.footprint, bank.distance,
                        bank.templates);
  std::vector<Peak> peaks = correlator.best_peaks(bank.views, bank.distances);
  // Chance gives a sum over the overlap that grows with the root of its size.
  const auto significance = [&](const Peak& peak) {
    return peak.correlation / (bank.is_body_smaller ? std::sqrt(peak.view_energy + 1)
                                                    : bank.templates[peak.template_index].distance);
  };
  std::ranges::stable_sort(peaks, std::greater{}, significance);
  std::vector<Candidate> starts;
  std::vector<std::size_t> taken(bank.distances);
  for (const Peak& peak : peaks) {
    if (starts.size() == (inputs.angle_limits != nullptr ? kStarts : kStartsWithinRange) ||
        !(peak.correlation > 0))
      break;
    // Anatomy is somewhat alike at any scale, so no one distance may crowd the others out.
    std::size_t& at_distance = taken[peak.template_index / (bank.templates.size() / bank.distances)];
    if (at_distance * bank.distances >= 2 * kStarts) continue;
    Candidate start{placed.motions, {placed.intrinsics[view]}, significance(peak)};
    const Pose motion = correlator.motion_at(peak, bank.views[peak.view]);
    for (Pose& each : start.motions) each = motion * each;
    const auto is_new = [&](const Candidate& other) {
      return are_distinct(own, other, start, bank.footprint / 2);
    };
    if (!may_turn(inputs, start.motions[0].rotation(), to_pose(inputs.ranges[0].start).rotation(),
                  kRollStepDegrees) ||
        !std::ranges::all_of(starts, is_new))
      continue;
    starts.push_back(std::move(start));
    ++at_distance;
  }
  return starts;
}

/// A view's best poses, each at many distances along that view's beam, with the intrinsics of all views.
void add_sweeps(Optimiser& optimiser, const FitInputs& inputs, std::size_t view, const Candidate& placed,
                int resolution, std::vector<Candidate>& sweeps) {
  std::vector<Candidate> best = starts_in_view(optimiser, inputs, view, placed);
  if (best.empty()) return;
  FitInputs own = inputs.in_view(view);
  own.ranges.clear();
  const Schedule schedule(own, best.front(), resolution);
  optimiser.improve(own, schedule.settings(0, true), best);
  keep_best(own, best, 3 * kStartsAcrossViews, schedule.footprint(0), 0);
  optimiser.improve(own, schedule.settings(1, true), best);
  keep_best(own, best, kStartsAcrossViews, schedule.footprint(1), 0);
  for (const Candidate& each : best) {
    const Vector3D ray = MassDistribution(own, each).centre - own.xrays.front().camera.source();
    constexpr double kMostSteps = 24;
    const auto steps = static_cast<int>(
        std::min(kMostSteps, std::ceil(kSweepShare * ray.norm() / (kSweepPixels * schedule.footprint(0)))));
    for (int step = -steps; step <= steps; ++step) {
      Candidate& moved = sweeps.emplace_back(Candidate{each.motions, placed.intrinsics});
      for (Pose& motion : moved.motions)
        motion = Pose::from_translation(ray * (kSweepShare * step / steps)) * motion;
    }
  }
}

}  // namespace

std::vector<Candidate> starts_from_bank(Optimiser& optimiser, const FitInputs& inputs,
                                        const Candidate& placed, int resolution) {
  if (inputs.xrays.size() == 1) return starts_in_view(optimiser, inputs, 0, placed);
  std::vector<Candidate> sweeps;
  for (std::size_t view = 0; view < std::min(inputs.xrays.size(), kMostBanks); ++view)
    add_sweeps(optimiser, inputs, view, placed, resolution, sweeps);
  if (sweeps.empty()) return {};
  const Schedule schedule(inputs, sweeps.front(), resolution);
  evaluate(optimiser, inputs, schedule.settings(0, true), sweeps);
  keep_best(inputs, sweeps, kStartsAfterSweeps, schedule.footprint(0), 0);
  return sweeps;
}

}  // namespace drrkit::registration
