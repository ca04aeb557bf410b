#pragma once

#include <Eigen/Core>
#include <vector>

namespace drrkit {

/// Gauss rules of rising order for a weighted set of points. The rule of order n has n positive weights,
/// and sums polynomials up to degree 2n - 1 as the points do.
class GaussRules {
 public:
  struct Rule {
    Eigen::ArrayXd points, weights;
  };

  /// The points are distinct, and the weights positive.
  GaussRules(Eigen::ArrayXd points, const Eigen::ArrayXd& weights);

  /// Order 1 at first. The last, whose order is the number of points, is the points themselves.
  Rule next();

 private:
  Rule given_;
  /// Lanczos' vectors, and the tridiagonal matrix that multiplication by the points is in their basis.
  std::vector<Eigen::ArrayXd> basis_;
  std::vector<double> diagonal_, off_diagonal_;
};

}  // namespace drrkit
