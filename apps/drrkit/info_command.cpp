#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>

#include "apps/drrkit/commands.hpp"
#include "apps/drrkit/volume_options.hpp"

namespace drrkit::app {
namespace {

using Description = nlohmann::ordered_json;

struct InfoArguments {
  std::string path;
  bool json = false;
  VolumeOptions volume;
};

Description describe_volume(const Volume& volume) {
  const Grid& grid = volume.grid();
  const auto triple = [](const auto& v) { return std::array{v.x, v.y, v.z}; };
  const Eigen::Matrix4d affine = grid.world_from_index();
  std::array<std::array<double, 4>, 4> rows{};
  for (int i = 0; i < 16; ++i) rows[i / 4][i % 4] = affine(i / 4, i % 4);
  Description description;
  description["kind"] = "volume";
  description["size"] = grid.size();
  description["spacing"] = triple(grid.spacing());
  description["centre"] = triple(grid.centre());
  description["world_from_index"] = rows;
  description["unit"] = to_string(volume.unit());
  description["min"] = volume.min();
  description["max"] = volume.max();
  return description;
}

void run_info(InfoArguments arguments) {
  arguments.volume.inspect = true;
  const LoadedVolume loaded = read_volume(arguments.path, arguments.volume);
  print_notes(arguments.path, loaded.notes);
  std::cout << describe_volume(loaded.volume).dump(arguments.json ? -1 : 2) << '\n';
}

}  // namespace

void add_file_commands(CLI::App& program) {
  const auto arguments = std::make_shared<InfoArguments>();
  CLI::App& command = *program.add_subcommand("info", "Describe a volume");
  command.add_option("FILE_OR_FOLDER", arguments->path, "What to describe")->required();
  command.add_flag("--json", arguments->json, "Print one JSON object");
  add_volume_options(command, arguments->volume);
  command.callback([arguments] { run_info(*arguments); });
}

}  // namespace drrkit::app
