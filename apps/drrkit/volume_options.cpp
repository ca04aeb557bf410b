#include "apps/drrkit/volume_options.hpp"

#include <array>
#include <iostream>
#include <string>
#include <vector>

namespace drrkit::app {

void add_volume_options(CLI::App& command, VolumeOptions& options) {
  const std::string group = "Reading the volume";
  command.add_option("--series", options.series, "Which DICOM series to read, by number or UID")
      ->group(group);
  command.add_flag("--allow-gaps", options.allow_gaps, "Interpolate across missing DICOM slices")
      ->group(group);
  command
      .add_flag("--allow-duplicates", options.allow_duplicates, "Keep the earliest of slices at one position")
      ->group(group);
  command
      .add_option_function<std::array<double, 3>>(
          "--spacing",
          [&](const auto& mm) {
            options.spacing = Vector3D{mm[0], mm[1], mm[2]};
          },
          "Voxel size in mm, for a TIFF stack or NPY array; negative reverses an axis")
      ->type_name("I J K")
      ->delimiter(',')
      ->group(group);
  command
      .add_option_function<std::string>(
          "--unit", [&](const std::string& name) { options.unit = parse_unit(name); },
          "What the values are: HU (the default), attenuation per mm, or g/cm^3")
      ->transform(CLI::IsMember({"hu", "attenuation", "density"}, CLI::ignore_case))
      ->group(group);
  command
      .add_option_function<std::array<double, 2>>(
          "--rescale", [&](const auto& line) { options.rescale = line; },
          "Turn each value into SLOPE * value + INTERCEPT")
      ->type_name("SLOPE INTERCEPT")
      ->delimiter(',')
      ->group(group);
  command.add_option("--replace-nan", options.replace_nan, "The value for voxels that are NaN or infinite")
      ->group(group);
}

void print_notes(const std::filesystem::path& path, std::span<const Note> notes, bool all) {
  for (const Note& note : notes) {
    const bool warning = note.level == Note::Level::warning;
    if (!warning && !all) continue;
    std::cerr << "drrkit: " << (warning ? "warning: " : "") << path.string() << ": " << note.text << '\n';
  }
}

Volume load_volume(const std::filesystem::path& path, const VolumeOptions& options) {
  const LoadedVolume loaded = read_volume(path, options);
  print_notes(path, loaded.notes);
  return loaded.volume;
}

}  // namespace drrkit::app
