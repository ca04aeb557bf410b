// A camera in each tool's own terms.
#include <Eigen/LU>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/common/numbers.hpp"
#include "io/src/cameras/pinhole.hpp"

namespace drrkit::io {
namespace {

using OrderedJson = nlohmann::ordered_json;

/// A column becomes a flat list, and any other matrix a list of rows. Adding 0 turns -0 into 0.
OrderedJson list_of(const Eigen::MatrixXd& matrix) {
  OrderedJson list;
  for (Eigen::Index row = 0; row < matrix.rows(); ++row) {
    for (const double value : matrix.row(row)) (matrix.cols() == 1 ? list : list[row]).push_back(value + 0.0);
  }
  return list;
}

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

OrderedJson diffdrr_json(const Camera& camera, const std::optional<Grid>& volume) {
  require_no_skew(camera, "DiffDRR");
  const Pinhole p = Pinhole::of(camera).with_positive_focal_lengths().swapped_ras();
  const double s = camera.is_mirrored() ? 1 : -1;
  const Eigen::Matrix3d r = p.axes * Eigen::Vector3d(s, -1, 1).asDiagonal() * diffdrr_ap().transpose();
  return {{"sdd", camera.sdd()},
          {"height", camera.height()},
          {"width", camera.width()},
          {"delx", camera.pixel_width()},
          {"dely", camera.pixel_height()},
          {"x0", s * ((camera.width() - 1.0) / 2 - p.k(0, 2)) * camera.pixel_width() + 0.0},
          {"y0", (p.k(1, 2) - (camera.height() - 1.0) / 2) * camera.pixel_height()},
          {"reverse_x_axis", s < 0},
          {"orientation", "AP"},
          {"convention", "ZXY"},
          {"rotation", list_of(zxy_angles(r))},
          {"translation", list_of(r.transpose() * (p.source - diffdrr_origin(volume)))},
          {"diffdrr_version", "0.4.6"}};
}

OrderedJson plastimatch_json(const Camera& camera) {
  require_no_skew(camera, "plastimatch");
  require_unmirrored(camera, "plastimatch");
  const Pinhole p = Pinhole::of(camera).with_positive_focal_lengths();
  const double sad = camera.sdd() / 2;  // any point on the beam serves as the isocentre
  return {{"nrm", list_of(-p.axes.col(2))},
          {"vup", list_of(-p.axes.col(1))},
          {"isocenter", list_of(p.source + sad * p.axes.col(2))},
          {"sad", sad},
          {"sid", camera.sdd()},
          {"dim", {camera.width(), camera.height()}},
          {"detector-size", {camera.width() * camera.pixel_width(), camera.height() * camera.pixel_height()}},
          {"image-center", list_of(p.k.topRightCorner<2, 1>())}};
}

OrderedJson xreg_json(const Camera& camera) {
  // With z towards the source. As in DeepFluoro, a C-arm's usual picture gets two negative focal lengths.
  Pinhole p = Pinhole::of(camera).with_positive_focal_lengths().flipped(1);
  if (p.axes.determinant() > 0) p = p.flipped(0);
  p.axes *= -1;
  return {{"intrinsic", list_of(p.k)},
          {"extrinsic", list_of(Eigen::Matrix4d::Identity())},
          {"cam-to-vol", list_of(p.world_from_camera())},
          {"num-cols", camera.width()},
          {"num-rows", camera.height()},
          {"pixel-col-spacing", camera.pixel_width()},
          {"pixel-row-spacing", camera.pixel_height()}};
}

std::string autoscoper_text(const Camera& camera) {
  require_unmirrored(camera, "Autoscoper");
  const Pinhole p = Pinhole::of(camera).with_positive_focal_lengths();
  const Eigen::Matrix4d extrinsic = p.camera_from_world();
  return message("image size\n", camera.width(), ',', camera.height(), "\n\ncamera matrix\n",
                 rows_of(p.k, ','), "\nrotation\n", rows_of(extrinsic.topLeftCorner<3, 3>(), ','),
                 "\ntranslation\n", rows_of(extrinsic.topRightCorner<3, 1>(), ','));
}

OrderedJson camera_json(const Camera& camera, CameraFormat format, const std::optional<Grid>& volume) {
  if (format == CameraFormat::diffdrr) return diffdrr_json(camera, volume);
  if (format == CameraFormat::plastimatch) return plastimatch_json(camera);
  if (format == CameraFormat::xreg) return xreg_json(camera);
  const Pinhole p = Pinhole::of(camera);
  if (format == CameraFormat::deepdrr) {
    return {{"intrinsic", list_of(p.shifted(0.5).k)},
            {"camera3d_from_world", list_of(p.swapped_ras().camera_from_world())},
            {"sensor_width", camera.width()},
            {"sensor_height", camera.height()},
            {"source_to_detector_distance", camera.sdd()},
            {"anatomical_coordinate_system", "RAS"}};
  }
  OrderedJson json;
  if (format == CameraFormat::drrkit) json["version"] = 1;
  json.update({{"width", camera.width()}, {"height", camera.height()}, {"sdd", camera.sdd()}});
  if (format == CameraFormat::drrkit) {
    json.update({{"K", list_of(p.k)}, {"world_from_camera", list_of(p.world_from_camera())}});
  } else if (format == CameraFormat::nanodrr) {
    json["k_inv"] = list_of(p.shifted(0.5).k.inverse());
    json["rt_inv"] = list_of(p.swapped_ras().world_from_camera());
  } else {
    json.update({{"K", list_of(p.k)}, {"R", list_of(p.axes.transpose())}});
    json["t"] = list_of(p.camera_from_world().topRightCorner<3, 1>());
  }
  return json;
}

}  // namespace
}  // namespace drrkit::io

namespace drrkit {

std::string format_camera(const Camera& camera, CameraFormat format, const std::optional<Grid>& volume) {
  if (format == CameraFormat::matrix) return io::rows_of(camera.projection_matrix(), ' ');
  if (format == CameraFormat::autoscoper) return io::autoscoper_text(camera);
  if (format == CameraFormat::jointtrack) return io::jointtrack_text(camera);
  // One key on each line, since dump's own indentation gives each number of a matrix a line.
  const io::OrderedJson json = io::camera_json(camera, format, volume);
  std::string text;
  for (const auto& item : json.items()) {
    text += message(text.empty() ? "{" : ",", "\n  \"", item.key(), "\": ");
    for (const char c : item.value().dump()) text += c == ',' ? ", " : std::string(1, c);
  }
  return text + "\n}\n";
}

}  // namespace drrkit
