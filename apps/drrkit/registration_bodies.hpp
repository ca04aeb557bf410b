#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "apps/drrkit/labels_option.hpp"
#include "apps/drrkit/volume_options.hpp"
#include "drrkit/registration/registrar.hpp"

namespace drrkit::app {

/// The flags that give `register` its bodies, and where they start.
class RegistrationBodies {
 public:
  void add_to(CLI::App& command);
  Paths files() const;
  /// Throws CLI::ValidationError unless the flags fit together.
  void check() const;
  void read();
  /// Reads the starts, which count from the first view's camera.
  void read_starts(const Camera& camera);

  Registrar prepare(Device device) const;
  /// Where the first body lies.
  Grid grid() const;
  const std::vector<std::string>& names() const { return names_; }
  bool is_deformable() const { return is_deformable_; }
  /// The motions that the landmarks give for the first frame that is read, or the files for this one; else
  /// none.
  std::vector<Pose> start(int frame, bool is_first) const;
  /// Warns once if a camera lies within a CT after these motions, which may be none.
  void check_clipping(std::span<const Camera> cameras, const std::vector<Pose>& motions);

 private:
  std::vector<std::string> cts_and_meshes_, groups_, start_files_;
  std::string landmarks_, pixels_, mesh_unit_;
  bool is_deformable_ = false;
  LabelsOption labels_;
  VolumeOptions volume_;

  std::vector<Solid> solids_;
  std::optional<Labels> structures_;
  std::vector<std::string> names_;
  std::optional<Pose> from_landmarks_;
  std::vector<std::vector<std::optional<Pose>>> starts_;  ///< [body][frame]
  bool has_warned_of_clipping_ = false;
};

}  // namespace drrkit::app
