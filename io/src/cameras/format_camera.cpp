// A camera in each tool's own terms.
#include <Eigen/LU>
#include <cmath>

#include "io/common/numbers.hpp"
#include "io/src/cameras/pinhole.hpp"

namespace drrkit::io {
namespace {

std::string rows_of(const Eigen::MatrixXd& matrix, char separator) {
  std::string text;
  for (Eigen::Index row = 0; row < matrix.rows(); ++row) {
    for (Eigen::Index column = 0; column < matrix.cols(); ++column) {
      text += format_number(matrix(row, column)) + (column + 1 < matrix.cols() ? separator : '\n');
    }
  }
  return text;
}

void require_no_skew(const Camera& camera, std::string_view tool) {
  const Eigen::Matrix3d& k = camera.intrinsics();
  if (std::abs(k(0, 1) / k(1, 1)) * camera.height() > 0.01) {
    refuse(tool, " has no skew, and this camera's is ", k(0, 1));
  }
}

void require_unmirrored(const Camera& camera, std::string_view tool) {
  if (camera.is_mirrored())
    refuse(tool, " has no mirrored camera; mirror this one, and flip the picture's columns");
}

void write_diffdrr(JsonWriter& json, const Camera& camera, const std::optional<Grid>& volume) {
  require_no_skew(camera, "DiffDRR");
  const Pinhole p = Pinhole::of(camera).with_positive_focal_lengths().swapped_ras();
  const double s = camera.is_mirrored() ? 1 : -1;
  const Eigen::Matrix3d r = p.axes * Eigen::Vector3d(s, -1, 1).asDiagonal() * diffdrr_ap().transpose();
  // R = Rz(a) Rx(b) Ry(c). Taking c from what is left after a stays exact where cos(b) is 0.
  const double a = std::atan2(-r(0, 1), r(1, 1));
  const Eigen::RowVector3d rest = std::cos(a) * r.row(0) + std::sin(a) * r.row(1);
  const Eigen::Vector3d angles(a, std::atan2(r(2, 1), std::hypot(r(0, 1), r(1, 1))),
                               std::atan2(rest[2], rest[0]));
  json.number("sdd", camera.sdd()).integer("height", camera.height()).integer("width", camera.width());
  json.number("delx", camera.pixel_width()).number("dely", camera.pixel_height());
  json.number("x0", s * ((camera.width() - 1.0) / 2 - p.k(0, 2)) * camera.pixel_width());
  json.number("y0", (p.k(1, 2) - (camera.height() - 1.0) / 2) * camera.pixel_height());
  json.raw("reverse_x_axis", s < 0 ? "true" : "false")
      .raw("orientation", "\"AP\"")
      .raw("convention", "\"ZXY\"");
  json.matrix("rotation", angles).matrix("translation", r.transpose() * (p.source - diffdrr_origin(volume)));
}

void write_plastimatch(JsonWriter& json, const Camera& camera) {
  require_no_skew(camera, "plastimatch");
  require_unmirrored(camera, "plastimatch");
  const Pinhole p = Pinhole::of(camera).with_positive_focal_lengths();
  const double sad = camera.sdd() / 2;  // any point on the beam serves as the isocentre
  json.matrix("nrm", -p.axes.col(2)).matrix("vup", -p.axes.col(1));
  json.matrix("isocenter", p.source + sad * p.axes.col(2)).number("sad", sad).number("sid", camera.sdd());
  json.raw("dim", message('[', camera.width(), ", ", camera.height(), ']'));
  json.matrix("detector-size", Eigen::Vector2d(camera.width() * camera.pixel_width(),
                                               camera.height() * camera.pixel_height()));
  json.matrix("image-center", p.k.topRightCorner<2, 1>());
}

void write_xreg(JsonWriter& json, const Camera& camera) {
  // With z towards the source. As in DeepFluoro, a C-arm's usual picture gets two negative focal lengths.
  Pinhole p = Pinhole::of(camera).with_positive_focal_lengths().flipped(1);
  if (p.axes.determinant() > 0) p = p.flipped(0);
  p.axes *= -1;
  json.matrix("intrinsic", p.k).matrix("extrinsic", Eigen::Matrix4d::Identity());
  json.matrix("cam-to-vol", p.world_from_camera());
  json.integer("num-cols", camera.width()).integer("num-rows", camera.height());
  json.number("pixel-col-spacing", camera.pixel_width()).number("pixel-row-spacing", camera.pixel_height());
}

std::string autoscoper_text(const Camera& camera) {
  require_unmirrored(camera, "Autoscoper");
  const Pinhole p = Pinhole::of(camera).with_positive_focal_lengths();
  const Eigen::Matrix4d extrinsic = p.camera_from_world();
  return message("image size\n", camera.width(), ',', camera.height(), "\n\ncamera matrix\n",
                 rows_of(p.k, ','), "\nrotation\n", rows_of(extrinsic.topLeftCorner<3, 3>(), ','),
                 "\ntranslation\n", rows_of(extrinsic.topRightCorner<3, 1>(), ','));
}

}  // namespace
}  // namespace drrkit::io

namespace drrkit {

std::string format_camera(const Camera& camera, CameraFormat format, const std::optional<Grid>& volume) {
  const io::Pinhole plain = io::Pinhole::of(camera);
  io::JsonWriter json;
  const auto detector = [&] {
    json.integer("width", camera.width()).integer("height", camera.height()).number("sdd", camera.sdd());
  };
  switch (format) {
    case CameraFormat::drrkit:
      json.integer("version", 1);
      detector();
      json.matrix("K", plain.k).matrix("world_from_camera", plain.world_from_camera());
      break;
    case CameraFormat::deepdrr:
      json.matrix("intrinsic", plain.shifted(0.5).k);
      json.matrix("camera3d_from_world", plain.swapped_ras().camera_from_world());
      json.integer("sensor_width", camera.width()).integer("sensor_height", camera.height());
      json.number("source_to_detector_distance", camera.sdd());
      break;
    case CameraFormat::diffdrr:
      io::write_diffdrr(json, camera, volume);
      break;
    case CameraFormat::nanodrr:
      detector();
      json.matrix("k_inv", plain.shifted(0.5).k.inverse())
          .matrix("rt_inv", plain.swapped_ras().world_from_camera());
      break;
    case CameraFormat::plastimatch:
      io::write_plastimatch(json, camera);
      break;
    case CameraFormat::xreg:
      io::write_xreg(json, camera);
      break;
    case CameraFormat::opencv:
      detector();
      json.matrix("K", plain.k).matrix("R", plain.axes.transpose());
      json.matrix("t", plain.camera_from_world().topRightCorner<3, 1>());
      break;
    case CameraFormat::matrix:
      return io::rows_of(camera.projection_matrix(), ' ');
    case CameraFormat::autoscoper:
      return io::autoscoper_text(camera);
  }
  return json.text();
}

}  // namespace drrkit
