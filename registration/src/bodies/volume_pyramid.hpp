#pragma once

#include <Eigen/Core>
#include <vector>

#include "drrkit/renderer/projector.hpp"

namespace drrkit::registration {

/// A volume at every resolution. A coarse image of the full volume would alias, and its Jacobian would
/// describe detail that the image cannot hold; a coarse volume is also far quicker to cross.
class VolumePyramid {
 public:
  struct Level {
    Projector projector;
    double spacing;  ///< mm
    double blur;     ///< the standard deviation, in mm, that it adds to the volume
  };

  /// `mu` is attenuation, and not all air.
  VolumePyramid(Volume mu, Device device);

  const Level& finest() const { return levels_.front(); }
  /// The level for pixels that cover `footprint` mm of the body.
  const Level& level_for(double footprint) const;

  /// The centre and the covariance of its mass.
  const Point3D& centre() const { return centre_; }
  const Eigen::Matrix3d& mass_covariance() const { return mass_covariance_; }
  /// The attenuation of a typical part of it.
  double attenuation() const { return attenuation_; }

 private:
  void compute_moments(const Volume& mu);

  std::vector<Level> levels_;
  Point3D centre_;
  Eigen::Matrix3d mass_covariance_;
  double attenuation_ = 0;
};

/// The attenuation `mu` on `grid`, in the smallest box that holds all of it. Throws InvalidArgument if it is
/// all air.
Volume trimmed(const Grid& grid, std::vector<float> mu);

}  // namespace drrkit::registration
