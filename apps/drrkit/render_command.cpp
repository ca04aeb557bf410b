#include <iomanip>
#include <iostream>
#include <memory>

#include "apps/drrkit/commands.hpp"
#include "apps/drrkit/device_option.hpp"
#include "apps/drrkit/display_options.hpp"
#include "apps/drrkit/input_files.hpp"
#include "apps/drrkit/output_check.hpp"
#include "apps/drrkit/scene_options.hpp"
#include "apps/drrkit/setting_flags.hpp"
#include "apps/drrkit/terminal.hpp"
#include "apps/drrkit/view_options.hpp"
#include "apps/drrkit/volume_options.hpp"
#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/image_file.hpp"
#include "drrkit/renderer/clipping.hpp"
#include "drrkit/renderer/simulator.hpp"
#include "io/common/volume_settings.hpp"
#include "jobs/common/acquisition.hpp"
#include "jobs/common/preset.hpp"
#include "renderer/physics/settings.hpp"
#include "support/bytes.hpp"

namespace drrkit::app {
namespace {

struct RenderCall {
  std::string ct, out, camera_out, preset, memory;
  std::string quality = "standard";
  DeviceOption device;
  ViewOptions view;
  VolumeOptions volume;
  Beam beam;
  Physics physics;
  DisplayOptions display;
  std::uint64_t seed = 0;
  SceneOptions scene;
};

void check_outputs(const RenderCall& call) {
  check_xray_path(call.out);
  Paths inputs = call.scene.input_files(), outputs = call.scene.output_files(call.out);
  inputs.insert(inputs.end(), {call.ct, call.view.file(), call.beam.spectrum.value_or("")});
  outputs.insert(outputs.end(), {call.out, call.camera_out});
  protect_inputs(inputs, outputs);
}

/// Checks that the flags fit together, and fills in what they leave open.
void complete_settings(const CLI::App& command, const std::optional<Preset>& preset, RenderCall& call) {
  const auto is_given = [&](std::string_view name) { return command.count(flag_of(name)) > 0; };
  const PresetDefaults defaults = preset ? PresetDefaults(*preset, is_given) : PresetDefaults();
  check_flags(command, std::tuple_cat(kBeamSettings, kPhysicsSettings, kDetectorSettings), defaults.implied);
  fill_defaults(command, kBeamSettings, defaults.beam, call.beam);
  fill_defaults(command, kPhysicsSettings, defaults.physics, call.physics);
  fill_defaults(command, kDetectorSettings, defaults.physics.detector, call.physics.detector);
  fill_defaults(command, kVolumeSettings, defaults.volume, call.volume);
  if (!is_given("extend_ends")) call.scene.extend_ends = defaults.extend_ends;
  call.physics.display = call.display.chosen(defaults.physics.display);
  call.scene.has_scatter_parts = call.physics.scatter_model == ScatterModel::monte_carlo;
  if (call.scene.saves_scatter && !call.physics.scatter)
    throw CLI::ValidationError("--save-scatter needs --scatter");
  as_usage_error([&] { check_photons(call.physics); });
}

void write_picture(const RenderCall& call, const Camera& camera, const Volume& ct, Radiographs result) {
  Acquisition acquisition = acquisition_of(call.physics);
  acquisition.camera = camera;
  acquisition.centre = ct.grid().centre();
  if (call.beam.kvp) acquisition.kvp = call.beam.kvp;
  if (!result.photons.empty()) acquisition.photons = result.photons[0];
  write_xray(call.out, {result.width, result.height, std::move(result.images)}, acquisition);
  if (!result.photons.empty())
    std::cout << "exposure control chose --photons " << std::setprecision(9) << result.photons[0] << '\n';
}

void render(const CLI::App& command, RenderCall& call) {
  const std::optional<Preset> preset =
      call.preset.empty() ? std::nullopt : std::optional(Preset::named(call.preset));
  complete_settings(command, preset, call);
  check_outputs(call);
  Physics& physics = call.physics;
  physics.spectra = {make_spectrum(call.beam)};
  check_physics(physics);
  call.scene.read_files();
  call.view.read_file();
  call.device.require();
  const Volume ct = load_volume(call.ct, call.volume);
  const Camera camera = call.view.camera(ct.grid(), preset);
  if (!camera.sees(ct.grid())) {
    const Point3D centre = ct.grid().centre();
    print_line("warning: the camera misses the volume, so the image is blank; the volume's centre is at (",
               centre.x, ", ", centre.y, ", ", centre.z, ") mm, LPS");
  }
  if (const auto warning = clipping_warning(camera, ct)) print_line("warning: ", *warning);
  const Simulator simulator(call.scene.scene(ct), physics, call.device.choose(), parse_quality(call.quality),
                            nullptr,
                            call.memory.empty() ? std::nullopt : std::optional(parse_bytes(call.memory)));
  for (const std::string& warning : simulator.warnings()) print_line("warning: ", warning);
  const Shot shot{.camera = camera, .displacement = call.scene.field()};
  Radiographs result = simulator.render({&shot, 1}, call.seed, call.scene.wanted());
  if (!call.camera_out.empty()) write_camera(call.camera_out, camera);
  call.scene.write_targets(call.out, simulator, result);
  write_picture(call, camera, ct, std::move(result));
}

}  // namespace

void add_render_command(CLI::App& program) {
  const auto call = std::make_shared<RenderCall>();
  CLI::App* command = program.add_subcommand("render", "Render one X-ray of a CT");
  command->footer(
      "Examples:\n"
      "  drrkit render chest.nii.gz --preset chest --out film.png\n"
      "  drrkit render chest.nii.gz --view ap --out chest.png\n"
      "  drrkit render chest.nii.gz --kvp 110 --filter Al:3 --photons 20000 --scatter --out noisy.png\n"
      "  drrkit render dicom/ --primary 30 --secondary -15 --size 768x512 --pixel 0.5 --out lao.tiff");
  command->add_option("CT", call->ct, "NIfTI, NRRD, MetaImage or a DICOM folder")
      ->option_text(" ")
      ->required();
  command
      ->add_option("--out", call->out,
                   ".tiff or .npy for the values as float32, .png for looking at, .dcm for DICOM")
      ->option_text("IMAGE")
      ->required();
  command
      ->add_option("--preset", call->preset,
                   "A geometry, a beam, a detector and a display for a typical picture. Any other flag "
                   "overrides its part")
      ->option_text("chest|c-arm")
      ->transform(CLI::IsMember({"chest", "c-arm"}, CLI::ignore_case));
  command->add_option("--save-camera", call->camera_out, "Also write the camera that was used")
      ->option_text("CAMERA.json");
  command
      ->add_option("--quality", call->quality,
                   "Within 1e-3 (standard, the default) or 5e-3 (fast) of the true integral")
      ->option_text("exact|standard|fast")
      ->check(CLI::IsMember({"exact", "standard", "fast"}));
  command
      ->add_option("--memory", call->memory,
                   "The most that the prepared CT may take, such as 250MB; one image gains nothing from more "
                   "than the default")
      ->option_text("BYTES");
  call->device.add_to(*command);
  call->view.add_to(*command);
  add_flags(*command, "Beam", kBeamSettings, call->beam);
  add_flags(*command, "Physics", kPhysicsSettings, call->physics);
  command->add_option("--seed", call->seed, "For the noise; the default is 0")
      ->option_text("S")
      ->group("Physics")
      ->check(CLI::NonNegativeNumber);
  add_flags(*command, "Detector", kDetectorSettings, call->physics.detector);
  call->display.add_to(*command);
  call->scene.add_to(*command);
  add_volume_options(*command, call->volume);
  command->callback([command, call] { render(*command, *call); });
}

}  // namespace drrkit::app
