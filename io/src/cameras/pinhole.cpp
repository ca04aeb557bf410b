#include "io/src/cameras/pinhole.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <cmath>

namespace drrkit::io {
namespace {

double choose_sdd(const Pinhole& pinhole, const CameraOptions& options, Notes& notes) {
  if (pinhole.sdd) {
    if (options.sdd || options.pixel)
      warn(notes, "--sdd and --pixel were ignored, because it gives its own distance");
    return *pinhole.sdd;
  }
  if (options.sdd) return *options.sdd;
  if (options.pixel) return std::abs(pinhole.k(0, 0)) * (*options.pixel)[0];
  if (!options.volume) {
    refuse(
        "it gives no distance from the source to the detector; give --sdd, or --pixel, or the CT with "
        "--volume");
  }
  // Far enough that the volume may still turn and move.
  const Point3D centre = options.volume->centre();
  const double distance = (centre.eigen() - pinhole.source).norm();
  const double sdd = std::ceil(distance + std::max(2 * options.volume->radius(), distance / 2));
  warn(notes, "it gives no distance to the detector, which was put beyond the volume, at ", sdd,
       " mm; the picture is the same, but for a true pixel size give --sdd or --pixel");
  return sdd;
}

}  // namespace

Pinhole Pinhole::of(const Camera& camera) {
  return {camera.world_from_camera().rotation(), camera.source().eigen(), camera.intrinsics(),
          std::array{camera.width(), camera.height()}, camera.sdd()};
}

Pinhole Pinhole::from_extrinsics(const Eigen::Matrix3d& k, const Eigen::Matrix3d& r,
                                 const Eigen::Vector3d& t) {
  return {r.transpose(), -(r.transpose() * t), k};
}

Pinhole Pinhole::flipped(int axis) const {
  Pinhole result = *this;
  result.axes.col(axis) *= -1;
  result.k.col(axis) *= -1;
  return result;
}

Pinhole Pinhole::with_positive_focal_lengths() const {
  const Pinhole result = k(0, 0) < 0 ? flipped(0) : *this;
  return k(1, 1) < 0 ? result.flipped(1) : result;
}

Pinhole Pinhole::swapped_ras() const {
  Pinhole result = *this;
  result.axes.topRows<2>() *= -1;
  result.source.head<2>() *= -1;
  return result;
}

Pinhole Pinhole::shifted(double pixels) const {
  Pinhole result = *this;
  result.k.topRightCorner<2, 1>().array() += pixels;
  return result;
}

Eigen::Matrix4d Pinhole::world_from_camera() const {
  Eigen::Matrix4d matrix = Eigen::Matrix4d::Identity();
  matrix.topRows<3>() << axes, source;
  return matrix;
}

Eigen::Matrix4d Pinhole::camera_from_world() const {
  return from_extrinsics(k, axes, source).world_from_camera();
}

void check_image_size(const std::array<int, 2>& size, const CameraOptions& options) {
  if (options.size.value_or(size) != size)
    refuse("its image is ", size[0], "x", size[1], ", and --size says otherwise");
}

void ignore_ras(const CameraOptions& options, Notes& notes) {
  if (options.ras) warn(notes, "--ras was ignored: it is for a plain matrix, OpenCV and Autoscoper");
}

std::array<int, 2> image_size(const CameraOptions& options) {
  if (options.size) return *options.size;
  if (!options.default_size)
    refuse("it does not give the image's size; give --size, as a width and a height");
  return *options.default_size;
}

Camera complete(Pinhole pinhole, const CameraOptions& options, Notes& notes) {
  const std::array<int, 2> size = pinhole.size ? *pinhole.size : image_size(options);
  check_image_size(size, options);
  pinhole = pinhole.with_positive_focal_lengths();
  if (pinhole.axes.determinant() < 0) pinhole = pinhole.flipped(0);
  const Pose pose(pinhole.axes, Vector3D::from(pinhole.source));
  return {size[0], size[1], choose_sdd(pinhole, options, notes), pinhole.k, pose};
}

Pinhole from_projection(const Camera::ProjectionMatrix& matrix, const Point3D& in_front) {
  const Pinhole found = Pinhole::of(Camera::from_projection_matrix(matrix, 1, 1, 1, in_front));
  return {found.axes, found.source, found.k};
}

Pinhole from_plain_matrix(Camera::ProjectionMatrix matrix, const CameraOptions& options, Notes& notes) {
  if (options.ras) matrix.leftCols<2>() *= -1;
  if (!options.volume) {
    warn(notes,
         "a matrix leaves the beam's direction open; the world's origin was taken to be in front of the "
         "source, unless the CT is given with --volume");
  }
  return from_projection(matrix, options.volume ? options.volume->centre() : Point3D{});
}

Eigen::Vector3d zxy_angles(const Eigen::Matrix3d& r) {
  // Taking c from what is left after a stays exact where cos(b) is 0.
  const double a = std::atan2(-r(0, 1), r(1, 1));
  const Eigen::RowVector3d rest = std::cos(a) * r.row(0) + std::sin(a) * r.row(1);
  return {a, std::atan2(r(2, 1), std::hypot(r(0, 1), r(1, 1))), std::atan2(rest[2], rest[0])};
}

Eigen::Matrix3d diffdrr_ap() {
  return (Eigen::Matrix3d() << 1, 0, 0, 0, 0, -1, 0, 1, 0).finished();
}

Eigen::Vector3d diffdrr_origin(const std::optional<Grid>& volume) {
  if (!volume) refuse("DiffDRR measures from the centre of the CT; give the CT with --volume");
  return volume->centre().eigen().cwiseProduct(Eigen::Vector3d(-1, -1, 1));
}

}  // namespace drrkit::io
