#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "drrkit/renderer/device.hpp"

namespace drrkit::app {

/// --device auto|cpu|cuda[:N]
class DeviceOption {
 public:
  void add_to(CLI::App& command);
  /// Throws DeviceError if a GPU was asked for by name and cannot be used. Call it before the slow work.
  void require() const;
  /// The device to work on. For auto, it says which it chose and why.
  Device choose() const;

  /// The form that also takes "all", or several devices between commas.
  void add_several_to(CLI::App& command);
  std::vector<Device> choose_several() const;

 private:
  std::string name_ = "auto";
};

}  // namespace drrkit::app
