#include "registration/src/verdict/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>

#include "registration/src/constraints.hpp"
#include "registration/src/kernel_types.hpp"
#include "registration/src/verdict/agreement.hpp"
#include "registration/src/verdict/uncertainty.hpp"
#include "support/message.hpp"

namespace drrkit::registration {
namespace {

/// A view in which less than this many regions show a body does not judge it.
constexpr double kFewestRegions = 0.25;
/// The mirror image is tried only for a fit between these scores. A lower one is that of chance, and a higher
/// one leaves the mirror image little room to do better.
constexpr double kTryMirrorAbove = 0.3, kTryMirrorBelow = 0.93;
/// A misfit of this many mm is named as the cause of an uncertainty.
constexpr double kNotableMisfit = 0.3;
/// A fit that the range holds back ends beyond this share of it.
constexpr double kNearLimit = 0.97;
/// The degrees by which a fit may miss the user's limits.
constexpr double kLimitTolerance = 1;

std::string listed(const std::vector<std::string>& names) {
  std::string text;
  for (std::size_t n = 0; n < names.size(); ++n)
    text += (n == 0 ? "" : n + 1 < names.size() ? ", " : " and ") + names[n];
  return text;
}

/// How the views that show a body agree with it.
struct Support {
  std::optional<Agreement> worst;  ///< none if no view shows it
  std::size_t worst_view = 0;
  double misfit = 0;  ///< the largest, in pixels

  Support(const Candidate& inspected, std::size_t body, bool is_cut_out) {
    for (std::size_t view = 0; view < inspected.local.size(); ++view) {
      const Agreement own(inspected.local[view], body, inspected.motions.size());
      if (own.regions < kFewestRegions) continue;
      misfit = std::max(misfit, own.misfit);
      if (worst && own.share - own.least_share(is_cut_out) >= worst->share - worst->least_share(is_cut_out))
        continue;
      worst = own;
      worst_view = view;
    }
  }
};

/// The degrees of freedom in which a body has ended at the edge of its range. One view's depth has its own
/// reason.
std::vector<std::string> at_limits(const FitInputs& inputs, std::size_t body, const Pose& motion) {
  const kernels::MotionRange::Place place = inputs.ranges[body].place_of(to_kernel(motion));
  std::vector<std::string> names;
  for (int d = 0; d < kernels::kMotionParameters; ++d) {
    if (place.limits[d] > 0 && std::abs(place.offsets[d]) > kNearLimit * place.limits[d])
      names.emplace_back(kFreedomNames[d]);
  }
  return names;
}

/// Why the X-rays do not show a body as it was fitted; empty if they do.
std::string reason_not_found(const FitInputs& inputs, const BodyFit& fit, const Support& support,
                             const std::vector<std::string>& limited, bool is_beaten, bool anywhere) {
  const bool is_single = inputs.xrays.size() == 1;
  if (!support.worst) return "the fit has left the image";
  if (inputs.angle_limits != nullptr && !inputs.angle_limits->allow(fit.motion.rotation(), kLimitTolerance))
    return "the best fit lies beyond the limits on the angles; are they right?";
  // One view hardly shows depth, so a right fit may end at that limit.
  if (std::ssize(limited) > (is_single ? std::ranges::count(limited, "depth") : 0) && !anywhere) {
    return message("the fit ended at the edge of the range in ", listed(limited),
                   "; the start may be too far off, so search further, or from anywhere");
  }
  if (is_beaten && !anywhere) {
    return message(
        std::fixed, std::setprecision(0), "a pose beyond the range, ", fit.rivals[0].mm, " mm and ",
        fit.rivals[0].degrees,
        " degrees away, fits far better; the start may be too far off, so search further, or from anywhere");
  }
  if (support.worst->share >= support.worst->least_share(inputs.is_cut_out)) return "";
  return message(
      std::fixed, std::setprecision(0), "only ", 100 * support.worst->share, "% of ",
      name_of_xray(support.worst_view, inputs.xrays.size()),
      " agrees with this pose, and a right fit has over ",
      100 * support.worst->least_share(inputs.is_cut_out), "%; ",
      anywhere ? "the distance or the calibration may be wrong, " : "the start may be too far off, ",
      is_single ? "" : "an image flipped, ", "or the body may have changed shape, or be another patient's");
}

std::string reason_ambiguous(const BodyFit& fit) {
  if (fit.rivals.empty()) return "";
  return message(std::fixed, std::setprecision(0), "a rival pose, ", fit.rivals[0].mm, " mm and ",
                 fit.rivals[0].degrees, " degrees away, fits about as well",
                 fit.free_directions.empty() ? "" : ", which leaves " + listed(fit.free_directions) + " free",
                 "; the body repeats or is symmetric, so show more of it, add a view, or hold what is known");
}

std::string reason_uncertain(const BodyFit& fit, const std::vector<std::string>& limited, double tolerance) {
  if (fit.uncertainty.mm < kMostUncertainty) return "";
  const std::string cause = !limited.empty() ? "the depth ended at the edge of its range; "
                            : fit.misfit > kNotableMisfit
                                ? message(std::setprecision(2), "no rigid motion explains a misfit of ",
                                          fit.misfit, " mm, as breathing or distortion leaves; ")
                            : tolerance > 0 ? "that holds the calibration's tolerance; "
                                            : "";
  return message(std::fixed, std::setprecision(1), "the images fix the pose only to ", fit.uncertainty.mm,
                 " mm",
                 fit.free_directions.empty() ? "" : ", and leave " + listed(fit.free_directions) + " free",
                 "; ", cause, "add a view, or hold what is known");
}

}  // namespace

Verdict assess(Optimiser& optimiser, const FitInputs& inputs, const Candidate& best,
               std::span<const std::vector<Contender>> contenders, const Candidate& start,
               const RegistrationOptions& options) {
  const FitInputs judged = inputs.by_gradients();
  const Schedule schedule(inputs, best, options.resolution);
  std::map<std::size_t, Candidate> inspections;
  const auto inspected = [&](std::size_t level) -> const Candidate& {
    LevelSettings settings = schedule.settings(level);
    settings.inspection = Inspection::regions;
    if (!inspections.contains(level))
      inspections.emplace(level, evaluated(optimiser, judged, settings, best));
    return inspections.at(level);
  };
  const Candidate finest =
      inputs.similarity == judged.similarity
          ? best
          : evaluated(optimiser, judged, schedule.settings(schedule.last(), false, options.intrinsics), best);
  Verdict verdict{.result = {}, .is_found = {}, .objective = finest.objective};
  Registration& result = verdict.result;
  std::vector<Support> supports;
  for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
    BodyFit& fit = result.bodies.emplace_back();
    fit.motion = best.motions[body];
    const std::size_t level = schedule.judging_level(
        std::min(schedule.seen(), projected_size(inputs.bodies[body]->mass_covariance())));
    // Noise may drown the finest level of a right fit.
    fit.score = std::max(score_of(finest, body), score_of(inspected(level), body));
    fit.misfit =
        supports.emplace_back(inspected(level), body, inputs.is_cut_out).misfit * schedule.footprint(level);
  }
  std::vector<Covariance> covariances = fit_covariances(inputs, finest, result.bodies, options);
  result.bodies.resize(inputs.reported_count());
  result.score = std::ranges::min_element(result.bodies, {}, &BodyFit::score)->score;
  const double score = result.bodies.front().score;
  const bool is_mirrored =
      inputs.xrays.size() == 1 && score > kTryMirrorAbove && score < kTryMirrorBelow &&
      mirror_fits_better(optimiser, inputs, inspected(schedule.judging_level()), options.resolution);

  const Camera& first_camera = inputs.xrays.front().camera;
  for (std::size_t b = 0; b < inputs.reported_count(); ++b) {
    const RigidBody& body = *inputs.bodies[b];
    BodyFit& fit = result.bodies[b];
    const std::vector<std::string> limited = at_limits(inputs, b, fit.motion);
    apply_priors(body, start.motions[b], first_camera, options, fit.motion, covariances[b]);
    for (const Contender& each : contenders[b]) {
      if (each.lead >= kDecisiveLead) continue;
      fit.rivals.push_back({each.motion, each.score,
                            (each.motion * body.centre() - fit.motion * body.centre()).norm(),
                            degrees_between(each.motion.rotation(), fit.motion.rotation())});
    }
    describe_uncertainty(body, first_camera, covariances[b], fit);

    const bool is_beaten = !contenders[b].empty() && contenders[b].front().lead <= -kDecisiveLead &&
                           !is_within(inputs.ranges[b], contenders[b].front().motion);
    std::string reason =
        is_mirrored
            ? "the X-ray is more like this view's mirror image; is it flipped, or are AP and PA mixed up?"
            : reason_not_found(inputs, fit, supports[b], limited, is_beaten, options.anywhere);
    verdict.is_found.push_back(reason.empty());
    if (reason.empty()) reason = reason_ambiguous(fit);
    fit.matched = reason.empty();
    if (reason.empty()) reason = reason_uncertain(fit, limited, options.calibration_tolerance);
    fit.converged = reason.empty();
    // The first body that is not matched gives the reason, or else the first that has not converged.
    const bool is_first_unmatched =
        !fit.matched && std::ranges::all_of(std::span(result.bodies).first(b), &BodyFit::matched);
    if (!reason.empty() && (result.reason.empty() || is_first_unmatched))
      result.reason = (inputs.reported_count() > 1 ? message("body ", b, ": ") : "") + reason;
  }
  for (std::size_t view = 0; view < inputs.xrays.size(); ++view) {
    const Camera camera = with_intrinsics(inputs.xrays[view].camera, best.intrinsics[view]);
    result.cameras.push_back(camera_for_unmoved(camera, result.bodies.front().motion));
  }
  if (inputs.has_background) result.rest = best.motions.back();
  result.matched = std::ranges::all_of(result.bodies, &BodyFit::matched);
  result.converged = result.reason.empty();
  result.metal_depth = inputs.metal_depth;
  return verdict;
}

}  // namespace drrkit::registration
