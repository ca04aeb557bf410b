#pragma once

#include <Eigen/Core>
#include <array>
#include <optional>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/image.hpp"

namespace drrkit {

/// How an image intensifier bends an image, in OpenCV's model.
struct ImageDistortion {
  Eigen::Matrix3d intrinsics;        ///< K, which the straight image has too
  std::vector<double> coefficients;  ///< as for distorted_rays
  /// {width, height} of the calibration, if it is known.
  std::optional<std::array<int, 2>> size = std::nullopt;
};

/// The image as a camera without distortion would have taken it. Where that sees beyond the image, the edge
/// is repeated. Throws InvalidArgument for an image of another size, and coefficients that fold it.
DRRKIT_API Image undistort(const Image& image, const ImageDistortion& distortion);

}  // namespace drrkit
