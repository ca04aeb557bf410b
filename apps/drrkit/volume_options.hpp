// The flags that every command with a CT shares.
#pragma once

#include <CLI/CLI.hpp>

#include "drrkit/io/volume_file.hpp"

namespace drrkit::app {

/// `options` must outlive the parsing of `command`.
void add_volume_options(CLI::App& command, VolumeOptions& options);

}  // namespace drrkit::app
