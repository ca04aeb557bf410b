#include "apps/drrkit/xray_options.hpp"

#include <array>
#include <string>
#include <vector>

namespace drrkit::app {

void add_xray_options(CLI::App& command, XrayOptions& options) {
  using Bone = XrayOptions::Bone;
  using Response = XrayOptions::Response;
  const std::string group = "Reading the X-ray";
  command
      .add_option_function<std::string>(
          "--bone",
          [&](const std::string& name) { options.bone = name == "dark" ? Bone::dark : Bone::bright; },
          "Whether bone has high or low values in the file")
      ->check(CLI::IsMember({"bright", "dark"}))
      ->group(group);
  command
      .add_option_function<std::string>(
          "--response",
          [&](const std::string& name) {
            options.response = name == "log" ? Response::log : Response::linear;
          },
          "Whether the values follow the intensity or its logarithm")
      ->check(CLI::IsMember({"linear", "log"}))
      ->group(group);
  command.add_option("--air", options.air, "The value of a pixel in the open beam")->group(group);
  command
      .add_option("--log-scale", options.log_scale, "The line integral for each step of logarithmic values")
      ->group(group);
  command.add_option("--frame", options.frame, "Which frame to read, counted from 0")->group(group);
}

void add_camera_options(CLI::App& command, CameraOptions& options) {
  const std::string group = "Reading the camera";
  command
      .add_option_function<std::string>(
          "--format", [&](const std::string& name) { options.format = parse_camera_format(name); },
          "Whose convention it is in, where its contents do not tell")
      ->check(camera_format_names())
      ->group(group);
  command
      .add_option_function<std::array<int, 2>>(
          "--size", [&](const auto& size) { options.size = size; }, "The image's size in pixels")
      ->type_name("WIDTH HEIGHT")
      ->delimiter('x')
      ->group(group);
  command.add_option("--sdd", options.sdd, "From the source to the detector, in mm")->group(group);
  command
      .add_option_function<std::vector<double>>(
          "--pixel",
          [&](const std::vector<double>& mm) {
            options.pixel = {mm.front(), mm.back()};
          },
          "A pixel's size on the detector in mm: one number, or a width and a height")
      ->expected(1, 2)
      ->group(group);
  command.add_flag("--ras", options.ras, "The world of a matrix, or of OpenCV or Autoscoper, is RAS")
      ->group(group);
  command
      .add_flag("--undistorted", options.undistorted,
                "The images are straight already, so the file's distortion is left out")
      ->group(group);
  command.add_option("--sod", options.sod, "For DICOM: from the source to the isocentre, in mm")
      ->group(group);
  command.add_option("--primary", options.primary, "For DICOM: the primary angle in degrees")->group(group);
  command.add_option("--secondary", options.secondary, "For DICOM: the secondary angle in degrees")
      ->group(group);
}

CLI::Validator camera_format_names() {
  std::vector<std::string> names;
  for (int format = 0; format <= static_cast<int>(CameraFormat::jointtrack); ++format)
    names.emplace_back(to_string(static_cast<CameraFormat>(format)));
  names.emplace_back("deepfluoro");
  return CLI::IsMember(names);
}

}  // namespace drrkit::app
