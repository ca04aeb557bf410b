#include "registration/src/sequence.hpp"

namespace drrkit::registration {
namespace {

/// A motion is carried on, and the search widened, for at most this many frames.
constexpr int kLongestGap = 4;

Pose scaled(const Pose& step, double factor) {
  return Pose::exp(step.log() * factor);
}

RegistrationOptions with_start(RegistrationOptions options) {
  options.anywhere = false;
  options.primary_limits = options.secondary_limits = options.roll_limits = options.distance_limits =
      std::nullopt;
  return options;
}

/// The verdict of a frame that shows nothing: each body stays where it was expected.
Registration blank_frame(std::span<const Xray> xrays, std::span<const Pose> expected,
                         const Registration& previous) {
  Registration result;
  result.reason = "an X-ray is blank, so the frame is lost";
  for (std::size_t b = 0; b < expected.size(); ++b) {
    BodyFit& body = result.bodies.emplace_back();
    body.motion = expected[b];
    body.uncertainty = {{HUGE_VAL, HUGE_VAL, HUGE_VAL}, {HUGE_VAL, HUGE_VAL, HUGE_VAL}, HUGE_VAL};
    body.trajectory = previous.bodies[b].trajectory;
    if (body.trajectory) ++body.trajectory->frames_lost;
  }
  for (const Xray& xray : xrays) result.cameras.push_back(camera_for_unmoved(xray.camera, expected[0]));
  return result;
}

}  // namespace

Registration solve_first(const PreparedBodies& prepared, std::span<const Xray> xrays,
                         std::span<const Pose> start, const RegistrationOptions& options) {
  FrameFitter fitter(prepared, xrays);
  if (!options.anywhere) fitter.check_in_view(start);
  Verdict verdict = fitter.fit(start, options);
  fitter.check_polarity(start, options, verdict);
  for (std::size_t b = 0; b < start.size(); ++b) {
    BodyFit& body = verdict.result.bodies[b];
    if (verdict.is_found[b] || !options.anywhere)
      body.trajectory = verdict.is_found[b] ? Trajectory{body.motion, {}, 0} : Trajectory{start[b], {}, 1};
  }
  return fitter.finish(std::move(verdict));
}

Registration solve_next(const PreparedBodies& prepared, std::span<const Xray> xrays,
                        const Registration& previous, const RegistrationOptions& options) {
  std::vector<Trajectory> trajectories;
  std::vector<Pose> last, expected;
  int gap = 1;
  for (const BodyFit& body : previous.bodies) {
    const Trajectory& own =
        trajectories.emplace_back(body.trajectory.value_or(Trajectory{body.motion, {}, 0}));
    const int frames = std::min(own.frames_lost + 1, kLongestGap);
    last.push_back(own.last);
    expected.push_back(scaled(own.step, frames) * own.last);
    gap = std::max(gap, frames);
  }
  if (std::ranges::any_of(xrays, is_blank, &Xray::image)) return blank_frame(xrays, expected, previous);
  if (options.anywhere &&
      !std::ranges::all_of(previous.bodies, [](const BodyFit& body) { return body.trajectory.has_value(); }))
    return solve_first(prepared, xrays, last, options);

  FrameFitter fitter(prepared, xrays);
  RegistrationOptions near = with_start(options), wide = near;
  near.starts = 1;
  wide.search_degrees = std::min(180.0, options.search_degrees * std::sqrt(gap));
  wide.search_mm = options.search_mm * std::sqrt(gap);
  Verdict verdict = fitter.fit(expected, near, last);
  if (!verdict.has_found_all() && options.starts != 1) verdict = fitter.fit(last, wide, expected);
  if (!verdict.has_found_all() && options.anywhere) verdict = fitter.fit(last, options);
  for (std::size_t b = 0; b < trajectories.size(); ++b) {
    BodyFit& body = verdict.result.bodies[b];
    const auto& [before, step, lost] = trajectories[b];
    body.trajectory =
        verdict.is_found[b]
            ? Trajectory{body.motion, scaled(body.motion * before.inverse(), 1.0 / (lost + 1)), 0}
            : Trajectory{before, step, lost + 1};
  }
  return fitter.finish(std::move(verdict));
}

}  // namespace drrkit::registration
