#include <algorithm>
#include <filesystem>
#include <fstream>
#include <functional>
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

struct PhantomCall {
  std::string folder;
  double spacing = 1.5;
  bool force = false;
};

struct PhantomFile {
  std::filesystem::path path;
  /// Whether the file at a path says the same. Its bytes may differ, with another zlib for one.
  std::function<bool(const std::filesystem::path&)> is_at;
  std::function<void(const std::filesystem::path&)> write;

  bool is_written() const {
    try {
      return is_at(path);
    } catch (const FileError&) {
      return false;
    }
  }
};

PhantomFile volume_file(const std::filesystem::path& path, const Volume& volume) {
  const auto is_at = [volume](const std::filesystem::path& at) {
    VolumeOptions options;
    options.inspect = true;
    const Volume found = read_volume(at, options).volume;
    // NIfTI holds the affine as float32.
    return found.grid().size() == volume.grid().size() &&
           std::ranges::equal(found.voxels(), volume.voxels()) &&
           found.grid().world_from_index().isApprox(volume.grid().world_from_index(), 1e-6);
  };
  return {path, is_at, [volume](const std::filesystem::path& at) { write_volume(at, volume); }};
}

PhantomFile landmark_file(const std::filesystem::path& path, const std::vector<Landmark>& landmarks) {
  return {path, [landmarks](const std::filesystem::path& at) { return read_landmarks(at) == landmarks; },
          [landmarks](const std::filesystem::path& at) { write_landmarks(at, landmarks); }};
}

PhantomFile name_file(const std::filesystem::path& path, const std::vector<std::string>& names) {
  std::string text = "label,name\n";
  for (std::size_t label = 1; label < names.size(); ++label) text += message(label, ",", names[label], "\n");
  const auto is_at = [text](const std::filesystem::path& at) {
    std::string found(text.size(), '\0');
    std::error_code error;
    return file_size(at, error) == text.size() && std::ifstream(at).read(found.data(), std::ssize(found)) &&
           found == text;
  };
  return {path, is_at, [text](const std::filesystem::path& at) { write_atomically(at, text); }};
}

void write_phantom(const PhantomCall& call) {
  const Phantom phantom = make_phantom(call.spacing);
  const std::filesystem::path folder = call.folder;
  std::vector<PhantomFile> files{volume_file(folder / "ct.nii.gz", phantom.ct),
                                 volume_file(folder / "labels.nii.gz", phantom.labels),
                                 landmark_file(folder / "landmarks.csv", phantom.landmarks),
                                 name_file(folder / "labels.csv", phantom.label_names)};
  std::error_code error;
  if (!call.force) std::erase_if(files, std::mem_fn(&PhantomFile::is_written));
  for (const PhantomFile& file : files) {
    if (!call.force && exists(file.path, error)) {
      throw FileError(
          message(file.path.string(),
                  " exists, and is not this phantom's; give another --out, or --force to replace it"));
    }
  }
  create_directories(folder, error);
  if (error) throw_unwritable(folder, error.message());
  for (const PhantomFile& file : files) file.write(file.path);
}

}  // namespace

void add_phantom_command(CLI::App& program) {
  const auto call = std::make_shared<PhantomCall>();
  CLI::App* command =
      program.add_subcommand("phantom", "Write a generated chest CT, with labels and landmarks");
  command->add_option("--out", call->folder, "Gets ct.nii.gz, labels.nii.gz, labels.csv and landmarks.csv")
      ->option_text("FOLDER")
      ->required();
  command->add_option("--spacing", call->spacing, "The voxel size, from 0.5 to 10; the default is 1.5")
      ->option_text("MM");
  command->add_flag("--force", call->force, "Replace files of those names that hold anything else");
  command->callback([call] { write_phantom(*call); });
}

}  // namespace drrkit::app
