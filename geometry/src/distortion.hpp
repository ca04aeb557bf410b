// The distortion of OpenCV's camera model, in normalised coordinates: (x / z, y / z).
#pragma once

#include <Eigen/Geometry>
#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "support/require.hpp"

namespace drrkit {

class Distortion {
 public:
  explicit Distortion(std::span<const double> coefficients) {
    require_that(std::ranges::count(std::array<std::size_t, 5>{4, 5, 8, 12, 14}, coefficients.size()) == 1,
                 "a distortion has 4, 5, 8, 12 or 14 coefficients, not ", coefficients.size());
    require_that(std::ranges::all_of(coefficients, [](double each) { return std::isfinite(each); }),
                 "a distortion's coefficients must be finite");
    std::ranges::copy(coefficients, coefficients_.begin());
    const Eigen::Matrix3d tilt = (Eigen::AngleAxisd(-coefficients_[13], Eigen::Vector3d::UnitY()) *
                                  Eigen::AngleAxisd(-coefficients_[12], Eigen::Vector3d::UnitX()))
                                     .toRotationMatrix();
    const Eigen::Matrix3d onto_sensor{{tilt(2, 2), 0, -tilt(0, 2)}, {0, tilt(2, 2), -tilt(1, 2)}, {0, 0, 1}};
    tilt_ = onto_sensor * tilt;
    untilt_ = tilt_.inverse();
  }

  /// Where a point appears.
  Eigen::Vector2d distort(const Eigen::Vector2d& point) const {
    return (tilt_ * apply(point).homogeneous()).hnormalized();
  }

  /// The point that appears at `seen`; none if the distortion folds between there and the centre.
  std::optional<Eigen::Vector2d> undo(const Eigen::Vector2d& seen) const {
    const Eigen::Vector2d target = (untilt_ * seen.homogeneous()).hnormalized();
    // Newton's method walks out from the centre, so that it cannot settle on a root beyond a fold.
    constexpr int kStages = 4, kMostSteps = 24;
    Eigen::Vector2d point = Eigen::Vector2d::Zero();
    for (int step = 1; step <= kMostSteps; ++step) {
      const Eigen::Vector2d miss = apply(point) - target * std::min(step, kStages) / kStages;
      if (step > kStages && miss.norm() < 1e-12) return point;
      const Eigen::Matrix2d slopes = jacobian(point);
      if (!(slopes.determinant() > 0 && slopes.trace() > 0)) break;
      point -= slopes.inverse() * miss;
    }
    return std::nullopt;
  }

 private:
  /// All but the tilt.
  Eigen::Vector2d apply(const Eigen::Vector2d& point) const {
    const auto& [k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x, tau_y] = coefficients_;
    const double x = point.x(), y = point.y(), r2 = point.squaredNorm();
    const double radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)));
    return {x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x) + r2 * (s1 + r2 * s2),
            y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y) + r2 * (s3 + r2 * s4)};
  }

  Eigen::Matrix2d jacobian(const Eigen::Vector2d& point) const {
    constexpr double kStep = 1e-6;
    Eigen::Matrix2d slopes;
    for (const int axis : {0, 1}) {
      const Eigen::Vector2d step = kStep * Eigen::Vector2d::Unit(axis);
      slopes.col(axis) = (apply(point + step) - apply(point - step)) / (2 * kStep);
    }
    return slopes;
  }

  std::array<double, 14> coefficients_{};
  Eigen::Matrix3d tilt_, untilt_;
};

}  // namespace drrkit
