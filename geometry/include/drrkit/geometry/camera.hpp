#pragma once

#include <Eigen/Core>

#include "drrkit/api.hpp"
#include "drrkit/geometry/grid.hpp"
#include "drrkit/geometry/point.hpp"
#include "drrkit/geometry/pose.hpp"

namespace drrkit {

/// A position in an image. Pixel centres are at whole numbers.
struct Pixel {
  double column = 0;
  double row = 0;
};

/// A flat detector, centred on the beam.
struct Panel {
  int width = 512;            ///< in pixels
  int height = 512;           ///< in pixels
  double pixel_width = 0.8;   ///< mm
  double pixel_height = 0.8;  ///< mm
  double sdd = 1020;          ///< mm from the source
};

/// A point source and a flat detector. In the camera's frame the source is the origin, x runs along the
/// columns, y along the rows, and the detector is the plane z = sdd.
class DRRKIT_API Camera {
 public:
  /// The most pixels along one side, and in one image.
  static constexpr int kMaxSide = 32768;
  static constexpr int kMaxPixels = 1 << 28;

  using ProjectionMatrix = Eigen::Matrix<double, 3, 4>;

  /// `intrinsics` is K = [[fx, skew, cx], [0, fy, cy], [0, 0, 1]], in pixels; a negative fx mirrors the
  /// image. Throws InvalidArgument for a size out of range, or a K or sdd that is singular or not finite.
  Camera(int width, int height, double sdd, const Eigen::Matrix3d& intrinsics, const Pose& world_from_camera);
  Camera(const Panel& panel, const Pose& world_from_camera);

  /// A camera with `target` in the middle of its image and `up` towards the top.
  static Camera look_at(const Panel& panel, const Point3D& source, const Point3D& target,
                        const Vector3D& up = {0, 0, 1});

  /// The camera whose projection matrix is `matrix`, up to any factor. The matrix alone leaves the beam's
  /// direction open: `in_front`, such as the volume's centre, settles it.
  static Camera from_projection_matrix(const ProjectionMatrix& matrix, int width, int height, double sdd,
                                       const Point3D& in_front);

  /// Throws InvalidArgument unless a camera may have this size and source-to-detector distance.
  static void check_detector(int width, int height, double sdd);

  int width() const { return width_; }
  int height() const { return height_; }
  double sdd() const { return sdd_; }
  const Eigen::Matrix3d& intrinsics() const { return intrinsics_; }
  const Pose& world_from_camera() const { return world_from_camera_; }

  Point3D source() const { return world_from_camera_ * Point3D{}; }
  double pixel_width() const;
  double pixel_height() const;
  bool is_mirrored() const;
  /// P = K [R | t], which takes a point of the world to (column, row, 1) times its depth.
  ProjectionMatrix projection_matrix() const;

  /// Where a point's shadow falls. Both coordinates are NaN unless the point is in front of the source.
  Pixel project(const Point3D& world) const;
  /// The point on a pixel's ray at `depth` mm along the camera's z; by default, on the detector.
  Point3D back_project(const Pixel& pixel, double depth) const;
  Point3D back_project(const Pixel& pixel) const { return back_project(pixel, sdd_); }
  /// Whether the ray of any pixel passes through the grid.
  bool sees(const Grid& grid) const;

  /// The window whose first pixel is (column, row). It may reach beyond the image.
  Camera cropped(int column, int row, int width, int height) const;
  /// The same detector, edge to edge, divided into another number of pixels.
  Camera resized(int width, int height) const;
  /// The same rays, with the columns in reverse order.
  Camera mirrored() const;
  Camera with_pose(const Pose& world_from_camera) const;

  bool operator==(const Camera&) const = default;

 private:
  int width_;
  int height_;
  double sdd_;
  Eigen::Matrix3d intrinsics_;
  Pose world_from_camera_;
};

}  // namespace drrkit
