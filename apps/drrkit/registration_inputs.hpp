#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "apps/drrkit/scene_options.hpp"
#include "apps/drrkit/volume_options.hpp"
#include "apps/drrkit/xray_options.hpp"
#include "drrkit/registration/registrar.hpp"

namespace drrkit::app {

/// The flags that give `register` its bodies, its X-rays and its start.
class RegistrationInputs {
 public:
  void add_to(CLI::App& command);
  /// Throws CLI::ValidationError unless the flags fit together.
  void check() const;
  Paths files() const;
  /// Reads all but the X-rays.
  void read();

  Registrar prepare(Device device) const;
  const std::vector<std::string>& body_names() const { return names_; }
  /// The motions that the landmarks give; empty without any.
  const std::vector<Pose>& start() const { return start_; }
  /// Warns once if a camera lies within the bodies after these motions, which may be none.
  void check_clipping(const std::vector<Pose>& motions);
  bool is_deformable() const { return is_deformable_; }
  bool is_sequence() const { return is_sequence_; }
  /// The X-rays of one frame, or none after the last.
  std::vector<Xray> next_frame();

 private:
  void start_from_landmarks();

  std::vector<std::string> cts_, xrays_, camera_files_, mask_files_, groups_;
  std::string landmarks_, pixels_;
  bool is_sequence_ = false, is_deformable_ = false;
  LabelsOption labels_;
  VolumeOptions volume_;
  XrayOptions xray_;
  CameraOptions camera_;

  std::optional<Labels> structures_;

  std::vector<Volume> bodies_;
  std::vector<std::string> names_;
  std::vector<Camera> cameras_;
  std::vector<Image> masks_;
  std::vector<Pose> start_;
  std::size_t next_file_ = 0;
  int next_in_file_ = 0;
  bool has_warned_of_clipping_ = false;
};

}  // namespace drrkit::app
