#include "apps/drrkit/registration_inputs.hpp"

#include <algorithm>
#include <iostream>

#include "drrkit/error.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "drrkit/renderer/clipping.hpp"
#include "support/message.hpp"

namespace drrkit::app {

void RegistrationInputs::add_to(CLI::App& command) {
  const auto add_each = [&](const char* name, auto& values, const char* text, const char* help) {
    return command.add_option(name, values, help)->option_text(text)->allow_extra_args(false);
  };
  command.add_option("CT", cts_, "One volume, or one for each rigid body")->option_text(" ")->required();
  add_each("--xray", xrays_, "IMAGE", "DICOM, TIFF, PNG or NPY; once for each calibrated view")->required();
  add_each("--camera", camera_files_, "START.json",
           "One for each view; without any, the DICOM tags give them");
  add_each("--mask", mask_files_, "IMAGE",
           "One for each view: its lowest value marks the pixels to leave out");
  command.add_flag("--sequence", is_sequence_,
                   "The X-rays, and all frames in them, follow one another in time");
  const std::string group = "Bodies and start";
  CLI::Option* labels = labels_.add_to(command, group);
  labels->needs(add_each("--body", groups_, "STRUCTURE,...",
                         "Only these structures, as one rigid body; once for each body")
                    ->group(group)
                    ->needs(labels));
  command
      .add_flag("--deformable", is_deformable_,
                "The bodies are bones, and the soft tissue follows them. It also writes RESULT.field.nii.gz")
      ->group(group)
      ->needs("--body");
  CLI::Option* landmarks = command.add_option("--landmarks", landmarks_, "In the CT, to start from")
                               ->option_text("FILE")
                               ->group(group);
  landmarks->needs(command.add_option("--pixels", pixels_, "The same in the first X-ray: name,column,row")
                       ->option_text("TABLE")
                       ->group(group)
                       ->needs(landmarks));
  add_volume_options(command, volume_);
  add_xray_options(command, xray_);
  add_camera_options(command, camera_);
}

void RegistrationInputs::check() const {
  const std::size_t views = camera_files_.empty() ? is_sequence_ ? 1 : xrays_.size() : camera_files_.size();
  if (is_sequence_ ? xrays_.size() % views != 0 : xrays_.size() != views) {
    throw CLI::ValidationError(message("there are ", xrays_.size(), " of --xray and ", views,
                                       " of --camera; give one of each for every view"));
  }
  if (!mask_files_.empty() && mask_files_.size() != views)
    throw CLI::ValidationError("give a --mask for every view, or none");
  if (!groups_.empty() && cts_.size() > 1)
    throw CLI::ValidationError("--body splits one CT, but there are several");
}

Paths RegistrationInputs::files() const {
  Paths paths = labels_.files();
  paths.insert(paths.end(), {landmarks_, pixels_});
  for (const auto* list : {&cts_, &xrays_, &camera_files_, &mask_files_})
    paths.insert(paths.end(), list->begin(), list->end());
  return paths;
}

Registrar RegistrationInputs::prepare(Device device) const {
  if (groups_.empty()) return Registrar(bodies_, device);
  std::vector<std::vector<std::string>> groups;
  groups.reserve(groups_.size());
  for (const std::string& text : groups_) groups.push_back(CLI::detail::split(text, ','));
  return {{bodies_[0], structures_}, groups, device, is_deformable_};
}

void RegistrationInputs::start_from_landmarks() {
  const std::vector<Landmark> in_ct = load_landmarks(landmarks_);
  std::vector<Point3D> points;
  std::vector<Pixel> pixels;
  for (const auto& [name, pixel] : read_image_landmarks(pixels_)) {
    const auto found = std::ranges::find(in_ct, name, &Landmark::name);
    if (found == in_ct.end())
      throw FileError(message(pixels_, " has the landmark '", name, "', which ", landmarks_, " lacks"));
    points.push_back(found->position);
    pixels.push_back(pixel);
  }
  const Camera& given = cameras_[0];
  start_.assign(names_.size(), given.world_from_camera() *
                                   fit_landmarks(given, points, pixels).world_from_camera().inverse());
}

void RegistrationInputs::read() {
  for (const std::string& ct : cts_) bodies_.push_back(load_volume(ct, volume_));
  structures_ = labels_.read(bodies_[0].grid());
  names_ = groups_.empty() ? cts_ : groups_;
  CameraOptions options = camera_;
  options.frame = xray_.frame;
  const std::vector<std::string> from_tags(xrays_.begin(), is_sequence_ ? xrays_.begin() + 1 : xrays_.end());
  for (const std::string& file : camera_files_.empty() ? from_tags : camera_files_) {
    try {
      cameras_.push_back(load_camera(file, bodies_[0].grid(), options));
    } catch (const FileError& error) {
      throw FileError(
          message(camera_files_.empty() ? "without --camera, the X-ray's DICOM tags have to give one: " : "",
                  error.what()));
    }
  }
  for (const std::string& file : mask_files_) {
    Image& mask = masks_.emplace_back(
        read_xray(file, {XrayOptions::Bone::bright, XrayOptions::Response::log, 0.0, {}, {}}).image);
    const auto [least, most] = std::ranges::minmax(mask.pixels);
    for (float& value : mask.pixels) value = value > least || (least == most && most > 0) ? 1 : 0;
  }
  if (!landmarks_.empty()) start_from_landmarks();
  check_clipping(start_);
}

void RegistrationInputs::check_clipping(const std::vector<Pose>& motions) {
  for (std::size_t view = 0; view < cameras_.size(); ++view) {
    for (std::size_t b = 0; b < bodies_.size() && !has_warned_of_clipping_; ++b) {
      const auto warning =
          clipping_warning(cameras_[view], bodies_[b].moved(motions.empty() ? Pose() : motions[b]));
      if (warning) std::cerr << "drrkit: warning: in view " << view << ", " << *warning << '\n';
      has_warned_of_clipping_ = warning.has_value();
    }
  }
}

std::vector<Xray> RegistrationInputs::next_frame() {
  std::vector<Xray> frame;
  if (next_file_ == xrays_.size()) return frame;
  XrayOptions options = xray_;
  if (is_sequence_) options.frame = xray_.frame.value_or(0) + next_in_file_;
  int frames = 1;
  for (std::size_t view = 0; view < cameras_.size(); ++view) {
    const std::string& file = xrays_[next_file_ + view];
    LoadedXray loaded = read_xray(file, options);
    if (next_in_file_ == 0) print_notes(file, loaded.notes);
    frames = std::max(frames, loaded.frame_count);
    frame.push_back({std::move(loaded.image), cameras_[view],
                     masks_.empty() ? std::nullopt : std::optional(masks_[view])});
  }
  next_in_file_ = is_sequence_ && options.frame.value_or(0) + 1 < frames ? next_in_file_ + 1 : 0;
  if (next_in_file_ == 0) next_file_ += cameras_.size();
  return frame;
}

}  // namespace drrkit::app
