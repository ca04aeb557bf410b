// A camera from an X-ray's tags. They know the patient's axes and not the CT's position, so it is a start
// for registration.
#include <algorithm>
#include <cmath>
#include <utility>

#include "drrkit/geometry/carm.hpp"
#include "geometry/common/angles.hpp"
#include "io/src/cameras/xray_tags.hpp"
#include "io/src/frame_choice.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// The directions of an image's columns and rows.
using ImageAxes = std::array<Vector3D, 2>;

/// The distance from the source to the patient's centre. The patient reaches `depth` beyond that.
double choose_sod(const XrayTags& tags, double sdd, double depth) {
  const auto checked = [&](double sod) {
    if (sod > sdd)
      refuse("its patient, at ", sod, " mm, lies beyond its detector, at ", sdd, "; give --sod or --sdd");
    return sod;
  };
  // The centre of a patient who ends at `limit`. One too large for that still keeps clear of the source.
  const auto before = [&](double limit) { return std::max(limit - depth, limit / 2); };
  if (tags.options.sod) return checked(*tags.options.sod);
  if (const std::optional<double> isocentre = tags.length(tag::kSourceToIsocentre))
    return checked(*isocentre);

  const std::string modality = tags.file.tags.text(tag::kModality);
  const Tag* key = &tag::kSourceToPatient;
  std::optional<double> sod = tags.length(*key);
  if (sod && (modality == "DX" || modality == "MG")) {  // PS3.3 C.8.11.5 and C.8.11.7
    const double centre = before(checked(*sod));
    inform(tags.notes, "that distance is to the table or bucky, so the patient's centre was put at ", centre,
           " mm (--sod)");
    return centre;
  }
  if (!sod) {
    key = &tag::kMagnification;
    if (const std::optional<double> magnification = tags.length(*key)) sod = sdd / *magnification;
  }
  if (!sod) {
    constexpr double kUsualClearance = 270;  // mm from the isocentre to the detector, as in CArm's defaults
    const double guess =
        std::min(sdd - std::min(kUsualClearance, sdd / 3), tags.options.volume ? before(sdd) : sdd);
    warn(tags.notes, "it has no ", tag::kSourceToPatient, "; guessed ", guess, " mm (--sod)");
    return guess;
  }
  // A C-arm's isocentre is exact, even where the corners of a CT pass its detector.
  const bool is_estimate =
      leaves_no_room(checked(*sod), sdd) || (tags.options.volume && modality != "XA" && modality != "RF");
  if (!is_estimate || *sod <= before(sdd)) return *sod;
  warn(tags.notes, "by its ", *key, " the detector would cut the patient, whose centre was put at ",
       before(sdd), " mm and not ", *sod, " (--sod)");
  return before(sdd);
}

/// How far the table has carried the patient since the first frame: PS3.3 C.8.7.4.
Vector3D read_table_motion(const XrayTags& tags) {
  constexpr std::string_view kRemedy = "the camera is the first frame's along that axis";
  Vector3D motion;
  if (tags.frame == 0) return motion;
  // The names are the operator's, who stands beside the table. The vertical one has no stated sign.
  for (const auto& [key, direction] : {std::pair(tag::kTableLongitudinalIncrement, Vector3D{1, 0, 0}),
                                       {tag::kTableLateralIncrement, {0, 0, 1}},
                                       {tag::kTableVerticalIncrement, {}}}) {
    const std::vector<double> offsets = tags.file.tags.numbers(key);
    const double offset = offsets.empty() ? 0 : offsets[std::min(tags.frame, offsets.size() - 1)];
    if (offset == 0) continue;
    if (tags.frame >= offsets.size() || direction == Vector3D{}) {
      tags.left_out(key, message(offset), kRemedy);
    } else {
      inform(tags.notes, "read ", key, ": ", offset);
      motion = motion + offset * direction;
    }
  }
  for (const Tag& key : {tag::kTableLongitudinal, tag::kTableLateral, tag::kTableVertical}) {
    if (tags.file.number(key, tags.frame) != tags.file.number(key, 0))
      tags.left_out(key, tags.file.text(key, tags.frame), kRemedy);
  }
  return motion;
}

/// "L", or "LH" for a direction that is mostly left and partly towards the head.
Vector3D patient_direction(std::string_view letters) {
  Eigen::Vector3d direction = Eigen::Vector3d::Zero();
  double weight = 1;
  for (const char letter : trim(letters)) {
    const std::size_t at = std::string_view("LPHRAF").find(letter);
    if (at == std::string_view::npos) return {};
    direction[static_cast<int>(at % 3)] += at < 3 ? weight : -weight;
    weight /= 2;
  }
  return Vector3D::from(direction.normalized());
}

/// Turns and flips the monitor's usual picture into the stored one.
ImageAxes stored_axes(const XrayTags& tags, ImageAxes axes) {
  const std::string orientation = tags.file.text(tag::kPatientOrientation, tags.frame);
  if (const std::size_t split = orientation.find('\\'); split != std::string::npos) {
    const ImageAxes wanted = {patient_direction(orientation.substr(0, split)),
                              patient_direction(orientation.substr(split + 1))};
    const auto match = [&](int a, int b) {
      return std::min(std::abs(axes[a].dot(wanted[0])), std::abs(axes[b].dot(wanted[1])));
    };
    if (std::max(match(0, 1), match(1, 0)) > 0.3) {
      if (match(1, 0) > match(0, 1)) std::swap(axes[0], axes[1]);
      for (const int a : {0, 1}) axes[a] = axes[a] * std::copysign(1.0, axes[a].dot(wanted[a]));
      inform(tags.notes, "read ", tag::kPatientOrientation, ": ", printable(orientation));
      return axes;
    }
    warn(tags.notes, "its ", tag::kPatientOrientation, " does not fit its angles, and was ignored");
  }
  const double turn = tags.file.number(tag::kFieldRotation, tags.frame).value_or(0);
  if (turn != 0 && turn != 90 && turn != 180 && turn != 270)
    refuse("its ", tag::kFieldRotation, " is ", turn);
  for (int quarter = 0; quarter * 90 < turn; ++quarter) axes = {-axes[1], axes[0]};  // clockwise
  const bool flip = tags.file.text(tag::kFieldFlip, tags.frame) == "YES";
  if (flip) axes[0] = -axes[0];
  if (turn != 0) inform(tags.notes, "read ", tag::kFieldRotation, ": ", turn);
  if (flip) inform(tags.notes, "read ", tag::kFieldFlip, ": YES");
  if (turn == 0 && !flip) inform(tags.notes, "guessed that the picture is head up, and not flipped");
  return axes;
}

Pinhole pinhole_from_positioner(const XrayTags& tags, const Frame& image) {
  CArm arm{tags.panel(image, tag::kImagerPixelSpacing, tag::kSourceToDetector), 0, tags.default_isocentre()};
  const BeamAngles angles = read_beam_angles(tags);
  const Vector3D normal =
      CArm{}.camera(angles.primary, angles.secondary).world_from_camera() * Vector3D{0, 0, 1};
  const double tilt = to_radians(angles.angulation);
  arm.sod = choose_sod(tags, arm.panel.sdd, tags.depth_beyond(arm.isocentre, normal) / std::cos(tilt));
  arm.isocentre = arm.isocentre - read_table_motion(tags);
  for (const Tag& key : {tag::kDetectorPrimaryAngle, tag::kDetectorSecondaryAngle}) {
    if (const double angle = tags.file.number(key, tags.frame).value_or(0); angle != 0) {
      tags.left_out(key, message(angle), "the detector may be tilted by that much");
    }
  }

  Camera upright = arm.camera(angles.primary, angles.secondary);
  // A frontal radiograph is hung as if facing the patient, also where a C-arm's picture is from behind.
  if (angles.is_frontal_radiograph && std::abs(std::remainder(angles.primary, 360)) > 90)
    upright = upright.mirrored();
  Pinhole pinhole = Pinhole::of(upright).with_positive_focal_lengths();
  const ImageAxes axes =
      stored_axes(tags, {Vector3D::from(pinhole.axes.col(0)), Vector3D::from(pinhole.axes.col(1))});
  pinhole.axes.leftCols<2>() << axes[0].eigen(), axes[1].eigen();
  if (tilt == 0) return pinhole;

  // The distances are along the central ray, which still meets the isocentre and the middle of the image.
  const Vector3D ray = std::cos(tilt) * normal + Vector3D{0, 0, std::sin(tilt)};
  pinhole.source = (arm.isocentre - arm.sod * ray).eigen();
  pinhole.sdd = arm.panel.sdd * std::cos(tilt);
  for (const int a : {0, 1}) {
    pinhole.k(a, 2) -= pinhole.k(a, a) * ray.dot(axes[a]);
    pinhole.k(a, a) *= std::cos(tilt);
  }
  return pinhole;
}

/// The exact camera of an X-ray that drrkit wrote, unless an option replaces a part of it or the image was
/// resized.
std::optional<Pinhole> own_pinhole(const XrayTags& tags, const Frame& image) {
  const CameraOptions& options = tags.options;
  const std::string text = tags.file.is_own() ? tags.file.tags.text(tag::kOwnCamera) : "";
  if (!text.starts_with('{') || options.sod || options.sdd || options.pixel || options.primary ||
      options.secondary)
    return std::nullopt;
  const Camera camera = parse_camera(text).camera;
  if (camera.width() != image.width || camera.height() != image.height) return std::nullopt;
  inform(tags.notes, "read ", tag::kOwnCamera);
  Pinhole pinhole = Pinhole::of(camera);
  pinhole.source += tags.default_isocentre().eigen();
  return pinhole;
}

}  // namespace

LoadedCamera camera_from_dicom(const fs::path& path, const CameraOptions& options) {
  const DicomFile file = parse_dicom(path);
  const std::vector<Frame> frames = frames_of(file);
  const std::string modality = file.tags.text(tag::kModality);
  if (modality == "CT" || modality == "SEG") refuse("it is a ", modality, " image, not an X-ray");
  Notes notes;
  const XrayTags tags{file, choose_frame(options.frame, static_cast<int>(frames.size()), notes), options,
                      notes};
  const std::optional<Pinhole> own = own_pinhole(tags, frames[0]);
  const Pinhole pinhole =
      own ? *own : (modality == "RTIMAGE" ? pinhole_from_rt_image : pinhole_from_positioner)(tags, frames[0]);
  ignore_ras(options, notes);
  CameraOptions rest;
  rest.size = options.size;
  const Camera camera = complete(pinhole, rest, notes);
  return {camera, std::move(notes)};
}

}  // namespace drrkit::io
