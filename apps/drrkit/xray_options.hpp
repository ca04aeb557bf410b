// The flags that commands with an X-ray, or with another tool's camera, share.
#pragma once

#include <CLI/CLI.hpp>

#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/image_file.hpp"

namespace drrkit::app {

/// Adds --bone, --response, --air, --log-scale and --frame. `options` must outlive the parsing of `command`.
void add_xray_options(CLI::App& command, XrayOptions& options);

/// Adds --format, --size, --sdd, --pixel, --ras, --undistorted, --sod, --primary and --secondary.
void add_camera_options(CLI::App& command, CameraOptions& options);

/// Checks that a value names a camera format.
CLI::Validator camera_format_names();

}  // namespace drrkit::app
