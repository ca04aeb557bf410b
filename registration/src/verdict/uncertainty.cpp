#include "registration/src/verdict/uncertainty.hpp"

#include <Eigen/Geometry>

#include "registration/src/constraints.hpp"

namespace drrkit::registration {
namespace {

/// A real outline differs from the volume's by a fraction of a millimetre, the more so the worse the two
/// match. One view takes that for magnification, however many patches agree, and so it does an error of
/// calibration. This is the shift along the beam that they are worth.
Eigen::Vector3d depth_bias(const RigidBody& body, const BodyFit& fit, const WeightedImage& xray,
                           double tolerance) {
  constexpr double kOutline = 0.4;      // mm, at a score of 0; calibrated on one data set
  constexpr double kMisfitShare = 0.5;  // of a misfit, the part that may all point outwards
  const Point3D centre = fit.motion * body.centre();
  const Eigen::Vector3d ray = (centre - xray.camera.source()).eigen(),
                        own = fit.motion.rotation().transpose() * ray.normalized();
  const double radius = std::sqrt(body.mass_covariance().trace() - own.dot(body.mass_covariance() * own));
  return ray *
         std::hypot(std::hypot(kOutline * (1 - fit.score), kMisfitShare * fit.misfit) / radius, tolerance);
}

/// The shift of the body's centre, and the turn about it, that lead from one motion to another.
Twist change_between(const RigidBody& body, const Pose& from, const Pose& to) {
  Twist change = (to * from.inverse()).log();
  change.head<3>() = (to * body.centre() - from * body.centre()).eigen();
  return change;
}

}  // namespace

std::vector<Covariance> fit_covariances(const FitInputs& inputs, const Candidate& fit,
                                        std::span<const BodyFit> bodies, const RegistrationOptions& options) {
  std::vector<Eigen::Vector3d> biases;
  for (const WeightedImage& xray : inputs.xrays) {
    for (std::size_t body = 0; body < bodies.size(); ++body)
      biases.push_back(depth_bias(*inputs.bodies[body], bodies[body], xray, options.calibration_tolerance));
  }
  std::vector<Covariance> all = covariances(
      {static_cast<int>(bodies.size()), static_cast<int>(inputs.xrays.size()), false, options.intrinsics},
      fit.terms, biases);
  for (std::size_t body = 0; body < bodies.size(); ++body)
    all[body].diagonal().head<3>().array() += bodies[body].misfit * bodies[body].misfit / 3;
  return all;
}

void apply_priors(const RigidBody& body, const Pose& start, const Camera& camera,
                  const RegistrationOptions& options, Pose& motion, Covariance& covariance) {
  // Each is one measurement for Kalman's update. The search has kept to what is held already.
  const Twist offset = change_between(body, start, motion);
  Twist change = Twist::Zero();
  const auto update = [&](int freedom, double deviation) {
    Twist row = Twist::Zero();
    row.segment<3>(freedom < 3 ? 0 : 3) = camera.world_from_camera().rotation().col(freedom % 3);
    const Twist pull = covariance * row;
    const Twist gain = pull / (row.dot(pull) + deviation * deviation + 1e-30);
    if (deviation > 0) change -= gain * row.dot(offset + change);
    covariance -= gain * pull.transpose();
  };
  for (const std::string& name : options.hold) update(freedom_of(name), 0);
  for (const auto& [name, deviation] : options.prior)
    update(freedom_of(name), freedom_of(name) < 3 ? deviation : deviation / kDegreesPerRadian);
  if (options.prior.empty() || !change.allFinite()) return;
  const Vector3D centre = motion * body.centre() - Point3D{}, shift = Vector3D::from(change.head<3>());
  change.head<3>().setZero();
  motion =
      Pose::from_translation(centre + shift) * Pose::exp(change) * Pose::from_translation(-centre) * motion;
}

void describe_uncertainty(const RigidBody& body, const Camera& camera, Covariance covariance, BodyFit& fit) {
  for (const Rival& rival : fit.rivals) {
    const Twist change = change_between(body, fit.motion, rival.motion);
    covariance += change * change.transpose() / static_cast<double>(fit.rivals.size() + 1);
  }
  const Eigen::Matrix3d& axes = camera.world_from_camera().rotation();
  const Eigen::Matrix3d turned = axes.transpose() * fit.motion.rotation();
  const Eigen::Matrix3d shift = axes.transpose() * covariance.topLeftCorner<3, 3>() * axes,
                        turn = axes.transpose() * covariance.bottomRightCorner<3, 3>() * axes,
                        mass = turned * body.mass_covariance() * turned.transpose();
  const auto deviations = [](const Eigen::Matrix3d& part) -> Eigen::Vector3d {
    return part.diagonal().cwiseAbs().cwiseSqrt();
  };
  fit.uncertainty = {
      Vector3D::from(deviations(shift)), Vector3D::from(deviations(turn)) * kDegreesPerRadian,
      std::sqrt(std::abs(shift.trace() + turn.trace() * mass.trace() - (turn * mass).trace()))};

  // A body beside the beam's axis moves in x and y with its depth, but that does not make those free.
  const Eigen::Vector3d centre =
      (camera.world_from_camera().inverse() * (fit.motion * body.centre())).eigen();
  Eigen::Matrix3d across_ray = Eigen::Matrix3d::Identity();
  across_ray.col(2).head<2>() = -centre.head<2>() / std::max(centre.z(), 1.0);
  Twist mm;
  mm << deviations(across_ray * shift * across_ray.transpose()),
      deviations(turn).cwiseProduct((mass.trace() - mass.diagonal().array()).sqrt().matrix());
  // A thin body that may have rolled by much moves its points by little.
  constexpr double kMostDegrees = 3;
  for (int d = 0; d < kernels::kMotionParameters; ++d) {
    if (!(mm[d] < kMostUncertainty) || (d >= 3 && fit.uncertainty.rotation.eigen()[d - 3] > kMostDegrees))
      fit.free_directions.emplace_back(kFreedomNames[d]);
  }
}

}  // namespace drrkit::registration
