#pragma once

#include <CLI/CLI.hpp>
#include <filesystem>
#include <string>
#include <vector>

#include "apps/drrkit/labels_option.hpp"
#include "apps/drrkit/output_check.hpp"
#include "drrkit/renderer/simulator.hpp"

namespace drrkit::app {

/// The flags that put materials and tools into a CT, and ask for targets.
class SceneOptions {
 public:
  void add_to(CLI::App& command);
  /// Reads the meshes, the landmarks and the field. Call it before the slow work.
  void read_files();
  Paths input_files() const;
  /// What write_targets writes: the files of each target, the cut ends' mask, the scatter, and the landmarks.
  Paths output_files(const std::filesystem::path& image) const;
  Scene scene(const Volume& ct) const;
  Wanted wanted() const;
  const std::optional<DisplacementField>& field() const { return field_; }
  /// Beside `image`, and named after it.
  void write_targets(const std::filesystem::path& image, const Simulator& simulator,
                     const Radiographs& result) const;

  double extend_ends = 0;
  bool saves_scatter = false, has_scatter_parts = false;

 private:
  LabelsOption labels_;
  std::string landmark_file_, mesh_unit_, field_file_;
  std::vector<std::string> material_texts_, density_texts_, tool_texts_, targets_, keep_mass_;
  bool displaces_ = false, marks_cut_ = false;

  std::vector<std::pair<std::string, Material>> materials_;
  std::vector<std::pair<std::string, double>> densities_;
  std::vector<Tool> tools_;
  std::vector<Landmark> landmarks_;
  std::optional<DisplacementField> field_;
};

}  // namespace drrkit::app
