#include "registration/src/constraints.hpp"

#include <Eigen/Geometry>

#include "registration/src/kernel_types.hpp"
#include "support/limits.hpp"
#include "support/require.hpp"

namespace drrkit::registration {
namespace {

using kernels::MotionRange;

/// A fit may go this many times as far as the starts are spread, since each start reaches some way further,
/// and since the user's axes need not be the camera's. Three turns about the axes add up to more than that
/// about one.
constexpr double kShiftReach = 1.5, kTurnReach = 2;
/// Cayley's map has no half turn, so wider limits are none.
constexpr double kWidestTurn = 120;

void check_limits(const char* name, const std::optional<std::array<double, 2>>& limits, double least,
                  double most, bool anywhere) {
  if (!limits) return;
  require_that(anywhere, "limits on ", name,
               " are for a search from anywhere; with a start, hold a degree of freedom or give a prior");
  for (const double each : *limits) require_within(message("a limit on ", name), each, least, most);
  require_that((*limits)[0] <= (*limits)[1], "the limits on ", name, " are ", (*limits)[0], " and ",
               (*limits)[1], "; give the lower one first");
}

bool is_near_limits(double degrees, const std::optional<std::array<double, 2>>& limits, double slack) {
  if (!limits) return true;
  const auto [low, high] = *limits;
  return std::abs(std::remainder(degrees - (low + high) / 2, 360)) <= (high - low) / 2 + slack;
}

}  // namespace

int freedom_of(std::string_view name) {
  const auto* found = std::ranges::find(kFreedomNames, name);
  require_that(found != kFreedomNames.end(), "unknown degree of freedom '", name,
               "'; choose x, y, depth, rx, ry or rz");
  return static_cast<int>(found - kFreedomNames.begin());
}

void check_options(const RegistrationOptions& options) {
  require_within("the search's range in degrees", options.search_degrees, 0, 180);
  require_within("the search's range in mm", options.search_mm, 0, 1000);
  require_within("the number of starts", options.starts.value_or(1), 1, 100000);
  require_within("the resolution", options.resolution, 32, 2048);
  require_within("the calibration's tolerance, as a fraction,", options.calibration_tolerance, 0, 0.2);
  check_limits("the primary angle", options.primary_limits, -360, 360, options.anywhere);
  check_limits("the secondary angle", options.secondary_limits, -90, 90, options.anywhere);
  check_limits("the roll", options.roll_limits, -360, 360, options.anywhere);
  check_limits("the distance", options.distance_limits, 1, 1e5, options.anywhere);
  for (const std::string& name : options.hold) freedom_of(name);  // throws for an unknown one
  for (const auto& [name, deviation] : options.prior)
    require_within(message("the prior on ", kFreedomNames[freedom_of(name)]), deviation, 1e-3, 1e3);
  require_that(
      !options.anywhere || (options.hold.empty() && options.prior.empty()),
      "a search from anywhere has no start to hold or to trust; give limits on its angles or its distance");
}

std::array<double, 2> usual_distances(const Camera& camera, const RigidBody& body) {
  // Beyond a magnification of 2, the focal spot blurs more than is gained.
  return {camera.sdd() / 2, std::max(camera.sdd() - body.radius() / 2, 0.75 * camera.sdd())};
}

std::vector<MotionRange> ranges_about(const FitInputs& inputs, const Candidate& start,
                                      const RegistrationOptions& options) {
  const Camera& camera = inputs.xrays.front().camera;
  const double degrees = kTurnReach * options.search_degrees;
  const double turn = degrees > 0 && degrees <= kWidestTurn ? 2 * std::tan(degrees / kDegreesPerRadian / 2)
                                                            : MotionRange::kUnbounded;
  const double shift = options.search_mm > 0 ? kShiftReach * options.search_mm : MotionRange::kUnbounded;
  std::vector<MotionRange> ranges;
  for (std::size_t b = 0; b < inputs.bodies.size(); ++b) {
    const RigidBody& body = *inputs.bodies[b];
    MotionRange& range =
        ranges.emplace_back(MotionRange{.start = to_kernel(start.motions[b]),
                                        .axes = to_kernel(camera.world_from_camera().rotation()),
                                        .centre = to_kernel(body.centre().eigen()),
                                        .lever = body.radius(),
                                        .limits = {shift, shift, shift, turn, turn, turn}});
    for (const std::string& name : options.hold) {
      if (b < inputs.reported_count()) range.limits[freedom_of(name)] = 0;
    }
    if (!options.anywhere) continue;
    const auto [near, far] = options.distance_limits.value_or(usual_distances(camera, body));
    require_that(near < camera.sdd(), "the distance is at least ", near,
                 " mm, which lies beyond the detector, at ", camera.sdd(), " mm");
    std::ranges::fill(range.limits, MotionRange::kUnbounded);
    range.limits[MotionRange::kDepth] = (std::min(far, camera.sdd()) - near) / 2;
    range.lever = 0;
    const Point3D middle =
        camera.world_from_camera() * Point3D{0, 0, near + range.limits[MotionRange::kDepth]};
    range.start = to_kernel(Pose::from_translation(middle - body.centre()));
  }
  return ranges;
}

bool is_within(const MotionRange& range, const Pose& motion) {
  const MotionRange::Place place = range.place_of(to_kernel(motion));
  constexpr double kRounding = 1e-6;
  return std::ranges::equal(place.offsets, place.limits, [](double offset, double limit) {
    return std::abs(offset) <= limit + kRounding;
  });
}

AngleLimits::AngleLimits(const RegistrationOptions& options, const Camera& camera)
    : primary_(options.primary_limits),
      secondary_(options.secondary_limits),
      roll_(options.roll_limits),
      beam_(camera.world_from_camera().rotation().col(2)),
      up_(camera.world_from_camera().rotation().col(1) * (camera.intrinsics()(1, 1) > 0 ? -1 : 1)) {}

bool AngleLimits::allow(const Eigen::Matrix3d& turn, double slack) const {
  if (!primary_ && !secondary_ && !roll_) return true;
  const Eigen::Vector3d beam = turn.transpose() * beam_, up = turn.transpose() * up_;
  const double primary = std::atan2(beam.x(), -beam.y()), level = beam.head<2>().norm();
  const Eigen::Vector3d columns(std::cos(primary), std::sin(primary), 0);
  const double roll = std::atan2(up.dot(columns), up.dot(beam.cross(columns)));
  // Near the poles, a small turn changes the other two angles by much.
  const double widened = slack / std::max(level, 1e-6);
  return is_near_limits(kDegreesPerRadian * std::atan2(beam.z(), level), secondary_, slack) &&
         is_near_limits(kDegreesPerRadian * primary, primary_, widened) &&
         is_near_limits(kDegreesPerRadian * roll, roll_, widened);
}

}  // namespace drrkit::registration
