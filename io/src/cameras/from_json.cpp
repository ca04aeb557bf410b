// Other tools' parameters, under the names that those tools give them.
#include <Eigen/Geometry>
#include <nlohmann/json.hpp>
#include <sstream>

#include "geometry/common/angles.hpp"
#include "io/src/cameras/pinhole.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

using Eigen::Matrix3d;
using Eigen::Matrix4d;
using Eigen::Vector3d;

/// The first of a parameter's names that is present, or else the first.
std::string key_among(const Json& json, std::initializer_list<const char*> names) {
  const auto* found = std::ranges::find_if(names, [&](const char* name) { return json.contains(name); });
  return found != names.end() ? *found : *names.begin();
}

std::optional<double> optional_number(const Json& json, const std::string& key) {
  return json.contains(key) && !json[key].is_null() ? std::optional(number_at(json, key)) : std::nullopt;
}

double positive_at(const Json& json, const std::string& key) {
  const double value = number_at(json, key);
  if (value <= 0) refuse("'", key, "' is ", value, "; it must be positive");
  return value;
}

bool flag_at(const Json& json, const std::string& key, bool otherwise) {
  if (json.contains(key) && !json[key].is_boolean()) refuse("'", key, "' must be true or false");
  return json.contains(key) ? json[key].get<bool>() : otherwise;
}

std::optional<std::array<int, 2>> optional_size(const Json& json, const std::string& width,
                                                const std::string& height) {
  if (!json.contains(width) && !json.contains(height)) return std::nullopt;
  return std::array{integer_at(json, width), integer_at(json, height)};
}

/// A 4x4 matrix, or its top three rows.
Matrix4d transform_at(const Json& json, const std::string& key) {
  Matrix4d matrix = Matrix4d::Identity();
  if (numbers_at(json, key).size() == 12) {
    matrix.topRows<3>() = matrix_at<3, 4>(json, key);
  } else {
    matrix = matrix_at<4, 4>(json, key);
  }
  if (!matrix.row(3).isApprox(Eigen::RowVector4d::UnitW(), 1e-6)) {
    refuse("the last row of '", key, "' must be (0, 0, 0, 1); is the matrix transposed?");
  }
  return matrix;
}

Pinhole pinhole_at(const Matrix4d& world_from_camera, const Matrix3d& k) {
  return {world_from_camera.topLeftCorner<3, 3>(), world_from_camera.topRightCorner<3, 1>(), k};
}

Matrix3d intrinsics(double fx, double fy, double cx, double cy) {
  return (Matrix3d() << fx, 0, cx, 0, fy, cy, 0, 0, 1).finished();
}

/// Without one of a tool's parameters its default applies, so a misspelt one must not pass.
void allow_only(const Json& json, const std::vector<std::string>& keys) {
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    if (entry.key() != "format" && std::ranges::count(keys, entry.key()) == 0) {
      refuse("the key '", printable(entry.key()), "' is none of ", list_names(keys, keys.size()));
    }
  }
}

/// DeepDRR keeps each volume in the frame of its file, and a camera does not say which that was.
bool is_deepdrr_volume_ras(const Json& json, Notes& notes) {
  if (!json.contains("anatomical_coordinate_system")) {
    warn(notes,
         "took DeepDRR's volume to be RAS, as its NIfTI volumes are; those from DICOM and most NRRD files "
         "are LPS, so give 'anatomical_coordinate_system' as RAS or LPS");
  }
  const std::string frame = text_at(json, "anatomical_coordinate_system", "RAS");
  if (frame != "RAS" && frame != "LPS") refuse("'anatomical_coordinate_system' must be RAS or LPS");
  return frame == "RAS";
}

Pinhole from_deepdrr(const Json& json, Notes& notes) {
  allow_only(json,
             {"intrinsic", "camera3d_from_world", "extrinsic", "world_from_anatomical", "sensor_width",
              "sensor_height", "source_to_detector_distance", "pixel_size", "anatomical_coordinate_system"});
  Matrix4d camera_from_ct = transform_at(json, key_among(json, {"camera3d_from_world", "extrinsic"}));
  if (json.contains("world_from_anatomical")) camera_from_ct *= transform_at(json, "world_from_anatomical");
  Pinhole pinhole = pinhole_at(camera_from_ct.inverse(), matrix_at<3, 3>(json, "intrinsic")).shifted(-0.5);
  if (is_deepdrr_volume_ras(json, notes)) pinhole = pinhole.swapped_ras();
  pinhole.size = optional_size(json, "sensor_width", "sensor_height");
  pinhole.sdd = optional_number(json, "source_to_detector_distance");
  if (!pinhole.sdd && json.contains("pixel_size")) {
    pinhole.sdd = std::abs(pinhole.k(0, 0)) * positive_at(json, "pixel_size");
  }
  return pinhole;
}

Pinhole from_nanodrr(const Json& json) {
  Pinhole pinhole = pinhole_at(transform_at(json, "rt_inv"), matrix_at<3, 3>(json, "k_inv").inverse())
                        .swapped_ras()
                        .shifted(-0.5);
  pinhole.size = optional_size(json, "width", "height");
  pinhole.sdd = optional_number(json, "sdd");
  return pinhole;
}

Matrix4d diffdrr_pose(const Json& json) {
  if (json.contains("pose")) return transform_at(json, "pose");
  const std::string order = text_at(json, "convention", "ZXY");
  if (text_at(json, "parameterization", "euler_angles") != "euler_angles" || order.size() != 3 ||
      order.find_first_not_of("XYZ") != std::string::npos) {
    refuse(
        "'rotation' must be Euler angles, with a 'convention' such as ZXY; else give the matrix as 'pose'");
  }
  const Vector3d angles =
      matrix_at<3, 1>(json, "rotation") * (flag_at(json, "degrees", false) ? to_radians(1) : 1);
  Matrix3d turn = Matrix3d::Identity();
  for (int i = 0; i < 3; ++i)
    turn *= Eigen::AngleAxisd(angles[i], Vector3d::Unit(order[i] - 'X')).toRotationMatrix();
  return Pinhole{turn, turn * matrix_at<3, 1>(json, "translation"), Matrix3d::Identity()}.world_from_camera();
}

using Version = std::array<int, 3>;

/// From this version of DiffDRR on, the detector's parameters keep their meaning.
constexpr Version kStableDiffdrr{0, 4, 6};

Version diffdrr_version(const Json& json) {
  if (!json.contains("diffdrr_version")) return kStableDiffdrr;
  const std::string text = text_at(json, "diffdrr_version", "");
  Version version{};
  std::istringstream stream(text);
  char first = 0, second = 0;
  if (!(stream >> version[0] >> first >> version[1] >> second >> version[2]) || first != '.' ||
      second != '.' || version < Version{0, 4, 0}) {
    refuse("'diffdrr_version' is '", printable(text), "'; it must have three numbers, and be 0.4.0 or later");
  }
  return version;
}

Pinhole from_diffdrr(const Json& json, const CameraOptions& options, Notes& notes) {
  allow_only(json, {"sdd", "height", "width", "delx", "dely", "x0", "y0", "reverse_x_axis", "orientation",
                    "center_volume", "rotation", "translation", "parameterization", "convention", "degrees",
                    "pose", "diffdrr_version"});
  const Version version = diffdrr_version(json);
  const bool is_oriented = !json.contains("orientation") || !json["orientation"].is_null();
  Matrix3d reorient = Matrix3d::Identity();
  if (!is_oriented && version < kStableDiffdrr)
    reorient << 0, -1, 0, 1, 0, 0, 0, 0, 1;  // its rows ran along x
  if (is_oriented) {
    const std::string orientation = text_at(json, "orientation", "AP");
    if (orientation != "AP" && orientation != "PA") refuse("'orientation' must be AP, PA or null");
    reorient = diffdrr_ap();
    if (orientation == "PA") reorient.col(2) *= -1;
  }
  const int height = integer_at(json, "height");
  const int width = integer_at(json, key_among(json, {"width", "height"}));
  const double sdd = positive_at(json, "sdd");
  double dx = positive_at(json, "delx"), dy = positive_at(json, key_among(json, {"dely", "delx"}));
  double x0 = optional_number(json, "x0").value_or(0), y0 = optional_number(json, "y0").value_or(0);
  if (!json.contains("diffdrr_version") && (x0 != 0 || y0 != 0 || dx != dy || !is_oriented)) {
    warn(notes,
         "read it as DiffDRR 0.4.6 and later do; earlier versions give 'x0', 'y0', unequal 'delx' and "
         "'dely', and a null 'orientation' other meanings, so give 'diffdrr_version'");
  }
  if (version == Version{0, 4, 0}) std::tie(dx, dy, x0, y0) = std::tuple(dy, dx, y0, -x0);
  if (version == Version{0, 4, 4} || version == Version{0, 4, 5}) x0 = -x0;
  const double s = flag_at(json, "reverse_x_axis", true) ? -1 : 1;
  const double cx = (width - 1.0) / 2 - s * x0 / dx, cy = (height - 1.0) / 2 + y0 / dy;
  Pinhole pinhole = pinhole_at(diffdrr_pose(json), intrinsics(s * sdd / dx, -sdd / dy, cx, cy));
  pinhole.axes *= reorient;
  if (flag_at(json, "center_volume", true)) pinhole.source += diffdrr_origin(options.volume);
  pinhole.size = {width, height};
  pinhole.sdd = sdd;
  return pinhole.swapped_ras();
}

Pinhole from_plastimatch(const Json& json) {
  allow_only(json, {"nrm", "vup", "isocenter", "sad", "sid", "dim", "detector-size", "image-center"});
  const Vector3d normal = matrix_at<3, 1>(json, "nrm").normalized();
  const Vector3d up = json.contains("vup") ? matrix_at<3, 1>(json, "vup") : Vector3d::UnitZ().eval();
  if (up.cross(normal).norm() < 1e-9) refuse("'nrm' and 'vup' must not be zero or parallel");
  const Vector3d across = up.cross(normal).normalized();
  const Eigen::Vector2d dim = matrix_at<2, 1>(json, "dim");
  if (dim != dim.array().round().matrix() || dim.cwiseAbs().maxCoeff() > 1e9)
    refuse("'dim' must be whole numbers");
  const double sid = positive_at(json, "sid");
  const Eigen::Vector2d focal = sid * dim.cwiseQuotient(matrix_at<2, 1>(json, "detector-size"));
  Eigen::Vector2d centre = (dim.array() - 1) / 2;
  if (json.contains("image-center")) centre = matrix_at<2, 1>(json, "image-center");
  Vector3d source = positive_at(json, "sad") * normal;
  if (json.contains("isocenter")) source += matrix_at<3, 1>(json, "isocenter");
  return {(Matrix3d() << across, across.cross(normal), -normal).finished(), source,
          intrinsics(focal.x(), focal.y(), centre.x(), centre.y()),
          std::array{static_cast<int>(dim.x()), static_cast<int>(dim.y())}, sid};
}

Pinhole from_xreg(const Json& json) {
  const Matrix4d pose = transform_at(json, key_among(json, {"cam-to-vol", "cam-to-pelvis-vol"}));
  Pinhole pinhole =
      pinhole_at(pose * transform_at(json, "extrinsic").inverse(), matrix_at<3, 3>(json, "intrinsic"));
  const std::string frame = text_at(json, "cam-coord-frame-type", "neg-z");
  if (!frame.ends_with("neg-z") && !frame.ends_with("pos-z")) {
    refuse("its 'cam-coord-frame-type' must have the origin at the source");
  }
  // The projection divides by z, so turning all three axes round changes no pixel.
  if (frame.ends_with("neg-z")) pinhole.axes *= -1;
  pinhole.size = optional_size(json, "num-cols", "num-rows");
  if (const std::string key = key_among(json, {"pixel-col-spacing", "col-spacing"}); json.contains(key)) {
    pinhole.sdd = std::abs(pinhole.k(0, 0)) * positive_at(json, key);
  }
  return pinhole;
}

Pinhole from_opencv(const Json& json, const CameraOptions& options) {
  if (const std::vector<std::string> keys = distortion_keys(json); !keys.empty() && !options.undistorted) {
    refuse("'", printable(keys.front()),
           "' is not zero, and a camera has no distortion; undistort the images with 'drrkit convert xray "
           "--camera', and give --undistorted");
  }
  const std::string key = key_among(json, {"R", "rvec"});
  Matrix3d r;
  if (numbers_at(json, key).size() == 3) {
    const Vector3d turn = matrix_at<3, 1>(json, key);
    r = Eigen::AngleAxisd(turn.norm(), turn.normalized()).toRotationMatrix();
  } else {
    r = matrix_at<3, 3>(json, key);
  }
  return Pinhole::from_extrinsics(matrix_at<3, 3>(json, key_among(json, {"K", "camera_matrix"})), r,
                                  matrix_at<3, 1>(json, key_among(json, {"t", "tvec"})));
}

}  // namespace

std::optional<CameraFormat> detect_format(const Json& json) {
  using enum CameraFormat;
  if (json.contains("format")) return parse_camera_format(text_at(json, "format", ""));
  constexpr std::pair<const char*, CameraFormat> kDistinctiveKeys[] = {{"world_from_camera", drrkit},
                                                                       {"camera3d_from_world", deepdrr},
                                                                       {"delx", diffdrr},
                                                                       {"k_inv", nanodrr},
                                                                       {"nrm", plastimatch},
                                                                       {"num-cols", xreg},
                                                                       {"R", opencv},
                                                                       {"rvec", opencv},
                                                                       {"P", matrix}};
  for (const auto& [key, format] : kDistinctiveKeys) {
    if (json.contains(key)) return format;
  }
  return std::nullopt;
}

Pinhole pinhole_from_json(const Json& json, CameraFormat format, const CameraOptions& options, Notes& notes) {
  using enum CameraFormat;
  if (format == deepdrr) return from_deepdrr(json, notes);
  if (format == diffdrr) return from_diffdrr(json, options, notes);
  if (format == nanodrr) return from_nanodrr(json);
  if (format == plastimatch) return from_plastimatch(json);
  if (format == xreg) return from_xreg(json);
  if (format != opencv && format != matrix)
    refuse("it is JSON, which the format ", to_string(format), " is not");
  Pinhole pinhole = format == opencv ? from_opencv(json, options)
                                     : from_plain_matrix(matrix_at<3, 4>(json, "P"), options, notes);
  if (format == opencv && options.ras) pinhole = pinhole.swapped_ras();
  pinhole.size = optional_size(json, key_among(json, {"width", "image_width"}),
                               key_among(json, {"height", "image_height"}));
  pinhole.sdd = optional_number(json, "sdd");
  return pinhole;
}

}  // namespace drrkit::io
