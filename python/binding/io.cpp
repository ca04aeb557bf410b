// The readers return their notes as they are; drrkit/_files.py raises the warnings, and hides the tuples.
#include "drrkit/error.hpp"
#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/image_file.hpp"
#include "drrkit/io/label_file.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "drrkit/io/mesh_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "jobs/common/acquisition.hpp"
#include "python/binding/binding.hpp"
#include "support/message.hpp"
#include "support/unicode.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kWriteImageDoc =
    R"doc(Writes an image atomically, in the format that the path's extension names.

Args:
    path: .tiff, .tif or .npy for the float32 values, .png for viewing, or .dcm for 16-bit DICOM.
    image: [H, W]. Leading axes of length 1 are dropped.
    physics: what made the image. It says what the values are, so that a display's greys are not
        windowed again. Without it they are line integrals.
    camera: the image's camera, which DICOM needs.
    volume: the CT, whose centre DICOM needs.
    photons: for DICOM, the dose that was used, as the mean count in the open central pixel.)doc";

constexpr const char* kUndistortDoc =
    R"doc(Straightens an image that has a distortion in OpenCV's model.

Args:
    image: [H, W].
    K: the intrinsics [3, 3], in pixels. The straight image has the same.
    coefficients: the first 4, 5, 8, 12 or 14 of k1, k2, p1, p2, k3, k4, k5, k6, s1, s2, s3, s4, tau_x
        and tau_y.

Returns:
    The straight image, float32 [H, W]. Where it sees beyond the original, the edge is repeated.)doc";

using std::optional;
using std::filesystem::path;

template <typename Enum>
using Named = std::pair<const char*, Enum>;

template <typename Enum>
optional<Enum> either(const char* argument, const optional<std::string>& name, Named<Enum> first,
                      Named<Enum> second) {
  if (!name) return std::nullopt;
  for (const auto& [word, value] : {first, second}) {
    if (*name == word) return value;
  }
  throw InvalidArgument(
      message(argument, " is '", *name, "'; it must be '", first.first, "' or '", second.first, "'"));
}

void bind_volume_files(nb::module_& module) {
  module.def(
      "read_volume",
      [](const path& file, std::string series, bool allow_gaps, bool allow_duplicates,
         optional<std::array<double, 3>> spacing, const optional<std::string>& unit,
         optional<std::array<double, 2>> rescale, optional<float> replace_nan, bool inspect,
         bool remove_table, bool smooth_slices) {
        VolumeOptions options{std::move(series), allow_gaps,  allow_duplicates, {},           {},
                              rescale,           replace_nan, inspect,          remove_table, smooth_slices};
        if (spacing) options.spacing = Vector3D{(*spacing)[0], (*spacing)[1], (*spacing)[2]};
        if (unit) options.unit = parse_unit(*unit);
        const LoadedVolume loaded = read_volume(file, options);
        return std::pair(loaded.volume, as_pairs(loaded.notes));
      },
      "path"_a, "series"_a, "allow_gaps"_a, "allow_duplicates"_a, "spacing"_a.none(), "unit"_a.none(),
      "rescale"_a.none(), "replace_nan"_a.none(), "inspect"_a, "remove_table"_a, "smooth_slices"_a,
      WithoutGil());
  module.def("write_volume", write_volume, "path"_a, "volume"_a, WithoutGil(),
             "Writes a volume as .nii or .nii.gz, atomically and without loss.");
  module.def(
      "read_labels",
      [](const path& file, const optional<Grid>& volume, const optional<path>& names) {
        LoadedLabels loaded = read_labels(file, {names.value_or(path()), volume});
        return std::pair(std::move(loaded.labels), as_pairs(loaded.notes));
      },
      "path"_a, "volume"_a.none(), "names"_a.none(), WithoutGil());
  module.def(
      "read_landmarks",
      [](const path& file) {
        LoadedLandmarks loaded = import_landmarks(file);
        return std::pair(std::move(loaded.landmarks), as_pairs(loaded.notes));
      },
      "path"_a, WithoutGil());
  module.def(
      "read_mesh",
      [](const path& file, std::string unit) {
        LoadedMesh loaded = import_mesh(file, {std::move(unit)});
        return std::pair(std::move(loaded.mesh), as_pairs(loaded.notes));
      },
      "path"_a, "unit"_a, WithoutGil());
  module.def(
      "write_landmarks",
      [](const path& file, const std::vector<Landmark>& landmarks) { write_landmarks(file, landmarks); },
      "path"_a, "landmarks"_a,
      "Writes landmarks as a CSV file with the columns name, x, y and z (LPS, mm), atomically.");
}

void bind_image_files(nb::module_& module) {
  module.def(
      "read_xray",
      [](const path& file, const optional<std::string>& bone, const optional<std::string>& response,
         optional<double> air, optional<double> log_scale, optional<int> frame) {
        using Bone = XrayOptions::Bone;
        using Response = XrayOptions::Response;
        const XrayOptions options{
            either<Bone>("bone", bone, {"bright", Bone::bright}, {"dark", Bone::dark}),
            either<Response>("response", response, {"linear", Response::linear}, {"log", Response::log}), air,
            log_scale, frame};
        LoadedXray loaded = (nb::gil_scoped_release(), read_xray(file, options));
        return std::tuple(to_numpy(std::move(loaded.image)), loaded.frame_count, as_pairs(loaded.notes));
      },
      "path"_a, "bone"_a.none(), "response"_a.none(), "air"_a.none(), "log_scale"_a.none(), "frame"_a.none());
  module.def(
      "write_image",
      [](const path& file, const ArrayLike<float>& pixels, const optional<Physics>& physics,
         const optional<Camera>& camera, const optional<Volume>& volume, optional<double> photons) {
        const Image image = image_of(pixels);
        Acquisition acquisition = acquisition_of(physics.value_or(Physics{}));
        acquisition.camera = camera;
        if (volume) acquisition.centre = volume->grid().centre();
        if (photons) acquisition.photons = photons;
        const nb::gil_scoped_release released;
        write_xray(file, image, acquisition);
      },
      "path"_a, "image"_a, nb::kw_only(), "physics"_a = nb::none(), "camera"_a = nb::none(),
      "volume"_a = nb::none(), "photons"_a = nb::none(), kWriteImageDoc);
}

void bind_camera_files(nb::module_& module) {
  nb::class_<CameraOptions>(module, "CameraOptions")
      .def(
          "__init__",
          [](CameraOptions* self, const optional<std::string>& format, const optional<Grid>& volume,
             optional<std::array<int, 2>> size, optional<double> sdd, optional<std::array<double, 2>> pixel,
             bool ras, optional<double> sod, optional<double> primary, optional<double> secondary,
             optional<int> frame, bool undistorted) {
            const auto parsed = format ? optional(parse_camera_format(*format)) : std::nullopt;
            new (self) CameraOptions{parsed, volume,  size,      sdd,   pixel,      ras,
                                     sod,    primary, secondary, frame, undistorted};
          },
          "format"_a.none(), "volume"_a.none(), "size"_a.none(), "sdd"_a.none(), "pixel"_a.none(), "ras"_a,
          "sod"_a = nb::none(), "primary"_a = nb::none(), "secondary"_a = nb::none(), "frame"_a = nb::none(),
          "undistorted"_a = false);
  module.def(
      "read_camera", read_camera, "path"_a,
      "Reads a camera from drrkit's own JSON file. For other tools' files and DICOM, see `import_camera`.");
  module.def("import_camera", [](const path& file, const CameraOptions& options) {
    const LoadedCamera loaded = import_camera(file, options);
    return std::pair(loaded.camera, as_pairs(loaded.notes));
  });
  module.def("straighten", [](const ArrayLike<float>& pixels, const path& calibration) {
    const optional<ImageDistortion> distortion = read_distortion(calibration);
    return to_numpy(distortion ? undistort(image_of(pixels), *distortion) : image_of(pixels));
  });
  module.def(
      "undistort",
      [](const ArrayLike<float>& pixels, const Eigen::Matrix3d& intrinsics,
         const std::vector<double>& coefficients) {
        return to_numpy(undistort(image_of(pixels), {intrinsics, coefficients}));
      },
      "image"_a, "K"_a, "coefficients"_a, kUndistortDoc);
  module.def("parse_camera", [](std::string_view text, const CameraOptions& options) {
    const LoadedCamera loaded = parse_camera(text, options);
    return std::pair(loaded.camera, as_pairs(loaded.notes));
  });
  module.def(
      "format_camera",
      [](const Camera& camera, std::string_view format, const optional<Grid>& volume) {
        return format_camera(camera, parse_camera_format(format), volume);
      },
      "camera"_a, "format"_a, "volume"_a.none());
  module.def(
      "write_camera",
      [](const path& file, const Camera& camera, std::string_view format, const optional<Grid>& volume) {
        write_camera(file, camera, parse_camera_format(format), volume);
      },
      "path"_a, "camera"_a, "format"_a, "volume"_a.none());
}

/// Names and paths in a message cannot break its line or steer a terminal. The module's own translators
/// follow.
void make_error_printable(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InvalidArgument& error) {
    throw InvalidArgument(printable(error.what(), std::string::npos));
  } catch (const FileError& error) {
    throw FileError(printable(error.what(), std::string::npos));
  }
}

}  // namespace

void warn_of_input(const std::string& text) {
  const nb::object category = nb::module_::import_("drrkit").attr("FileWarning");
  if (PyErr_WarnEx(category.ptr(), text.c_str(), 1) != 0) throw nb::python_error();
}

void bind_io(nb::module_& module) {
  nb::register_exception_translator(make_error_printable);
  module.def("printable", [](const path& name) { return printable(name.native(), std::string::npos); });
  bind_volume_files(module);
  bind_image_files(module);
  bind_camera_files(module);
}

}  // namespace drrkit::python
