#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "drrkit/renderer/physics.hpp"

namespace drrkit::app {

/// The flags for the beam and the detector.
class PhysicsOptions {
 public:
  void add_to(CLI::App& command);
  /// Reads the spectrum's file, if there is one, and checks every value.
  Physics physics() const;
  const std::string& spectrum_file() const { return file_; }
  std::uint64_t seed() const { return seed_; }

 private:
  Spectrum spectrum() const;

  Physics physics_;
  std::optional<double> energy_, kvp_;
  double anode_angle_ = Spectrum::kAnodeAngle;
  std::vector<std::string> filters_;
  std::string file_;
  std::string signal_ = "line_integral";
  std::uint64_t seed_ = 0;
};

}  // namespace drrkit::app
