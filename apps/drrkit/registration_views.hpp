#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "apps/drrkit/output_check.hpp"
#include "apps/drrkit/xray_options.hpp"
#include "drrkit/registration/registrar.hpp"

namespace drrkit::app {

/// The flags that give `register` its X-rays and their cameras.
class RegistrationViews {
 public:
  void add_to(CLI::App& command);
  Paths files() const;
  /// Throws CLI::ValidationError unless the flags fit together.
  void check() const;

  /// Reads the cameras, which look at `grid`, and the first frame. For a search from `anywhere`, --sdd and
  /// --pixel make a camera.
  std::vector<Xray> first_frame(const Grid& grid, bool anywhere);
  /// The X-rays of the next frame, or none after the last.
  std::vector<Xray> next_frame();

  const std::vector<Camera>& cameras() const { return cameras_; }
  bool is_sequence() const { return is_sequence_; }
  /// Of the first frame that is read, in its file.
  int first_frame_number() const { return xray_.frame.value_or(0); }

 private:
  std::size_t view_count() const;
  Camera camera_of(std::size_t view, const Image& image, const Grid& grid, bool anywhere) const;
  std::vector<Image> next_images();
  Image straightened(std::size_t view, const Image& image) const;
  std::vector<Xray> frame_of(std::span<const Image> images) const;

  std::vector<std::string> xrays_, camera_files_, mask_files_;
  bool is_sequence_ = false;
  XrayOptions xray_;
  CameraOptions camera_;

  std::vector<Camera> cameras_;
  std::vector<std::optional<ImageDistortion>> distortions_;
  std::vector<Image> masks_;
  std::size_t next_file_ = 0;
  int next_in_file_ = 0;
};

}  // namespace drrkit::app
