#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/image.hpp"
#include "drrkit/io/note.hpp"

namespace drrkit {

/// Writes an image atomically, in the format that the extension names: .tiff, .tif and .npy hold the values
/// as float32; .png is windowed for viewing, with bone bright. Throws FileError.
DRRKIT_API void write_image(const std::filesystem::path& path, const Image& image);

/// Throws what write_image would for this extension and folder, so that a caller can fail before its work.
DRRKIT_API void check_image_path(const std::filesystem::path& path);

/// What a file leaves open, or says wrongly. Messages name each field as the program's flag.
struct XrayOptions {
  enum class Bone { bright, dark };
  enum class Response { linear, log };

  /// Whether bone has high or low values in the file, whatever a viewer shows.
  std::optional<Bone> bone;
  /// Whether the values follow the beam's intensity or its logarithm.
  std::optional<Response> response;
  /// The value of a pixel that the beam reaches unattenuated.
  std::optional<double> air;
  /// For a logarithmic response, the line integral for each step of the values.
  std::optional<double> log_scale;
  /// Which frame to read, counted from 0. The default is the first.
  std::optional<int> frame;
};

struct LoadedXray {
  Image image;  ///< the line integral, -ln(I / I0)
  int frame_count = 1;
  std::vector<Note> notes;
};

/// Reads DICOM, TIFF, PNG or NPY. Floats are taken as a line integral, and come back unchanged, unless the
/// options say otherwise. Throws FileError.
DRRKIT_API LoadedXray read_xray(const std::filesystem::path& path, const XrayOptions& options = {});

}  // namespace drrkit
