#include "drrkit/io/camera_file.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "io/common/encoding.hpp"
#include "io/src/arrays/stored_array.hpp"
#include "io/src/cameras/pinhole.hpp"
#include "support/atomic_file.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

constexpr std::array<std::string_view, 10> kFormatNames = {"drrkit",      "deepdrr",   "diffdrr", "nanodrr",
                                                           "plastimatch", "xreg",      "opencv",  "matrix",
                                                           "autoscoper",  "jointtrack"};

Camera own_camera(const Json& json) {
  if (json.contains("version") && integer_at(json, "version") != 1) {
    refuse("it is a camera file of version ", integer_at(json, "version"),
           ", and this drrkit reads version 1; upgrade drrkit");
  }
  if (const auto found = json.find("cameras");
      found != json.end() && found->is_array() && !json.contains("width")) {
    if (found->size() != 1 || found->front().contains("cameras"))
      refuse("it is a result with ", found->size(), " cameras; save each of them as a file of its own");
    return own_camera(found->front());
  }
  if (const auto found = json.find("camera");
      found != json.end() && found->contains("width") && json.contains("id") && !found->contains("id"))
    return own_camera(*found);  // a sample's line in a data set
  return {integer_at(json, "width"), integer_at(json, "height"), number_at(json, "sdd"),
          matrix_at<3, 3>(json, "K"), Pose::from_matrix(matrix_at<4, 4>(json, "world_from_camera"))};
}

/// By its text, because Autoscoper's own example of it is not strict JSON.
void refuse_vtkcam(std::string_view text) {
  const auto has = [&](std::string_view key) { return text.find(key) != std::string_view::npos; };
  if (has("focal-point") && has("camera-position") && !has("world_from_camera"))
    refuse(
        "it is a VTKCam file, a format internal to Autoscoper that is not read; export the calibration as "
        "MayaCam 2.0");
}

LoadedCamera load_pinhole(const Pinhole& pinhole, const CameraOptions& options, Notes notes) {
  if (options.sod || options.primary || options.secondary) {
    warn(notes, "--sod, --primary and --secondary were ignored: they are for DICOM");
  }
  const Camera camera = complete(pinhole, options, notes);
  return {camera, std::move(notes)};
}

LoadedCamera camera_from_text(std::string_view text, const CameraOptions& options) {
  refuse_vtkcam(text);
  Notes notes;
  if (!is_json_object(text)) {
    const Pinhole pinhole = pinhole_from_table(text, options, notes);
    return load_pinhole(pinhole, options, notes);
  }
  const Json json = parse_json(text);
  if (!json.is_object()) refuse("it is not a JSON object");
  const CameraFormat format =
      options.format ? *options.format : detect_format(json).value_or(CameraFormat::drrkit);
  if (format != CameraFormat::opencv && format != CameraFormat::matrix) ignore_ras(options, notes);
  if (format == CameraFormat::drrkit) {
    const Camera camera = own_camera(json);
    check_image_size({camera.width(), camera.height()}, options);
    if (options.sdd || options.pixel || options.sod || options.primary || options.secondary) {
      warn(notes,
           "--sdd, --pixel, --sod, --primary and --secondary were ignored: this file has the whole camera");
    }
    return {camera, std::move(notes)};
  }
  inform(notes, "read in the format ", to_string(format));
  const Pinhole pinhole = pinhole_from_json(json, format, options, notes);
  return load_pinhole(pinhole, options, notes);
}

LoadedCamera camera_from_npy(const fs::path& path, const CameraOptions& options) {
  const StoredArray array = open_npy(path);
  if (array.size != std::array<std::int64_t, 3>{4, 3, 1}) refuse("it is not a 3x4 matrix");
  const Eigen::Matrix<float, 4, 3> transposed(read_values(array).data());
  Notes notes;
  const Pinhole pinhole = from_plain_matrix(transposed.transpose().cast<double>(), options, notes);
  return load_pinhole(pinhole, options, notes);
}

}  // namespace
}  // namespace drrkit::io

namespace drrkit {

std::string_view to_string(CameraFormat format) {
  return io::kFormatNames.at(static_cast<std::size_t>(format));
}

CameraFormat parse_camera_format(std::string_view name) {
  const auto& names = io::kFormatNames;
  const auto* found = std::ranges::find(names, lower(name) == "deepfluoro" ? "xreg" : lower(name));
  if (found == names.end()) {
    io::refuse("unknown camera format '", io::printable(name), "'; choose among ",
               io::list_names({names.begin(), names.end()}, names.size()));
  }
  return static_cast<CameraFormat>(found - names.begin());
}

Camera read_camera(const std::filesystem::path& path) {
  return io::reading(path, [&] {
    constexpr std::string_view kRemedy =
        "; for another tool's camera, use 'drrkit convert camera' or import_camera";
    if (io::has_ending(path, ".jsonl")) io::refuse("it lists many samples; save one line as a .json file");
    const std::string text = io::format_of(path) == io::Format::unknown ? io::read_text(path) : "";
    io::refuse_vtkcam(text);
    if (!io::is_json_object(text)) io::refuse("it is not a JSON object, as a camera file is", kRemedy);
    const io::Json json = io::parse_json(text);
    if (!json.contains("world_from_camera") &&
        io::detect_format(json).value_or(CameraFormat::drrkit) != CameraFormat::drrkit) {
      io::refuse("the key 'world_from_camera' is missing", kRemedy);
    }
    return io::own_camera(json);
  });
}

LoadedCamera import_camera(const std::filesystem::path& path, const CameraOptions& options) {
  return io::reading(path, [&] {
    const io::Format format = io::format_of(path);
    if (format == io::Format::dicom) return io::camera_from_dicom(path, options);
    if (format == io::Format::npy) return io::camera_from_npy(path, options);
    if (format != io::Format::unknown) io::refuse("it holds no camera; of images, only DICOM does");
    return io::camera_from_text(io::read_text(path), options);
  });
}

std::optional<ImageDistortion> read_distortion(const std::filesystem::path& path) {
  return io::reading(path, [&]() -> std::optional<ImageDistortion> {
    if (io::format_of(path) != io::Format::unknown) return std::nullopt;
    const std::string text = io::read_text(path);
    io::refuse_vtkcam(text);
    const bool is_json = io::is_json_object(text);
    const io::Json json = is_json ? io::parse_json(text) : io::Json();
    if (is_json && io::detect_format(json) != CameraFormat::opencv) return std::nullopt;
    std::vector<double> coefficients =
        is_json ? io::distortion_coefficients(json) : io::distortion_in_table(text);
    if (coefficients.empty()) return std::nullopt;
    CameraOptions options;
    options.undistorted = true;
    io::Notes notes;
    const io::Pinhole pinhole = is_json ? io::pinhole_from_json(json, CameraFormat::opencv, options, notes)
                                        : io::pinhole_from_table(text, options, notes);
    return ImageDistortion{pinhole.k, std::move(coefficients), pinhole.size};
  });
}

LoadedCamera parse_camera(std::string_view text, const CameraOptions& options) {
  try {
    return io::camera_from_text(io::decode_text(text), options);
  } catch (const InvalidArgument& error) {
    io::refuse("cannot use this camera: ", error.what());
  }
}

void write_camera(const std::filesystem::path& path, const Camera& camera, CameraFormat format,
                  const std::optional<Grid>& volume) {
  write_atomically(path, format_camera(camera, format, volume));
}

}  // namespace drrkit
