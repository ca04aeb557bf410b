#include "apps/drrkit/device_option.hpp"

#include <iostream>

#include "drrkit/error.hpp"
#include "drrkit/jobs/batch.hpp"

namespace drrkit::app {

namespace {

/// An empty text if `parse` takes the name.
template <typename Parse>
std::string objection(const std::string& name, const Parse& parse, const char* choices) {
  try {
    parse(name);
    return {};
  } catch (const InvalidArgument&) {
    return "'" + name + "' is not " + choices;
  }
}

}  // namespace

void DeviceOption::add_to(CLI::App& command) {
  command.add_option("--device", name_, "auto takes a GPU if one can be used; cuda never falls back")
      ->option_text("auto|cpu|cuda[:N]")
      ->check([](const std::string& name) {
        return name == "auto" ? "" : objection(name, Device::parse, "auto, cpu, cuda or cuda:N");
      });
}

void DeviceOption::add_several_to(CLI::App& command) {
  command.add_option("--device", name_, "auto takes a GPU if one can be used, and all takes every GPU")
      ->option_text("auto|all|cpu|cuda[:N],...")
      ->check([](const std::string& name) {
        return name == "auto" || name == "all"
                   ? ""
                   : objection(name, parse_devices, "auto, all, cpu, or cuda:N between commas");
      });
}

std::vector<Device> DeviceOption::choose_several() const {
  return name_ == "auto" ? std::vector{choose()} : parse_devices(name_);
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
