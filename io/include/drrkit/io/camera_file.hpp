#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/camera.hpp"
#include "drrkit/geometry/undistort.hpp"
#include "drrkit/io/note.hpp"

namespace drrkit {

/// Whose convention a camera is written in. docs/reference/camera-formats.md gives the keys of each.
enum class CameraFormat {
  drrkit,
  deepdrr,
  diffdrr,
  nanodrr,
  plastimatch,
  xreg,
  opencv,
  matrix,
  autoscoper,
  jointtrack
};

/// The enumerator's name, and back; "deepfluoro" is xreg. Throws InvalidArgument for another name.
DRRKIT_API std::string_view to_string(CameraFormat format);
DRRKIT_API CameraFormat parse_camera_format(std::string_view name);

/// What a camera's source leaves open. Messages name each field as the program's flag.
struct CameraOptions {
  /// By default, the contents tell.
  std::optional<CameraFormat> format;
  /// Where the CT lies. It gives DiffDRR's origin, a matrix's sign, DICOM's isocentre, and a last resort for
  /// sdd.
  std::optional<Grid> volume;
  std::optional<std::array<int, 2>> size;      ///< {width, height}
  std::optional<double> sdd;                   ///< mm from the source to the detector
  std::optional<std::array<double, 2>> pixel;  ///< {width, height} in mm, on the detector
  /// A plain matrix, or an OpenCV or Autoscoper camera, has its world in RAS and not LPS.
  bool ras = false;

  // For DICOM, where these, sdd and pixel replace the tags.
  std::optional<double> sod;        ///< mm from the source to the isocentre
  std::optional<double> primary;    ///< degrees
  std::optional<double> secondary;  ///< degrees
  std::optional<int> frame;         ///< counted from 0

  /// The images are straight, or are made so with read_distortion. A file's distortion is then left out
  /// without a word.
  bool undistorted = false;
  /// The size of the image, for a file that gives none. Unlike `size`, it yields to the file's.
  std::optional<std::array<int, 2>> default_size = std::nullopt;
};

struct LoadedCamera {
  Camera camera;
  std::vector<Note> notes;
};

/// Reads drrkit's own camera file. Throws FileError, naming the key at fault.
DRRKIT_API Camera read_camera(const std::filesystem::path& path);

/// Reads a camera in any CameraFormat, or from a DICOM X-ray's tags. Throws FileError.
DRRKIT_API LoadedCamera import_camera(const std::filesystem::path& path, const CameraOptions& options = {});

/// The distortion in an OpenCV calibration or a MayaCam file, or none if it has none. Throws FileError.
DRRKIT_API std::optional<ImageDistortion> read_distortion(const std::filesystem::path& path);

/// import_camera for a file's text. Throws InvalidArgument.
DRRKIT_API LoadedCamera parse_camera(std::string_view text, const CameraOptions& options = {});

/// The text that parse_camera reads: JSON, but for `matrix`, `autoscoper` and `jointtrack`, which has no
/// pose. DiffDRR needs `volume`. Throws InvalidArgument for a camera that the format cannot hold, such as a
/// mirrored one for plastimatch.
DRRKIT_API std::string format_camera(const Camera& camera, CameraFormat format = CameraFormat::drrkit,
                                     const std::optional<Grid>& volume = {});

/// Writes format_camera's text atomically. drrkit's own format reads back bit for bit.
DRRKIT_API void write_camera(const std::filesystem::path& path, const Camera& camera,
                             CameraFormat format = CameraFormat::drrkit,
                             const std::optional<Grid>& volume = {});

}  // namespace drrkit
