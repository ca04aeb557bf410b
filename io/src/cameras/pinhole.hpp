// What the importers share. Each turns a tool's parameters into a Pinhole, and `complete` does the rest.
#pragma once

#include <optional>
#include <string>

#include "drrkit/io/camera_file.hpp"
#include "io/common/input.hpp"
#include "io/common/table.hpp"
#include "io/src/notes.hpp"
#include "io/src/text/json.hpp"

namespace drrkit::io {

/// A camera as another tool may have it: perhaps with a reflection, and without a size or a distance.
struct Pinhole {
  Eigen::Matrix3d axes;    ///< the directions of the columns, the rows and the beam, in LPS
  Eigen::Vector3d source;  ///< in LPS
  Eigen::Matrix3d k;       ///< with pixel centres at whole numbers
  std::optional<std::array<int, 2>> size = {};
  std::optional<double> sdd = {};

  static Pinhole of(const Camera& camera);
  /// For x = K (R X + t).
  static Pinhole from_extrinsics(const Eigen::Matrix3d& k, const Eigen::Matrix3d& r,
                                 const Eigen::Vector3d& t);

  /// The same rays, with one image axis and its focal length negated.
  Pinhole flipped(int axis) const;
  /// The same rays, with positive focal lengths; `axes` is then a reflection for a mirrored image.
  Pinhole with_positive_focal_lengths() const;
  /// From LPS to RAS, or back.
  Pinhole swapped_ras() const;
  /// With the principal point moved by `pixels` along both axes.
  Pinhole shifted(double pixels) const;
  Eigen::Matrix4d world_from_camera() const;
  Eigen::Matrix4d camera_from_world() const;
};

/// Refuses a --size that is not the file's.
void check_image_size(const std::array<int, 2>& size, const CameraOptions& options);
/// For a file that gives none. Refuses unless the options do.
std::array<int, 2> image_size(const CameraOptions& options);
/// Warns of --ras, for a format whose world is fixed.
void ignore_ras(const CameraOptions& options, Notes& notes);

/// Fills in from the options what the file lacks, and turns a reflection into a negative fx.
Camera complete(Pinhole pinhole, const CameraOptions& options, Notes& notes);

Pinhole from_projection(const Camera::ProjectionMatrix& matrix, const Point3D& in_front);
/// A plain matrix, whose sign the volume settles.
Pinhole from_plain_matrix(Camera::ProjectionMatrix matrix, const CameraOptions& options, Notes& notes);

std::optional<CameraFormat> detect_format(const Json& json);
Pinhole pinhole_from_json(const Json& json, CameraFormat format, const CameraOptions& options, Notes& notes);
/// Autoscoper's or JointTrack's calibration, plastimatch's geometry file or a plain matrix.
Pinhole pinhole_from_table(std::string_view text, const CameraOptions& options, Notes& notes);
LoadedCamera camera_from_dicom(const fs::path& path, const CameraOptions& options);

/// The keys of an OpenCV calibration that hold a distortion, and its coefficients. Both are empty without
/// one.
std::vector<std::string> distortion_keys(const Json& json);
std::vector<double> distortion_coefficients(const Json& json);
/// The same of a MayaCam file.
std::vector<double> distortion_in_table(std::string_view text);

/// A camera's axes in JointTrack's frame, which has x to the right, y up, and the beam along -z.
Eigen::Matrix3d jointtrack_axes();
Pinhole from_jointtrack(const Table& table, const CameraOptions& options);
std::string jointtrack_text(const Camera& camera);

/// The radians (a, b, c) with R = Rz(a) Rx(b) Ry(c).
Eigen::Vector3d zxy_angles(const Eigen::Matrix3d& r);

/// DiffDRR's turn from its detector's frame to the patient's, for its orientation "AP".
Eigen::Matrix3d diffdrr_ap();
/// Where DiffDRR puts its origin, in RAS: at the centre of the CT.
Eigen::Vector3d diffdrr_origin(const std::optional<Grid>& volume);

}  // namespace drrkit::io
