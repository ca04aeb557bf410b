#include "registration/src/verdict.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numbers>

#include "registration/src/tune.hpp"
#include "support/message.hpp"

namespace drrkit::registration {
namespace {

using kernels::kMotionParameters;
using kernels::triangle;
using Covariance = Eigen::Matrix<double, kMotionParameters, kMotionParameters>;

/// Each pixel is in four patches, whose errors therefore are not independent.
constexpr double kOverlap = 4;

/// Huber's sandwich: the inverse curvature on both sides of the scatter of the patches' gradients. It needs no
/// model of the noise, and grows with whatever the DRR fails to explain.
std::vector<Covariance> covariances(const Candidate& candidate, bool lenses) {
  const kernels::Unknowns unknowns{static_cast<int>(candidate.motions.size()),
                                   static_cast<int>(candidate.lenses.size()), false, lenses};
  const int count = unknowns.count();
  std::vector<double> curvature(triangle(count)), scatter(triangle(count));
  for (int i = 0; i < std::ssize(candidate.evidence); ++i) {
    unknowns.add(i / unknowns.bodies, i % unknowns.bodies, candidate.evidence[i].curvature, curvature.data());
    unknowns.add(i / unknowns.bodies, i % unknowns.bodies, candidate.evidence[i].scatter, scatter.data());
  }
  unknowns.factor(curvature.data());
  std::vector<Covariance> all(unknowns.bodies, Covariance::Zero());
  for (int body = 0; body < unknowns.bodies; ++body) {
    std::vector<Eigen::Matrix<double, kMotionParameters, 1>> inverse(count);
    for (int p = 0; p < kMotionParameters; ++p) {
      std::vector<double> column(count);
      column[unknowns.index(0, body, p)] = 1;
      unknowns.solve(curvature.data(), column.data());
      for (int i = 0; i < count; ++i) inverse[i][p] = column[i];
    }
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j < count; ++j)
        all[body] += kOverlap * scatter[triangle(std::max(i, j), std::min(i, j))] * inverse[i] * inverse[j].transpose();
    }
  }
  return all;
}

Uncertainty uncertainty_of(const Covariance& covariance, const Eigen::Matrix3d& spread, const Camera& camera) {
  const Eigen::Matrix3d shift = covariance.topLeftCorner<3, 3>(), turn = covariance.bottomRightCorner<3, 3>();
  const Eigen::Matrix3d& axes = camera.world_from_camera().rotation();
  const auto along_axes = [&](const Eigen::Matrix3d& part) {
    return Vector3D::from((axes.transpose() * part * axes).diagonal().cwiseAbs().cwiseSqrt());
  };
  return {along_axes(shift), along_axes(turn) * (180 / std::numbers::pi),
          std::sqrt(std::abs(shift.trace() + turn.trace() * spread.trace() - (turn * spread).trace()))};
}

struct Support {
  double shown = 0, score = 0, worst = 1;
};

Support support_of(const Candidate& candidate, std::size_t body) {
  Support support;
  for (std::size_t i = body; i < candidate.evidence.size(); i += candidate.motions.size()) {
    const kernels::Evidence& view = candidate.evidence[i];
    support.shown += view.shown;
    support.score += view.agreement;
    if (view.shown > 0.5) support.worst = std::min(support.worst, view.agreement / view.shown);
  }
  support.score /= std::max(support.shown, 1e-9);
  return support;
}

}  // namespace

Registration judge(const Problem& problem, const Found& found, bool lenses) {
  const Candidate& best = found.best;
  Registration result;
  for (std::size_t view = 0; view < problem.pictures.size(); ++view) {
    const Camera camera = with_lens(problem.pictures[view].camera, best.lenses[view]);
    result.cameras.push_back(camera.with_pose(best.motions.front().inverse() * camera.world_from_camera()));
  }
  const std::vector<Covariance> all = covariances(best, lenses);
  result.score = 1;
  result.converged = true;
  for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
    const Eigen::Matrix3d& turn = best.motions[body].rotation();
    const Support support = support_of(best, body);
    BodyFit fit{best.motions[body], support.score,
                uncertainty_of(all[body], turn * problem.bodies[body]->spread() * turn.transpose(), problem.pictures[0].camera)};
    fit.converged = support.score > 0.45 && fit.uncertainty.mm < 2;
    for (const Candidate& level : found.levels) {
      const Support s = support_of(level, body);
      if (tune("debug", 0) > 0) result.reason += message(s.score, " ", s.worst, " ", s.shown, ";");
    }
    result.score = std::min(result.score, fit.score);
    result.converged &= fit.converged;
    result.bodies.push_back(fit);
  }
  return result;
}

}  // namespace drrkit::registration
