#include "apps/drrkit/volume_options.hpp"

#include "apps/drrkit/setting_flags.hpp"
#include "io/common/volume_settings.hpp"

namespace drrkit::app {

void add_volume_options(CLI::App& command, VolumeOptions& options) {
  add_flags(command, "Reading the volume", kVolumeSettings, options);
}

}  // namespace drrkit::app
