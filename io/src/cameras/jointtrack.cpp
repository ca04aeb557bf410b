// JointTrack's calibration: the principal distance, the principal point and the pixel size, all in mm.
#include "io/common/numbers.hpp"
#include "io/src/cameras/pinhole.hpp"

namespace drrkit::io {

Eigen::Matrix3d jointtrack_axes() {
  return Eigen::Vector3d(1, -1, -1).asDiagonal();
}

Pinhole from_jointtrack(const Table& table, const CameraOptions& options) {
  std::vector<double> numbers;
  for (const Row& row : table.rows()) {
    for (std::size_t column = 0; column < row.cells.size(); ++column) {
      const bool is_heading =
          numbers.empty() && !Table::is_number(row.cells[column]) && &row == table.rows().data();
      if (!is_heading && !row.cells[column].empty())
        numbers.push_back(table.number(row, column, "the value"));
    }
  }
  if (numbers.size() != 4) {
    refuse("JointTrack's calibration of one plane has 4 numbers after JT_INTCALIB, and this has ",
           numbers.size(), "; for two planes, give each camera as MayaCam 2.0");
  }
  const double sdd = numbers[0], pixel = numbers[3];
  if (!(sdd > 0 && pixel > 0)) refuse("its principal distance and its pixel size must be positive");
  const std::array<int, 2> size = image_size(options);
  // The principal point counts from the image's middle, to the right and upwards.
  const Eigen::Matrix3d k{{sdd / pixel, 0, (size[0] - 1) / 2.0 + numbers[1] / pixel},
                          {0, sdd / pixel, (size[1] - 1) / 2.0 - numbers[2] / pixel},
                          {0, 0, 1}};
  return {jointtrack_axes(), Eigen::Vector3d::Zero(), k, size, sdd};
}

std::string jointtrack_text(const Camera& camera) {
  const Eigen::Matrix3d& k = camera.intrinsics();
  if (!(k(0, 0) > 0) || (std::abs(k(1, 1) - k(0, 0)) + std::abs(k(0, 1))) / k(0, 0) * camera.height() > 0.01)
    refuse("JointTrack has only square pixels, with no skew and no mirroring");
  const double pixel = camera.pixel_width();
  std::string text = "JT_INTCALIB\n";
  for (const double number : {camera.sdd(), (k(0, 2) - (camera.width() - 1) / 2.0) * pixel,
                              ((camera.height() - 1) / 2.0 - k(1, 2)) * pixel, pixel})
    text += format_number(number) + '\n';
  return text;
}

}  // namespace drrkit::io
