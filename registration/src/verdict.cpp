#include "registration/src/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numbers>
#include <tuple>

#include "registration/src/covariance.hpp"
#include "support/message.hpp"

namespace drrkit::registration {
namespace {

/// Beyond this many mm, three standard deviations are about 5 mm.
constexpr double kMostUncertainty = 1.5;
/// What wrong fits stay under: any two patients correlate up to kChanceScore, and a search finds a place
/// where n patches add kChanceSigmas / sqrt(n) to that. kAlwaysEnough keeps the bound in reach of a small
/// body.
constexpr double kChanceScore = 0.3, kChanceSigmas = 5, kAlwaysEnough = 0.9;

/// A real outline differs from the volume's by a fraction of a millimetre, the more so the worse the two
/// match. One view takes that for magnification, however many patches agree. This is the shift along the beam
/// that it is worth.
Eigen::Vector3d depth_bias(const RigidBody& body, const Pose& motion, const Camera& camera, double score) {
  constexpr double kOutline = 0.4;  // mm, at a score of 0; calibrated on one data set
  const Eigen::Vector3d ray = (motion * body.centre() - camera.source()).eigen(),
                        own = motion.rotation().transpose() * ray.normalized();
  return ray * kOutline * (1 - score) /
         std::sqrt(body.mass_covariance().trace() - own.dot(body.mass_covariance() * own));
}

Uncertainty uncertainty_of(const Covariance& covariance, const Eigen::Matrix3d& mass_covariance,
                           const Camera& camera) {
  const Eigen::Matrix3d shift = covariance.topLeftCorner<3, 3>(), turn = covariance.bottomRightCorner<3, 3>();
  const Eigen::Matrix3d& axes = camera.world_from_camera().rotation();
  const auto along_axes = [&](const Eigen::Matrix3d& part) {
    return Vector3D::from((axes.transpose() * part * axes).diagonal().cwiseAbs().cwiseSqrt());
  };
  return {along_axes(shift), along_axes(turn) * (180 / std::numbers::pi),
          std::sqrt(std::abs(shift.trace() + turn.trace() * mass_covariance.trace() -
                             (turn * mass_covariance).trace()))};
}

/// How well one body matches at one level.
struct MatchScore {
  double score = 0;
  double margin = -HUGE_VAL;  ///< of the view that is least above what it needs
  double worst = 0, needed = 0;
  std::size_t view = 0;

  MatchScore(const Candidate& candidate, std::size_t body) {
    double visible = 0;
    for (std::size_t v = 0; v < candidate.intrinsics.size(); ++v) {
      const kernels::SimilarityTerms& terms = candidate.terms[v * candidate.motions.size() + body];
      if (!(terms.visible >= 1)) continue;
      const double own = terms.correlation / terms.visible,
                   least = std::min(kAlwaysEnough, kChanceScore + kChanceSigmas / std::sqrt(terms.visible));
      if (visible == 0 || own - least < margin)
        std::tie(margin, worst, needed, view) = std::tuple(own - least, own, least, v);
      score += terms.correlation;
      visible += terms.visible;
    }
    score /= std::max(visible, 1.0);
  }
};

/// Why a body's fit cannot be trusted; empty if it can.
std::string reason_to_reject(const SearchResult& found, const MatchScore& match,
                             const Uncertainty& uncertainty) {
  const std::size_t views = found.fine.intrinsics.size();
  if (found.is_mirrored && match.score > kChanceScore)
    return "the X-ray is more like this view's mirror image; is it flipped, or are AP and PA mixed up?";
  if (match.needed == 0) return "the fit has left the image";
  if (match.margin < 0) {
    return message(std::fixed, std::setprecision(2),
                   views > 1 ? message("X-ray ", match.view + 1) : "the X-ray", " matches with ", match.worst,
                   ", and a right fit has over ", match.needed, "; the start may be too far off, ",
                   views > 1 ? "an image flipped, " : "", "or the CT another patient's");
  }
  return uncertainty.mm < kMostUncertainty ? ""
                                           : message(std::setprecision(2), "the images fix the pose only to ",
                                                     uncertainty.mm, " mm; add a view");
}

}  // namespace

Registration assess(const FitInputs& inputs, const SearchResult& found, bool fits_intrinsics) {
  const Candidate& best = found.fine;
  Registration result;
  for (std::size_t view = 0; view < inputs.xrays.size(); ++view) {
    const Camera camera = with_intrinsics(inputs.xrays[view].camera, best.intrinsics[view]);
    result.cameras.push_back(camera.with_pose(best.motions.front().inverse() * camera.world_from_camera()));
  }
  std::vector<MatchScore> matches;
  std::vector<double> scores;
  for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
    // Noise may drown the finest level of a right fit.
    matches.push_back(std::ranges::max(MatchScore(found.fine, body), MatchScore(found.coarse, body), {},
                                       &MatchScore::margin));
    scores.push_back(matches.back().score);
  }
  std::vector<Eigen::Vector3d> biases;
  for (const WeightedImage& xray : inputs.xrays) {
    for (std::size_t body = 0; body < inputs.bodies.size(); ++body)
      biases.push_back(depth_bias(*inputs.bodies[body], best.motions[body], xray.camera, scores[body]));
  }
  const std::vector<Covariance> all = covariances(
      {static_cast<int>(inputs.bodies.size()), static_cast<int>(inputs.xrays.size()), false, fits_intrinsics},
      best.terms, biases);
  result.score = std::ranges::min(std::span(scores).first(inputs.chosen()));
  for (std::size_t body = 0; body < inputs.chosen(); ++body) {
    const MatchScore& match = matches[body];
    const Eigen::Matrix3d& turn = best.motions[body].rotation();
    const Uncertainty uncertainty = uncertainty_of(
        all[body], turn * inputs.bodies[body]->mass_covariance() * turn.transpose(), inputs.xrays[0].camera);
    const std::string reason = reason_to_reject(found, match, uncertainty);
    result.bodies.push_back({best.motions[body], match.score, uncertainty, reason.empty()});

    if (result.reason.empty() && !reason.empty())
      result.reason = (inputs.chosen() > 1 ? message("body ", body, ": ") : "") + reason;
  }
  if (inputs.has_background) result.rest = best.motions.back();
  result.converged = result.reason.empty();
  return result;
}

}  // namespace drrkit::registration
