#include <iostream>
#include <memory>

#include "apps/drrkit/commands.hpp"
#include "apps/drrkit/display_options.hpp"
#include "apps/drrkit/file_arguments.hpp"
#include "apps/drrkit/output_check.hpp"
#include "apps/drrkit/terminal.hpp"
#include "drrkit/io/field_file.hpp"
#include "drrkit/io/label_file.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "drrkit/registration/registrar.hpp"
#include "drrkit/renderer/deformation.hpp"
#include "drrkit/renderer/display.hpp"
#include "jobs/common/acquisition.hpp"

namespace drrkit::app {
namespace {

struct ConvertArguments : FileArguments {
  std::string out, field, calibration;
  std::string to = "drrkit";
  DisplayOptions display;

  void protect_inputs() const { app::protect_inputs({path, ct, field, calibration}, {out}); }
  template <typename T>
  T deformed(const T& original) const {
    return field.empty() ? original : deform(original, load_field(field));
  }
};

void convert_xray(const ConvertArguments& arguments) {
  const std::optional<Display> display = arguments.display.chosen();
  arguments.protect_inputs();
  LoadedXray loaded = read_xray(arguments.path, arguments.xray);
  print_notes(arguments.path, loaded.notes, true);
  if (!arguments.calibration.empty()) {
    const std::optional<ImageDistortion> distortion = read_distortion(arguments.calibration);
    if (distortion) loaded.image = undistort(loaded.image, *distortion);
    if (!distortion) print_line("warning: ", arguments.calibration, ": it has no distortion to undo");
  }
  check_image_path(arguments.out);
  write_xray(arguments.out,
             display ? apply_display(loaded.image, *display, find_field(loaded.image)) : loaded.image,
             acquisition_of({.display = display}));
}

void convert_camera(ConvertArguments arguments) {
  arguments.protect_inputs();
  arguments.camera.volume = arguments.ct_grid();
  const LoadedCamera loaded = import_camera(arguments.path, arguments.camera);
  print_notes(arguments.path, loaded.notes, true);
  const CameraFormat to = parse_camera_format(arguments.to);
  if (arguments.out.empty()) {
    std::cout << format_camera(loaded.camera, to, arguments.camera.volume);
  } else {
    write_camera(arguments.out, loaded.camera, to, arguments.camera.volume);
  }
}

}  // namespace

void add_convert_command(CLI::App& program) {
  const auto arguments = std::make_shared<ConvertArguments>();
  CLI::App& convert = *program.add_subcommand(
      "convert", "Convert a volume, labels, a field, an X-ray, a camera or landmarks");
  convert.require_subcommand(1);
  const auto add = [&](const char* name, const char* summary, const char* out) -> CLI::App& {
    CLI::App& command = *convert.add_subcommand(name, summary);
    command.add_option("INPUT", arguments->path, "What to read")->required();
    command.add_option("-o,--out", arguments->out, out)->required();
    return command;
  };

  CLI::App& volume = add("volume", "Write any volume as NIfTI", "A .nii or .nii.gz file");
  add_volume_options(volume, arguments->volume);
  volume.callback([arguments] {
    arguments->protect_inputs();
    const LoadedVolume loaded = read_volume(arguments->path, arguments->volume);
    print_notes(arguments->path, loaded.notes, true);
    write_volume(arguments->out, arguments->deformed(loaded.volume));
  });

  CLI::App& labels =
      add("labels", "Write any labels as one NIfTI map of their ids", "A .nii or .nii.gz file");
  labels.add_option("--volume", arguments->ct, "The CT, onto whose grid they go");
  labels.callback([arguments] {
    arguments->protect_inputs();
    const LoadedLabels loaded = read_labels(arguments->path, {{}, arguments->ct_grid()});
    print_notes(arguments->path, loaded.notes, true);
    write_volume(arguments->out, arguments->deformed(loaded.labels).to_map());
  });
  for (CLI::App* command : {&volume, &labels})
    command->add_option("--deform", arguments->field, "A displacement field, as for render")
        ->option_text("FIELD");

  add("field", "Write any displacement field as ITK's NIfTI", "A .nii or .nii.gz file").callback([arguments] {
    arguments->protect_inputs();
    write_field(arguments->out, load_field(arguments->path));
  });

  CLI::App& xray = add("xray", "Write an X-ray as its line integral, or as a display shows that",
                       "A .tiff or .npy file, or a .png to look at");
  add_xray_options(xray, arguments->xray);
  xray.add_option("--camera", arguments->calibration,
                  "An OpenCV or MayaCam calibration, whose distortion is undone")
      ->option_text("FILE");
  arguments->display.add_to(xray);
  xray.callback([arguments] { convert_xray(*arguments); });

  CLI::App& camera = add("camera", "Convert between tools' cameras, or take one from a DICOM X-ray",
                         "The file to write; by default, standard output");
  camera.get_option("--out")->required(false);
  camera.add_option("--to", arguments->to, "The format to write")
      ->check(camera_format_names())
      ->capture_default_str();
  camera.add_option("--volume", arguments->ct, "The CT that the camera looks at");
  camera.add_option("--frame", arguments->camera.frame, "For DICOM: which frame, counted from 0");
  add_camera_options(camera, arguments->camera);
  add_volume_options(camera, arguments->volume);
  camera.callback([arguments] { convert_camera(*arguments); });

  add("landmarks", "Write landmarks as CSV, in LPS and mm", "A .csv file").callback([arguments] {
    arguments->protect_inputs();
    write_landmarks(arguments->out, load_landmarks(arguments->path));
  });
}

}  // namespace drrkit::app
