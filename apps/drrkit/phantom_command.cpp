#include <filesystem>
#include <memory>

#include "apps/drrkit/commands.hpp"
#include "drrkit/error.hpp"
#include "drrkit/geometry/phantom.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "support/atomic_file.hpp"
#include "support/message.hpp"

namespace drrkit::app {
namespace {

void write_phantom(const std::filesystem::path& folder, double spacing) {
  const Phantom phantom = make_phantom(spacing);
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) throw FileError(message("cannot make the folder ", folder.string(), ": ", error.message()));
  write_volume(folder / "ct.nii.gz", phantom.ct);
  write_volume(folder / "labels.nii.gz", phantom.labels);
  write_landmarks(folder / "landmarks.csv", phantom.landmarks);
  std::string names = "label,name\n";
  for (std::size_t label = 1; label < phantom.label_names.size(); ++label) {
    names += message(label, ",", phantom.label_names[label], "\n");
  }
  write_atomically(folder / "labels.csv", names);
}

}  // namespace

void add_phantom_command(CLI::App& program) {
  const auto folder = std::make_shared<std::string>();
  const auto spacing = std::make_shared<double>(1.5);
  CLI::App* command =
      program.add_subcommand("phantom", "Write a generated chest CT, with labels and landmarks");
  command->add_option("--out", *folder, "Gets ct.nii.gz, labels.nii.gz, labels.csv and landmarks.csv")
      ->option_text("FOLDER")
      ->required();
  command->add_option("--spacing", *spacing, "The voxel size, from 0.5 to 10; the default is 1.5")
      ->option_text("MM");
  command->callback([=] { write_phantom(*folder, *spacing); });
}

}  // namespace drrkit::app
