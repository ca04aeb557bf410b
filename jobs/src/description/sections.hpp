// The readers of a job file's parts. Each may rely on those above it.
#pragma once

#include "jobs/src/description/yaml_node.hpp"

namespace drrkit::jobs {

/// volumes, views, poses and order
void read_volumes(const YamlNode& root, Description& job);
/// detector, physics, display, materials, contrast, densities and extend_ends
void read_imaging(const YamlNode& root, Description& job);
/// camera and orbit
void read_placements(const YamlNode& root, Description& job);
void read_tools(const YamlNode& root, Description& job);
void read_patient(const YamlNode& node, Description& job);
/// companions and sequence
void read_series(const YamlNode& root, Description& job);
/// targets and output
void read_targets_and_output(const YamlNode& root, Description& job);

/// Adds spectra for the job's beam, at the voltage or the energy that `levels` has, if any.
BeamRange read_beams(const YamlNode& root, const YamlNode& levels, Description& job);
Angles read_angles(const YamlNode& node, const Angles& otherwise);
/// Without an aim or a shift, the point strays by up to `reach`.
Aim read_aim(const YamlNode& node, double reach);
/// Throws unless every volume has labels.
void require_labels(const YamlNode& node, const Description& job);

/// For a node that names a file, which is read at once.
inline fs::path file_at(const YamlNode& node, const Description& job) {
  return job.folder / node.path(job.folder);
}

}  // namespace drrkit::jobs
