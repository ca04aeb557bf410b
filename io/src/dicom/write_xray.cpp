// The attributes of a DX (PS3.3 A.26) or an XA image (A.14). They cannot hold a camera's roll, nor a beam
// that misses the CT's centre, so a private block has the exact camera beside them.
#include "io/src/dicom/write_xray.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numbers>
#include <random>

#include "drrkit/io/camera_file.hpp"
#include "io/src/dicom/tags.hpp"
#include "io/src/itk/dicom_writer.hpp"
#include "support/require.hpp"

namespace drrkit::io {
namespace {

using Attributes = std::vector<Attribute>;
constexpr double kLargestStored = 65535;

/// A decimal string has 16 characters at most.
std::string decimal(double value) {
  return message(std::setprecision(9), value + 0.0);
}

std::string word_of(int value) {
  return {static_cast<char>(value & 255), static_cast<char>(value >> 8 & 255)};
}

/// From a random UUID: PS3.5 B.2.
std::string new_uid() {
  std::random_device random;
  __extension__ unsigned __int128 uuid = 0;
  for (const auto& [keep, set] :
       {std::pair{~0U, 0U}, {0xFFFF0FFFU, 0x4000U}, {0x3FFFFFFFU, 0x80000000U}, {~0U, 0U}})
    uuid = uuid << 32 | (random() & keep) | set;
  std::string digits;
  for (; uuid != 0; uuid /= 10) digits.insert(digits.begin(), static_cast<char>('0' + uuid % 10));
  return "2.25." + digits;
}

/// Such as "L", or "LP" for a direction that is mostly left and partly back.
std::string orientation_letters(const Vector3D& direction) {
  std::string letters;
  Eigen::Vector3d rest = direction.eigen();
  for (int axis = 0; rest.cwiseAbs().maxCoeff(&axis) > 0.25; rest[axis] = 0)
    letters += (rest[axis] > 0 ? "LPH" : "RAF")[axis];
  return letters;
}

Attributes identification(bool is_xa) {
  return {{tag::kImageType.id, "CS", is_xa ? R"(DERIVED\SECONDARY\SINGLE PLANE)" : R"(DERIVED\SECONDARY\)"},
          {tag::kSopClass.id, "UI", is_xa ? "1.2.840.10008.5.1.4.1.1.12.1" : "1.2.840.10008.5.1.4.1.1.1.1"},
          {0x00080018, "UI", new_uid()},  // SOPInstanceUID
          {0x00080020, "DA"},             // StudyDate
          {0x00080030, "TM"},             // StudyTime
          {0x00080050, "SH"},             // AccessionNumber
          {tag::kModality.id, "CS", is_xa ? "XA" : "DX"},
          {0x00080070, "LO", "drrkit"},                                   // Manufacturer
          {0x00080090, "PN"},                                             // ReferringPhysicianName
          {0x00082111, "ST", "Simulated from a CT. Not for diagnosis."},  // DerivationDescription
          {tag::kPatientName.id, "PN"},
          {tag::kPatientId.id, "LO"},
          {0x00100030, "DA"},             // PatientBirthDate
          {0x00100040, "CS"},             // PatientSex
          {0x0020000D, "UI", new_uid()},  // StudyInstanceUID
          {tag::kSeriesUid.id, "UI", new_uid()},
          {0x00200010, "SH"},  // StudyID
          {tag::kSeriesNumber.id, "IS", "1"},
          {tag::kInstanceNumber.id, "IS", "1"},
          {0x00200062, "CS", "U"},   // ImageLaterality
          {0x00280301, "CS", "NO"},  // BurnedInAnnotation
          {0x00282110, "CS", "00"},  // LossyImageCompression
          {tag::kOwnCreator.id, "LO", "drrkit"}};
}

Attributes of_modality(bool is_xa) {
  if (is_xa) return {{0x00181152, "IS"}, {0x00181155, "CS", "SC"}};  // Exposure, RadiationSetting
  return {{0x00080068, "CS", "FOR PRESENTATION"},                    // PresentationIntentType
          {0x00082218, "SQ"},                                        // AnatomicRegionSequence
          {tag::kPositionerType.id, "CS", "CARM"},
          {0x00187004, "CS"},  // DetectorType
          {tag::kIntercept.id, "DS", "0"},
          {tag::kSlope.id, "DS", "1"},
          {tag::kRescaleType.id, "LO", "US"},
          {0x00400555, "SQ"},               // AcquisitionContextSequence
          {0x20500020, "CS", "IDENTITY"}};  // PresentationLUTShape
}

Attributes geometry(const Camera& camera, const Point3D& centre, bool is_xa) {
  const Pose& pose = camera.world_from_camera();
  const Vector3D beam = pose * Vector3D{0, 0, 1};
  const auto degrees = [](double radians) {
    return decimal(std::round(radians * 180e6 / std::numbers::pi) / 1e6);
  };
  const auto letters = [&](const Pixel& step) {
    return orientation_letters((camera.back_project(step) - camera.back_project({0, 0})).normalized());
  };
  const Camera about_centre = camera.with_pose(Pose::from_translation(Point3D{} - centre) * pose);
  Attributes all{{tag::kSourceToDetector.id, "DS", decimal(camera.sdd())},
                 {tag::kImagerPixelSpacing.id, "DS",
                  decimal(camera.pixel_height()) + '\\' + decimal(camera.pixel_width())},
                 {tag::kPrimaryAngle.id, "DS", degrees(std::atan2(beam.x, -beam.y))},
                 {tag::kSecondaryAngle.id, "DS", degrees(std::asin(std::clamp(beam.z, -1.0, 1.0)))},
                 {tag::kPatientOrientation.id, "CS", letters({1, 0}) + '\\' + letters({0, 1})},
                 {tag::kOwnCamera.id, "UT", format_camera(about_centre)}};
  const double sod = (centre - camera.source()).dot(beam);
  if (sod <= 0 || sod > camera.sdd()) return all;
  all.push_back({tag::kMagnification.id, "DS", decimal(camera.sdd() / sod)});
  // In DX that distance would be to the bucky.
  if (is_xa) all.push_back({tag::kSourceToPatient.id, "DS", decimal(sod)});
  return all;
}

Attributes exposure(const Acquisition& acquisition) {
  Attributes all{{tag::kKvp.id, "DS", acquisition.kvp ? decimal(*acquisition.kvp) : ""},
                 {0x00181166, "CS",
                  acquisition.has_grid ? (acquisition.is_fluoroscopy ? "IN" : "FOCUSED") : "NONE"}};  // Grid
  if (acquisition.focal_spot)
    all.push_back({0x00181190, "DS", decimal(*acquisition.focal_spot)});  // FocalSpots
  if (!acquisition.photons) return all;
  // A simulation has no tube current. RelativeXRayExposure's unit is the maker's own, and it is a 32-bit
  // integer.
  all.push_back({0x00181405, "IS", std::to_string(std::lround(std::min(*acquisition.photons, 2e9)))});
  all.push_back({0x00187060, "CS", acquisition.exposure ? "AUTOMATIC" : "MANUAL"});  // ExposureControlMode
  all.push_back(
      {0x00187062, "LT",  // its description
       message(decimal(*acquisition.photons), " photons in the open central pixel",
               acquisition.exposure ? ", for a median count of " + decimal(*acquisition.exposure) : "")});
  return all;
}

Attributes pixels(const Image& image, const Acquisition& acquisition) {
  using enum Acquisition::Values;
  const bool is_grey = acquisition.values == greys, is_intensity = acquisition.values == intensity;
  const auto [least, most] = std::ranges::minmax(image.pixels);
  const double low = is_grey ? 0 : std::min(least, 0.0F), high = is_grey || most <= low ? low + 1 : most;
  const double step = (high - low) / kLargestStored;
  std::string stored;
  stored.reserve(2 * image.pixels.size());
  for (const float value : image.pixels)
    stored += word_of(static_cast<int>(std::clamp(std::round((value - low) / step), 0.0, kLargestStored)));
  const bool bone_is_high = is_grey ? acquisition.bone_is_white : !is_intensity;
  Attributes all{{tag::kSamplesPerPixel.id, "US", word_of(1)},
                 {tag::kPhotometric.id, "CS", "MONOCHROME2"},
                 {tag::kRows.id, "US", word_of(image.height)},
                 {tag::kColumns.id, "US", word_of(image.width)},
                 {tag::kBitsAllocated.id, "US", word_of(16)},
                 {tag::kBitsStored.id, "US", word_of(16)},
                 {tag::kHighBit.id, "US", word_of(15)},
                 {tag::kPixelRepresentation.id, "US", word_of(0)},
                 {tag::kIntensityRelationship.id, "CS",
                  is_intensity                 ? "LIN"
                  : acquisition.is_fluoroscopy ? "DISP"
                                               : "LOG"},
                 {tag::kIntensitySign.id, "SS", word_of(bone_is_high ? -1 : 1)},
                 {0x00281050, "DS", "32768"},  // WindowCenter
                 {0x00281051, "DS", "65536"},  // WindowWidth
                 {tag::kPixelData.id, "OW", std::move(stored)}};
  if (!is_grey) all.push_back({tag::kOwnScale.id, "DS", decimal(low) + '\\' + decimal(step)});
  return all;
}

}  // namespace

std::string encode_dicom_xray(const Image& image, const Acquisition& acquisition) {
  if (!acquisition.camera || !acquisition.centre)
    throw InvalidArgument("a DICOM file needs the camera and the CT");
  const Camera& camera = *acquisition.camera;
  require_that(camera.width() == image.width && camera.height() == image.height, "the image is ", image.width,
               "x", image.height, " pixels, but its camera is ", camera.width(), "x", camera.height());
  require_that(std::ranges::all_of(image.pixels, [](float value) { return std::isfinite(value); }),
               "DICOM cannot hold pixels that are NaN or infinite");
  const bool is_xa = acquisition.is_fluoroscopy;
  Attributes all = pixels(image, acquisition);
  for (const Attributes& more : {identification(is_xa), of_modality(is_xa),
                                 geometry(camera, *acquisition.centre, is_xa), exposure(acquisition)})
    all.insert(all.end(), more.begin(), more.end());
  return encode_dicom(all);
}

}  // namespace drrkit::io
