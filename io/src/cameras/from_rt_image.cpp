// A linac's camera, from an RT Image (PS3.3 C.8.8.2). Its frames are those of IEC 61217: with all angles 0, y
// points at the gantry and z up, at the source. Each angle is right-handed about an axis of the frame before.
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

#include "drrkit/geometry/carm.hpp"
#include "geometry/common/angles.hpp"
#include "io/src/cameras/xray_tags.hpp"
#include "io/src/dicom/slice.hpp"

namespace drrkit::io {
namespace {

Eigen::Matrix3d turn_about(int axis, double degrees) {
  return Eigen::AngleAxisd(to_radians(degrees), Eigen::Vector3d::Unit(axis)).toRotationMatrix();
}

/// Empty if the attribute is absent.
std::vector<double> rt_numbers(const XrayTags& tags, const Tag& key, std::size_t count) {
  std::vector<double> values = tags.file.tags.numbers(key);
  if (values.empty()) return values;
  if (values.size() != count) refuse("its ", key, " is not ", count, " numbers");
  inform(tags.notes, "read ", key, ": ", printable(tags.file.tags.text(key), 120));
  return values;
}

/// The machine may move between frames, which ExposureSequence then records.
std::optional<double> machine_angle(const XrayTags& tags, const Tag& key) {
  const std::vector<DataSet>& exposures = tags.file.tags.items(tag::kExposures);
  for (const DataSet& exposure : exposures) {
    const std::optional<double> value = exposure.number(key);
    const int frame =
        exposure.integer(tag::kReferencedFrame, tags.file.tags.find(key) == nullptr ? 1 : 0) - 1;
    if (!value || frame != static_cast<int>(tags.frame)) continue;
    inform(tags.notes, "read ", key, " from ", tag::kExposures, ": ", *value);
    return value;
  }
  if (tags.frame > 0 && std::ranges::any_of(exposures, [&](const DataSet& exposure) {
        return exposure.number(key) != exposures[0].number(key);
      })) {
    warn(tags.notes, "its ", key, " changes, and ", tag::kExposures, " has none for this frame (--primary)");
  }
  return tags.number(key);
}

Eigen::Matrix3d patient_from_table(const XrayTags& tags) {
  const std::string position = tags.file.tags.text(tag::kPatientPosition);
  constexpr std::pair<std::string_view, Vector3D> kUp[] = {
      {"S", {0, -1, 0}}, {"P", {0, 1, 0}}, {"DL", {-1, 0, 0}}, {"DR", {1, 0, 0}}};
  Vector3D to_gantry{0, 0, 1};
  const auto* up = std::ranges::find_if(kUp, [&](const auto& pair) {
    return position == message("HF", pair.first) || position == message("FF", pair.first);
  });
  if (up == std::end(kUp)) {
    warn(tags.notes, "its ", tag::kPatientPosition, " is ", position.empty() ? "absent" : printable(position),
         "; guessed head first and supine (--primary)");
    up = kUp;
  } else {
    inform(tags.notes, "read ", tag::kPatientPosition, ": ", position);
    if (position.starts_with("FF")) to_gantry = -to_gantry;
  }
  Eigen::Matrix3d axes;
  axes << to_gantry.cross(up->second).eigen(), to_gantry.eigen(), up->second.eigen();
  return axes;
}

Eigen::Matrix3d patient_from_gantry(const XrayTags& tags) {
  const auto angle = [&](const Tag& key) { return machine_angle(tags, key).value_or(0); };
  const CameraOptions& options = tags.options;
  Eigen::Matrix3d axes;
  if (!options.primary) {
    const std::optional<double> gantry = machine_angle(tags, tag::kGantryAngle);
    if (!gantry)
      warn(tags.notes, "it has no ", tag::kGantryAngle, "; guessed 0, a beam from above (--primary)");
    const Eigen::Matrix3d room_from_gantry =
        turn_about(1, gantry.value_or(0)) * turn_about(0, angle(tag::kGantryPitch));
    Eigen::Matrix3d room_from_table = turn_about(2, angle(tag::kCouchAngle));
    room_from_table *= turn_about(2, angle(tag::kTableEccentricAngle));
    room_from_table *= turn_about(0, angle(tag::kTablePitch));
    room_from_table *= turn_about(1, angle(tag::kTableRoll));
    axes = patient_from_table(tags) * room_from_table.transpose() * room_from_gantry;
    if (!options.secondary) return axes;
  }
  // A C-arm's angles replace the machine's. The image is then head up, and still seen from the source.
  const double primary = options.primary ? *options.primary : to_degrees(std::atan2(-axes(0, 2), axes(1, 2)));
  axes = CArm{}.camera(primary, options.secondary.value_or(0)).world_from_camera().rotation();
  return axes * Eigen::Vector3d(1, -1, -1).asDiagonal();
}

/// The directions of the columns and the rows, and the first pixel's centre, in the receptor's frame.
Eigen::Matrix3d read_image_plane(const XrayTags& tags, const Panel& panel) {
  Eigen::Vector3d across = Eigen::Vector3d::UnitX(), down = -Eigen::Vector3d::UnitY();
  const bool is_tilted = tags.file.tags.text(tag::kRtImagePlane) == "NON_NORMAL";
  if (const std::vector<double> o = rt_numbers(tags, tag::kRtImageOrientation, 6); !o.empty()) {
    across = {o[0], o[1], o[2]};
    down = {o[3], o[4], o[5]};
    check_orientation(tag::kRtImageOrientation, Vector3D::from(across), Vector3D::from(down));
    across.normalize();
    down = (down - down.dot(across) * across).normalized();
  } else if (is_tilted) {
    warn(tags.notes, "its ", tag::kRtImagePlane, " is NON_NORMAL, and it has no ", tag::kRtImageOrientation,
         "; guessed that the detector is square to the beam");
  }
  Eigen::Vector3d first =
      -((panel.width - 1) * panel.pixel_width * across + (panel.height - 1) * panel.pixel_height * down) / 2;
  if (const std::vector<double> p = rt_numbers(tags, tag::kRtImagePosition, 2); !p.empty()) {
    // A tilted plane's position is given before its tilt: C.8.8.2.7.
    first = is_tilted ? Eigen::Vector3d(p[0] * across - p[1] * down) : Eigen::Vector3d(p[0], p[1], 0);
  } else {
    inform(tags.notes, "it has no ", tag::kRtImagePosition,
           "; guessed that the image is centred on the receptor");
  }
  Eigen::Matrix3d plane;
  plane << across, down, first;
  return plane;
}

Point3D read_isocentre(const XrayTags& tags) {
  const std::vector<double> p = rt_numbers(tags, tag::kIsocentre, 3);
  if (p.empty()) return tags.default_isocentre();
  const Point3D isocentre{p[0], p[1], p[2]};
  if (const std::optional<Grid>& volume = tags.options.volume;
      volume && (isocentre - volume->centre()).norm() > volume->radius()) {
    warn(tags.notes, "its ", tag::kIsocentre, " lies outside the CT; is that the planning CT?");
  }
  return isocentre;
}

}  // namespace

Pinhole pinhole_from_rt_image(const XrayTags& tags, const Frame& image) {
  const Panel panel = tags.panel(image, tag::kRtPixelSpacing, tag::kRtSourceToImage);
  std::optional<double> sad = tags.options.sod ? tags.options.sod : tags.length(tag::kSourceToAxis);
  if (!sad) sad = tags.length(tag::kSourceToPatient);
  constexpr double kUsualSad = 1000;  // mm
  if (!sad) warn(tags.notes, "it has no ", tag::kSourceToAxis, "; guessed ", kUsualSad, " mm (--sod)");
  const double sod = sad.value_or(kUsualSad);
  if (!(sod > 0 && panel.sdd > 0 && panel.pixel_width > 0 && panel.pixel_height > 0))
    refuse("--sod, --sdd and --pixel must be positive");

  // In the gantry's frame, from the source. The receptor's own z only repeats the two distances.
  const Eigen::Matrix3d plane = read_image_plane(tags, panel);
  const Eigen::Matrix3d turned = turn_about(2, tags.number(tag::kReceptorAngle).value_or(0)) * plane;
  std::vector<double> shift = rt_numbers(tags, tag::kReceptorTranslation, 3);
  shift.resize(3);
  const Eigen::Vector3d first = turned.col(2) + Eigen::Vector3d(shift[0], shift[1], -panel.sdd);
  Eigen::Vector3d normal = turned.col(0).cross(turned.col(1));
  if (normal.dot(first) < 0) normal = -normal;
  Eigen::Matrix3d axes;
  axes << turned.leftCols<2>(), normal;
  const Eigen::Vector3d local = axes.transpose() * first;
  Eigen::Matrix3d k;
  k << local.z() / panel.pixel_width, 0, -local.x() / panel.pixel_width, 0, local.z() / panel.pixel_height,
      -local.y() / panel.pixel_height, 0, 0, 1;
  const Eigen::Vector2d axis = (k * -axes.row(2).transpose()).hnormalized();
  if (!(std::abs(2 * axis.x() + 1 - panel.width) < 0.99 * panel.width &&
        std::abs(2 * axis.y() + 1 - panel.height) < 0.99 * panel.height)) {
    warn(tags.notes, "by its ", tag::kRtImagePosition,
         ", the beam's axis misses the image; check that attribute's signs");
  }

  const Eigen::Matrix3d rotation = patient_from_gantry(tags);
  const Point3D isocentre = read_isocentre(tags);
  Pinhole pinhole{rotation * axes, isocentre.eigen() + sod * rotation.col(2), k,
                  std::array{panel.width, panel.height}, local.z()};
  if (!tags.options.sdd && leaves_no_room(sod, panel.sdd)) {
    const Vector3D beam = Vector3D::from(pinhole.axes.col(2));
    pinhole.sdd = std::max(local.z(), (isocentre - Point3D::from(pinhole.source)).dot(beam) +
                                          tags.depth_beyond(isocentre, beam));
    inform(tags.notes, "its image is scaled to a plane within the patient; the same rays were carried on to ",
           *pinhole.sdd, " mm");
  }
  return pinhole;
}

}  // namespace drrkit::io
