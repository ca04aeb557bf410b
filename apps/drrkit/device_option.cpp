#include "apps/drrkit/device_option.hpp"

#include <iostream>

#include "drrkit/error.hpp"

namespace drrkit::app {

void DeviceOption::add_to(CLI::App& command) {
  command.add_option("--device", name_, "auto takes a GPU if one can be used; cuda never falls back")
      ->option_text("auto|cpu|cuda[:N]")
      ->check([](const std::string& name) -> std::string {
        try {
          if (name != "auto") Device::parse(name);
          return {};
        } catch (const InvalidArgument&) {
          return "'" + name + "' is not auto, cpu, cuda or cuda:N";
        }
      });
}

void DeviceOption::require() const {
  if (name_ != "auto") require_device(Device::parse(name_));
}

Device DeviceOption::choose() const {
  if (name_ != "auto") return Device::parse(name_);
  const DeviceChoice choice = choose_device();
  std::cerr << "drrkit: using " << choice.device.name() << ": " << choice.reason << '\n';
  return choice.device;
}

}  // namespace drrkit::app
