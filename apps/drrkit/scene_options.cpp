#include "apps/drrkit/scene_options.hpp"

#include <nlohmann/json.hpp>

#include "apps/drrkit/input_files.hpp"
#include "drrkit/io/image_file.hpp"
#include "drrkit/io/mesh_file.hpp"
#include "support/atomic_file.hpp"
#include "support/message.hpp"

namespace drrkit::app {
namespace {

std::pair<std::string, Material> with_material(const char* flag, const std::string& text) {
  const std::size_t sign = text.rfind('=');
  if (sign == std::string::npos)
    throw CLI::ValidationError(message(flag, " '", text, "' needs '=MATERIAL' at its end"));
  return {text.substr(0, sign), Material::parse(text.substr(sign + 1))};
}

std::pair<std::string, double> with_factor(const std::string& text) {
  const std::size_t sign = text.rfind('=');
  double factor = 0;
  if (sign == std::string::npos || !CLI::detail::lexical_cast(text.substr(sign + 1), factor))
    throw CLI::ValidationError(message("--density '", text, "' needs '=FACTOR' at its end, such as =1.2"));
  return {text.substr(0, sign), factor};
}

}  // namespace

void SceneOptions::add_to(CLI::App& command) {
  const std::string group = "Scene";
  const auto add_each = [&](const char* name, auto& values, const char* text, const char* help) {
    return command.add_option(name, values, help)->option_text(text)->allow_extra_args(false)->group(group);
  };
  CLI::Option* labels = labels_.add_to(command, group);
  add_each("--material", material_texts_, "STRUCTURE=MATERIAL",
           "Such as 'aorta=blood+iodine@0.02' or 'rib_*=titanium'")
      ->needs(labels);
  add_each("--density", density_texts_, "STRUCTURE=F",
           "A factor on its attenuation, such as 'lung*=1.5'. Targets then have no share")
      ->needs(labels);
  CLI::Option* deform = command
                            .add_option("--deform", field_file_,
                                        "A displacement field of ITK, ANTs or 3D Slicer. Tools stay rigid")
                            ->option_text("FIELD")
                            ->group(group);
  add_each("--keep-mass", keep_mass_, "STRUCTURE",
           "Such as 'lung*': it thins as the field expands it. Targets then have no share")
      ->needs(labels)
      ->needs(deform);
  command.add_option("--extend-ends", extend_ends, "Continue the body this far past each end of the CT")
      ->option_text("MM")
      ->group(group);
  command.add_flag("--cut", marks_cut_, "The mask of the rays that the CT's ends cut goes to IMAGE.cut.tiff")
      ->group(group);
  command
      .add_flag("--save-scatter", saves_scatter,
                "The scatter alone goes to IMAGE.scatter.tiff; with Monte Carlo, its parts go to "
                "IMAGE.compton.tiff, "
                "IMAGE.rayleigh.tiff and IMAGE.multiple.tiff")
      ->group("Physics");
  CLI::Option* tool = add_each("--tool", tool_texts_, "MESH=MATERIAL",
                               "A closed mesh, such as STL or PLY, placed in the CT's world");
  command
      .add_option("--mesh-unit", mesh_unit_,
                  "The unit of the tools' files: um, mm (the default), cm, m or inch")
      ->option_text("UNIT")
      ->group(group)
      ->needs(tool);
  command.add_flag("--displace", displaces_, "Tools take the tissue's place, and do not add to it")
      ->group(group)
      ->needs(tool);
  add_each("--target", targets_, "NAME",
           "A structure, or a tool's file name without its ending. The Nth goes to IMAGE.N.mask.tiff, "
           "IMAGE.N.length.tiff and IMAGE.N.share.tiff, from 0");
  command.add_option("--landmarks", landmark_file_, "Their pixel positions go to IMAGE.landmarks.json")
      ->option_text("FILE")
      ->group(group);
}

void SceneOptions::read_files() {
  for (const std::string& text : material_texts_) materials_.push_back(with_material("--material", text));
  for (const std::string& text : density_texts_) densities_.push_back(with_factor(text));
  for (const std::string& text : tool_texts_) {
    const auto [file, material] = with_material("--tool", text);
    const auto [mesh, notes] = import_mesh(file, {mesh_unit_});
    print_notes(file, notes);
    tools_.push_back({std::filesystem::path(file).stem(), mesh, material, displaces_});
  }
  if (!landmark_file_.empty()) landmarks_ = load_landmarks(landmark_file_);
  if (!field_file_.empty()) field_ = load_field(field_file_);
}

Paths SceneOptions::input_files() const {
  Paths files = labels_.files();
  files.insert(files.end(), {landmark_file_, field_file_});
  for (const std::string& text : tool_texts_) files.emplace_back(with_material("--tool", text).first);
  return files;
}

Paths SceneOptions::output_files(const std::filesystem::path& image) const {
  Paths files;
  const auto add = [&](const std::string& ending) { files.emplace_back(image).replace_extension(ending); };
  for (std::size_t target = 0; target < targets_.size(); ++target) {
    for (const char* kind : {"mask", "length"}) add(message(target, '.', kind, ".tiff"));
    if (wanted().shares) add(message(target, ".share.tiff"));
  }
  if (marks_cut_) add("cut.tiff");
  if (saves_scatter) add("scatter.tiff");
  for (const char* part : {"compton.tiff", "rayleigh.tiff", "multiple.tiff"}) {
    if (saves_scatter && has_scatter_parts) add(part);
  }
  if (!landmark_file_.empty()) add("landmarks.json");
  return files;
}

Scene SceneOptions::scene(const Volume& ct) const {
  return {{{ct, labels_.read(ct.grid()), materials_, landmarks_, densities_, extend_ends, keep_mass_}},
          tools_,
          targets_};
}

Wanted SceneOptions::wanted() const {
  const bool has_targets = !targets_.empty();
  return {.lengths = has_targets,
          .masks = has_targets,
          .shares = has_targets && density_texts_.empty() && keep_mass_.empty(),
          .landmarks = !landmark_file_.empty(),
          .cut = marks_cut_,
          .scatter = saves_scatter};
}

void SceneOptions::write_targets(const std::filesystem::path& image, const Simulator& simulator,
                                 const Radiographs& result) const {
  const Paths files = output_files(image);
  auto file = files.begin();
  const std::ptrdiff_t pixels = std::ssize(result.images);
  const auto write = [&](const auto& planes, std::ptrdiff_t plane) {
    if (planes.empty()) return;
    write_image(*file++, {result.width,
                          result.height,
                          {planes.begin() + plane * pixels, planes.begin() + (plane + 1) * pixels}});
  };
  for (std::ptrdiff_t target = 0; target < std::ssize(targets_); ++target) {
    write(result.masks, target);
    write(result.lengths, target);
    write(result.shares, target);
  }
  write(result.cut, 0);
  write(result.scatter, 0);
  for (const int part : {0, 1, 2}) write(result.scatter_parts, part);
  if (landmark_file_.empty()) return;
  nlohmann::ordered_json marks = nlohmann::ordered_json::array();
  for (std::size_t n = 0; n < result.in_view.size(); ++n) {
    marks.push_back({{"name", simulator.landmark_names()[n]},
                     {"column", result.landmarks[2 * n]},
                     {"row", result.landmarks[2 * n + 1]},
                     {"in_view", result.in_view[n] != 0}});
  }
  write_atomically(*file, nlohmann::ordered_json{{"version", 1}, {"landmarks", marks}}.dump(1) + '\n');
}

}  // namespace drrkit::app
