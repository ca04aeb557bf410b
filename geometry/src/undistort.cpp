#include "drrkit/geometry/undistort.hpp"

#include "geometry/src/distortion.hpp"
#include "support/parallel.hpp"

namespace drrkit {

Image undistort(const Image& image, const ImageDistortion& distortion) {
  const Distortion model(distortion.coefficients);
  const std::array size = distortion.size.value_or(std::array{image.width, image.height});
  require_that(size == std::array{image.width, image.height}, "the image is ", image.width, "x", image.height,
               " pixels, but its distortion was calibrated for ", size[0], "x", size[1]);
  require_that(!image.pixels.empty() && std::ssize(image.pixels) == std::int64_t{image.width} * image.height,
               "the image's pixels do not fill its size");
  const Eigen::Matrix3d inverse = distortion.intrinsics.inverse();
  require_that(inverse.allFinite(), "a distortion's K must be finite, and not singular");
  const auto normalised = [&](int column, int row) -> Eigen::Vector2d {
    return (inverse * Eigen::Vector3d(column, row, 1)).hnormalized();
  };
  // An intensifier's field is round, so a calibration may well fold the corners.
  for (const auto& [column, row] : {std::pair(0, image.height / 2),
                                    {image.width - 1, image.height / 2},
                                    {image.width / 2, 0},
                                    {image.width / 2, image.height - 1}}) {
    require_that(model.undo(normalised(column, row)).has_value(), "the distortion folds the image at column ",
                 column, ", row ", row, "; are its coefficients for this K?");
  }
  Image straight = image;
  parallel_for(image.height, [&](std::size_t row) {
    for (int column = 0; column < image.width; ++column) {
      const Eigen::Vector2d seen =
          (distortion.intrinsics * model.distort(normalised(column, static_cast<int>(row))).homogeneous())
              .hnormalized();
      const double x = std::fmin(std::fmax(seen.x(), 0), image.width - 1),
                   y = std::fmin(std::fmax(seen.y(), 0), image.height - 1);
      const auto along_row = [&](double line) {
        const auto at = [&](double place) {
          return image.at(static_cast<int>(line), static_cast<int>(place));
        };
        return std::lerp(at(x), at(std::ceil(x)), x - std::floor(x));
      };
      straight.pixels[row * image.width + column] =
          static_cast<float>(std::lerp(along_row(y), along_row(std::ceil(y)), y - std::floor(y)));
    }
  });
  return straight;
}

}  // namespace drrkit
