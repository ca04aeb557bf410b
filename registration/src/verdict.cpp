#include "registration/src/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numbers>
#include <tuple>

#include "support/message.hpp"

namespace drrkit::registration {
namespace {

using kernels::kMotionParameters;
using kernels::triangle;
using Covariance = Eigen::Matrix<double, kMotionParameters, kMotionParameters>;

/// Each pixel is in four patches, whose errors therefore are not independent.
constexpr double kOverlap = 4;

/// A real outline differs from the volume's by a fraction of a millimetre, the more so the worse the two
/// match. One view takes that for magnification, however many patches agree. This is the shift along the beam
/// that it is worth.
Eigen::Vector3d shift_by_size(const RigidBody& body, const Pose& motion, const Camera& camera, double score) {
  constexpr double kOutline = 0.4;  // mm, at a score of 0
  const Eigen::Vector3d ray = (motion * body.centre() - camera.source()).eigen(),
                        own = motion.rotation().transpose() * ray.normalized();
  return ray * kOutline * (1 - score) / std::sqrt(body.spread().trace() - own.dot(body.spread() * own));
}

/// Huber's sandwich: the inverse curvature on both sides of the scatter of the patches' gradients. It needs
/// no model of the noise, and grows with whatever the DRR fails to explain. The step that is still left
/// counts too.
std::vector<Covariance> covariances(const Problem& problem, const Candidate& candidate,
                                    const std::vector<double>& scores, bool lenses) {
  const kernels::Unknowns unknowns{static_cast<int>(candidate.motions.size()),
                                   static_cast<int>(candidate.lenses.size()), false, lenses};
  const int count = unknowns.count();
  std::vector<double> curvature(triangle(count)), scatter(triangle(count));
  std::vector<double> step(count);
  for (int i = 0; i < std::ssize(candidate.evidence); ++i) {
    for (int p = 0; p < unknowns.parameters(); ++p)
      step[unknowns.index(i / unknowns.bodies, i % unknowns.bodies, p)] += candidate.evidence[i].gradient[p];
    unknowns.add(i / unknowns.bodies, i % unknowns.bodies, candidate.evidence[i].curvature, curvature.data());
    unknowns.add(i / unknowns.bodies, i % unknowns.bodies, candidate.evidence[i].scatter, scatter.data());
  }
  unknowns.factor(curvature.data());
  unknowns.solve(curvature.data(), step.data());
  std::vector<Covariance> all;
  for (int body = 0; body < unknowns.bodies; ++body) {
    const Twist left(&step[unknowns.index(0, body, 0)]);
    all.emplace_back(left * left.transpose());
    for (int view = 0; view < unknowns.views; ++view) {
      const Eigen::Vector3d shift = shift_by_size(*problem.bodies[body], candidate.motions[body],
                                                  problem.pictures[view].camera, scores[body]);
      const double* stiffness = candidate.evidence[view * unknowns.bodies + body].curvature;
      std::vector<double> pull(count);
      for (int p = 0; p < unknowns.parameters(); ++p) {
        for (int q = 0; q < 3; ++q)
          pull[unknowns.index(view, body, p)] +=
              stiffness[triangle(std::max(p, q), std::min(p, q))] * shift[q];
      }
      unknowns.solve(curvature.data(), pull.data());
      const Twist bias(&pull[unknowns.index(0, body, 0)]);
      all[body] += bias * bias.transpose();
    }
    std::vector<Eigen::Matrix<double, kMotionParameters, 1>> inverse(count);
    for (int p = 0; p < kMotionParameters; ++p) {
      std::vector<double> column(count);
      column[unknowns.index(0, body, p)] = 1;
      unknowns.solve(curvature.data(), column.data());
      for (int i = 0; i < count; ++i) inverse[i][p] = column[i];
    }
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j < count; ++j)
        all[body] += kOverlap * scatter[triangle(std::max(i, j), std::min(i, j))] * inverse[i] *
                     inverse[j].transpose();
    }
  }
  return all;
}

Uncertainty uncertainty_of(const Covariance& covariance, const Eigen::Matrix3d& spread,
                           const Camera& camera) {
  const Eigen::Matrix3d shift = covariance.topLeftCorner<3, 3>(), turn = covariance.bottomRightCorner<3, 3>();
  const Eigen::Matrix3d& axes = camera.world_from_camera().rotation();
  const auto along_axes = [&](const Eigen::Matrix3d& part) {
    return Vector3D::from((axes.transpose() * part * axes).diagonal().cwiseAbs().cwiseSqrt());
  };
  return {along_axes(shift), along_axes(turn) * (180 / std::numbers::pi),
          std::sqrt(std::abs(shift.trace() + turn.trace() * spread.trace() - (turn * spread).trace()))};
}

/// Beyond this, three standard deviations are 5 mm.
constexpr double kMostUncertainty = 1.5;

/// What wrong fits stay under. A search finds a place where a few patches agree by chance, but not many; and
/// any two patients agree a little.
double least_score(double patches) {
  return std::min(0.9, 0.3 + 5 / std::sqrt(patches));
}

/// How well one level supports one body.
struct Support {
  double score = 0;
  double margin = -HUGE_VAL;  ///< of the view that is least above least_score
  double worst = 0, needed = 0;
  std::size_t view = 0;

  Support(const Candidate& candidate, std::size_t body) {
    double shown = 0;
    for (std::size_t v = 0; v < candidate.lenses.size(); ++v) {
      const kernels::Evidence& evidence = candidate.evidence[v * candidate.motions.size() + body];
      if (!(evidence.shown >= 1)) continue;
      const double own = evidence.agreement / evidence.shown, least = least_score(evidence.shown);
      if (shown == 0 || own - least < margin)
        std::tie(margin, worst, needed, view) = std::tuple(own - least, own, least, v);
      score += evidence.agreement;
      shown += evidence.shown;
    }
    score /= std::max(shown, 1.0);
  }
};

/// Why a body's fit cannot be trusted; empty if it can.
std::string doubt(const Found& found, const Support& support, const Uncertainty& uncertainty) {
  const std::size_t views = found.fine.lenses.size();
  if (found.is_mirrored && support.score > 0.3)
    return "the X-ray is more like this view's mirror image; is it flipped, or are AP and PA mixed up?";
  if (support.needed == 0) return "the fit has left the image";
  if (support.margin < 0) {
    return message(std::fixed, std::setprecision(2),
                   views > 1 ? message("X-ray ", support.view + 1) : "the X-ray", " matches with ",
                   support.worst, ", and a right fit has over ", support.needed,
                   "; the start may be too far off, ", views > 1 ? "an image flipped, " : "",
                   "or the CT another patient's");
  }
  return uncertainty.mm < kMostUncertainty ? ""
                                           : message(std::setprecision(2), "the images fix the pose only to ",
                                                     uncertainty.mm, " mm; add a view");
}

}  // namespace

Registration judge(const Problem& problem, const Found& found, bool lenses) {
  const Candidate& best = found.fine;
  Registration result;
  for (std::size_t view = 0; view < problem.pictures.size(); ++view) {
    const Camera camera = with_lens(problem.pictures[view].camera, best.lenses[view]);
    result.cameras.push_back(camera.with_pose(best.motions.front().inverse() * camera.world_from_camera()));
  }
  std::vector<Support> supports;
  std::vector<double> scores;
  for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
    // Noise may drown the finest level of a right fit.
    supports.push_back(
        std::ranges::max(Support(found.fine, body), Support(found.coarse, body), {}, &Support::margin));
    scores.push_back(supports.back().score);
  }
  const std::vector<Covariance> all = covariances(problem, best, scores, lenses);
  result.score = std::ranges::min(std::span(scores).first(problem.chosen()));
  for (std::size_t body = 0; body < problem.chosen(); ++body) {
    const Support& support = supports[body];
    const Eigen::Matrix3d& turn = best.motions[body].rotation();
    const Uncertainty uncertainty = uncertainty_of(
        all[body], turn * problem.bodies[body]->spread() * turn.transpose(), problem.pictures[0].camera);
    const std::string reason = doubt(found, support, uncertainty);
    result.bodies.push_back({best.motions[body], support.score, uncertainty, reason.empty()});

    if (result.reason.empty() && !reason.empty())
      result.reason = (problem.chosen() > 1 ? message("body ", body, ": ") : "") + reason;
  }
  result.converged = result.reason.empty();
  return result;
}

}  // namespace drrkit::registration
