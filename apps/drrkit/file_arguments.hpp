// What `info` and `convert` take from the command line.
#pragma once

#include <optional>
#include <string>

#include "apps/drrkit/input_files.hpp"
#include "apps/drrkit/volume_options.hpp"
#include "apps/drrkit/xray_options.hpp"

namespace drrkit::app {

struct FileArguments {
  std::string path;
  std::string ct;  ///< the CT that a camera or labels belong to
  VolumeOptions volume;
  XrayOptions xray;
  CameraOptions camera;

  std::optional<Grid> ct_grid() const {
    if (ct.empty()) return std::nullopt;
    VolumeOptions options = volume;
    options.unit = Unit::hounsfield;  // only its place matters
    return load_volume(ct, options).grid();
  }
};

}  // namespace drrkit::app
