// A camera from an X-ray's tags. They know the patient's axes and not the CT's position, so it is a start
// for registration.
#include <algorithm>
#include <cmath>
#include <utility>

#include "drrkit/geometry/carm.hpp"
#include "io/src/cameras/pinhole.hpp"
#include "io/src/dicom/pixels.hpp"
#include "io/src/frame_choice.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

/// The directions of an image's columns and rows.
using ImageAxes = std::array<Vector3D, 2>;

struct XrayTags {
  const DicomFile& file;
  std::size_t frame;
  Notes& notes;

  /// Files write 0 for a length that they do not know.
  std::optional<double> length(const Tag& key) const {
    const std::optional<double> value = file.number(key, frame);
    if (!(value.value_or(0) > 0)) return std::nullopt;
    inform(notes, "read ", key, ": ", *value);
    return value;
  }

  /// {width, height}. The tags give the distance between rows first.
  std::optional<std::array<double, 2>> spacing(const Tag& key) const {
    const std::vector<double> values = file.numbers(key, frame);
    if (values.empty() || std::ranges::min(values) <= 0) return std::nullopt;
    return std::array{values.back(), values.front()};
  }

  /// An increment is one step for every frame, or each frame's offset: PS3.3 C.8.7.5.1.3.
  std::optional<double> angle(const Tag& key, const Tag& increment) const {
    std::optional<double> value = file.number(key, frame);
    if (!value) return value;
    const std::vector<double> steps = file.tags.numbers(increment);
    if (steps.size() > 1 && frame >= steps.size())
      refuse("its ", increment, " has no value for frame ", frame);
    if (!steps.empty()) *value += steps.size() == 1 ? steps[0] * static_cast<double>(frame) : steps[frame];
    inform(notes, "read ", key, ": ", *value);
    return value;
  }
};

CArm read_arm(const XrayTags& tags, const Frame& frame, const CameraOptions& options) {
  std::optional<std::array<double, 2>> pixel = options.pixel;
  if (!pixel && (pixel = tags.spacing(tag::kImagerPixelSpacing))) {
    inform(tags.notes, "read ", tag::kImagerPixelSpacing, ": ", (*pixel)[0], " wide, ", (*pixel)[1], " high");
  } else if (!pixel && (pixel = tags.spacing(tag::kPixelSpacing))) {
    warn(tags.notes, "it has no ", tag::kImagerPixelSpacing, "; guessed that ", tag::kPixelSpacing, ", ",
         (*pixel)[0], " mm, is measured on the detector and not in the patient (--pixel)");
  }
  const std::optional<double> sdd = options.sdd ? options.sdd : tags.length(tag::kSourceToDetector);
  std::vector<std::string> missing;
  if (!pixel)
    missing.push_back(message("no ", tag::kImagerPixelSpacing, " or ", tag::kPixelSpacing, ": give --pixel"));
  if (!sdd) missing.push_back(message("no ", tag::kSourceToDetector, ": give --sdd"));
  if (!missing.empty()) refuse("it has ", list_names(missing), ", in mm");

  std::optional<double> sod = options.sod;
  if (!sod) sod = tags.length(tag::kSourceToIsocentre);
  if (!sod) sod = tags.length(tag::kSourceToPatient);
  if (const auto magnification = sod ? std::nullopt : tags.length(tag::kMagnification))
    sod = *sdd / *magnification;
  if (!sod) {
    sod = *sdd - std::min(270.0, *sdd / 3);
    warn(tags.notes, "it has no ", tag::kSourceToPatient, "; guessed ", *sod, " mm (--sod)");
  }
  if (*sod > *sdd)
    refuse("its patient, at ", *sod, " mm, lies beyond its detector, at ", *sdd, "; give --sod or --sdd");
  if (options.volume) {
    inform(tags.notes, "guessed that the isocentre is the centre of the CT");
  } else {
    warn(tags.notes,
         "the isocentre was put at the world's origin; to put it at a CT's centre, give --volume");
  }
  return {{frame.width, frame.height, (*pixel)[0], (*pixel)[1], *sdd},
          *sod,
          options.volume ? options.volume->centre() : Point3D{}};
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

}  // namespace

LoadedCamera camera_from_dicom(const fs::path& path, const CameraOptions& options) {
  const DicomFile file = parse_dicom(path);
  const std::vector<Frame> frames = frames_of(file);
  if (file.tags.text(tag::kModality) == "CT") refuse("it is a CT image, not an X-ray");
  Notes notes;
  const XrayTags tags{file, choose_frame(options.frame, static_cast<int>(frames.size()), notes), notes};
  const CArm arm = read_arm(tags, frames[0], options);

  std::optional<double> primary = options.primary;
  std::optional<double> secondary = options.secondary;
  if (!primary) primary = tags.angle(tag::kPrimaryAngle, tag::kPrimaryIncrement);
  if (!secondary) secondary = tags.angle(tag::kSecondaryAngle, tag::kSecondaryIncrement);
  const std::string view = file.tags.text(tag::kViewPosition);
  for (const auto& [name, angle] : {std::pair("PA", 0), {"AP", 180}, {"LL", 90}, {"RL", -90}}) {
    if (view != name) continue;
    inform(notes, "read ", tag::kViewPosition, ": ", view);
    primary = primary.value_or(angle);
    if (!options.primary && std::abs(std::remainder(*primary - angle, 360)) > 90) {
      warn(notes, "its ", tag::kPrimaryAngle, " does not fit its ", tag::kViewPosition, ", ", view,
           ", which is at ", angle, "; the angle was used (--primary)");
    }
  }
  if (!primary)
    warn(notes, "it has no ", tag::kPrimaryAngle, " or ", tag::kViewPosition,
         "; guessed 0, which is PA (--primary)");
  if (!secondary) inform(notes, "it has no ", tag::kSecondaryAngle, "; guessed 0 (--secondary)");

  Camera upright = arm.camera(primary.value_or(0), secondary.value_or(0));
  // A frontal radiograph is hung as if facing the patient, also where a C-arm's picture is from behind.
  if ((view == "AP" || view == "PA") && std::abs(std::remainder(primary.value_or(0), 360)) > 90)
    upright = upright.mirrored();
  Pinhole pinhole = Pinhole::of(upright).with_positive_focal_lengths();
  const ImageAxes axes =
      stored_axes(tags, {Vector3D::from(pinhole.axes.col(0)), Vector3D::from(pinhole.axes.col(1))});
  pinhole.axes.leftCols<2>() << axes[0].eigen(), axes[1].eigen();
  ignore_ras(options, notes);
  CameraOptions rest;
  rest.size = options.size;
  const Camera camera = complete(pinhole, rest, notes);
  return {camera, std::move(notes)};
}

}  // namespace drrkit::io
