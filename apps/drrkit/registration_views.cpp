#include "apps/drrkit/registration_views.hpp"

#include <algorithm>

#include "apps/drrkit/input_files.hpp"
#include "apps/drrkit/terminal.hpp"
#include "drrkit/error.hpp"

namespace drrkit::app {

void RegistrationViews::add_to(CLI::App& command) {
  const auto add_each = [&](const char* name, auto& values, const char* text, const char* help) {
    return command.add_option(name, values, help)->option_text(text)->allow_extra_args(false);
  };
  add_each("--xray", xrays_, "IMAGE", "DICOM, TIFF, PNG or NPY; once for each calibrated view")->required();
  add_each("--camera", camera_files_, "START.json",
           "One for each view; without any, the DICOM tags give them");
  add_each("--mask", mask_files_, "IMAGE",
           "One for each view: its lowest value marks the pixels to leave out");
  command.add_flag("--sequence", is_sequence_,
                   "The X-rays, and all frames in them, follow one another in time");
  add_xray_options(command, xray_);
  add_camera_options(command, camera_);
}

Paths RegistrationViews::files() const {
  Paths paths;
  for (const auto* list : {&xrays_, &camera_files_, &mask_files_})
    paths.insert(paths.end(), list->begin(), list->end());
  return paths;
}

std::size_t RegistrationViews::view_count() const {
  if (!camera_files_.empty()) return camera_files_.size();
  return is_sequence_ ? 1 : xrays_.size();
}

void RegistrationViews::check() const {
  const std::size_t views = view_count();
  if (is_sequence_ ? xrays_.size() % views != 0 : xrays_.size() != views) {
    throw CLI::ValidationError(message("there are ", xrays_.size(), " of --xray and ", views,
                                       " of --camera; give one of each for every view"));
  }
  if (!mask_files_.empty() && mask_files_.size() != views)
    throw CLI::ValidationError("give a --mask for every view, or none");
}

Camera RegistrationViews::camera_of(std::size_t view, const Image& image, const Grid& grid,
                                    bool anywhere) const {
  CameraOptions options = camera_;
  options.frame = xray_.frame;
  options.default_size = {image.width, image.height};
  options.undistorted = true;
  if (!camera_files_.empty()) return load_camera(camera_files_[view], grid, options);
  if (anywhere && view_count() == 1 && options.sdd && options.pixel)
    return {{image.width, image.height, (*options.pixel)[0], (*options.pixel)[1], *options.sdd}, {}};
  try {
    return load_camera(xrays_[view], grid, options);
  } catch (const FileError& error) {
    throw FileError(
        message(anywhere && view_count() == 1 ? "without --camera, or --sdd and --pixel" : "without --camera",
                ", the X-ray's DICOM tags have to give one: ", error.what()));
  }
}

std::vector<Xray> RegistrationViews::first_frame(const Grid& grid, bool anywhere) {
  const std::vector<Image> images = next_images();
  for (std::size_t view = 0; view < images.size(); ++view) {
    cameras_.push_back(camera_of(view, images[view], grid, anywhere));
    distortions_.push_back(
        camera_files_.empty() || camera_.undistorted ? std::nullopt : read_distortion(camera_files_[view]));
    if (distortions_.back())
      print_line(
          camera_files_[view],
          ": its distortion is undone in the X-rays; if they are straight already, give --undistorted");
  }
  for (std::size_t view = 0; view < mask_files_.size(); ++view) {
    // With these options the values keep their order.
    const XrayOptions as_stored{.bone = XrayOptions::Bone::bright,
                                .response = XrayOptions::Response::log,
                                .air = 0.0,
                                .log_scale = {},
                                .frame = {}};
    Image mask = read_xray(mask_files_[view], as_stored).image;
    const auto [least, most] = std::ranges::minmax(mask.pixels);
    for (float& value : mask.pixels) value = value > least || (least == most && most > 0) ? 1 : 0;
    // A pixel that is partly left out is wholly so.
    for (float& value : masks_.emplace_back(straightened(view, mask)).pixels) value = value < 1 ? 0 : 1;
  }
  return frame_of(images);
}

std::vector<Xray> RegistrationViews::next_frame() {
  return frame_of(next_images());
}

std::vector<Image> RegistrationViews::next_images() {
  std::vector<Image> images;
  if (next_file_ == xrays_.size()) return images;
  XrayOptions options = xray_;
  if (is_sequence_) options.frame = first_frame_number() + next_in_file_;
  int frames = 1;
  for (std::size_t view = 0; view < view_count(); ++view) {
    const std::string& file = xrays_[next_file_ + view];
    LoadedXray loaded = read_xray(file, options);
    if (next_in_file_ == 0) print_notes(file, loaded.notes);
    frames = std::max(frames, loaded.frame_count);
    images.push_back(std::move(loaded.image));
  }
  next_in_file_ = is_sequence_ && options.frame.value_or(0) + 1 < frames ? next_in_file_ + 1 : 0;
  if (next_in_file_ == 0) next_file_ += view_count();
  return images;
}

Image RegistrationViews::straightened(std::size_t view, const Image& image) const {
  const std::optional<ImageDistortion>& distortion = distortions_[view];
  return distortion ? undistort(image, *distortion) : image;
}

std::vector<Xray> RegistrationViews::frame_of(std::span<const Image> images) const {
  std::vector<Xray> frame;
  for (std::size_t view = 0; view < images.size(); ++view)
    frame.push_back({straightened(view, images[view]), cameras_[view],
                     masks_.empty() ? std::nullopt : std::optional(masks_[view])});
  return frame;
}

}  // namespace drrkit::app
