#include "apps/drrkit/registration_bodies.hpp"

#include <Eigen/Geometry>
#include <algorithm>

#include "apps/drrkit/input_files.hpp"
#include "apps/drrkit/terminal.hpp"
#include "drrkit/io/landmark_file.hpp"
#include "drrkit/io/mesh_file.hpp"
#include "drrkit/io/pose_file.hpp"
#include "drrkit/renderer/clipping.hpp"
#include "support/require.hpp"

namespace drrkit::app {
namespace {

/// The file of CT, MESH or MESH=MATERIAL.
std::string file_in(const std::string& text) {
  const std::string before = text.substr(0, text.rfind('='));
  return !is_mesh_file(text) && is_mesh_file(before) ? before : text;
}

Pose motion_from_landmarks(const std::string& in_ct_file, const std::string& in_image_file,
                           const Camera& camera) {
  const std::vector<Landmark> in_ct = load_landmarks(in_ct_file);
  std::vector<Point3D> points;
  std::vector<Pixel> pixels;
  for (const auto& [name, pixel] : read_image_landmarks(in_image_file)) {
    const auto found = std::ranges::find(in_ct, name, &Landmark::name);
    if (found == in_ct.end())
      throw FileError(message(in_image_file, " has the landmark '", name, "', which ", in_ct_file, " lacks"));
    points.push_back(found->position);
    pixels.push_back(pixel);
  }
  return camera.world_from_camera() * fit_landmarks(camera, points, pixels).world_from_camera().inverse();
}

}  // namespace

void RegistrationBodies::add_to(CLI::App& command) {
  command
      .add_option("CT_OR_MESH", cts_and_meshes_,
                  "One for each rigid body. A mesh is metal, unless it is given as MESH=MATERIAL")
      ->option_text(" ")
      ->required();
  const std::string group = "Bodies and start";
  const auto add = [&](const char* name, auto& value, const char* text, const char* help) {
    return command.add_option(name, value, help)->option_text(text)->allow_extra_args(false)->group(group);
  };
  CLI::Option* labels = labels_.add_to(command, group);
  labels->needs(
      add("--body", groups_, "STRUCTURE,...", "Only these structures, as one rigid body; once for each body")
          ->needs(labels));
  command
      .add_flag("--deformable", is_deformable_,
                "The bodies are bones, and the soft tissue follows them. It also writes RESULT.field.nii.gz")
      ->group(group)
      ->needs("--body");
  add("--mesh-unit", mesh_unit_, "UNIT",
      "The unit of the meshes' files: um, mm (the default), cm, m or inch");
  CLI::Option* landmarks =
      add("--landmarks", landmarks_, "FILE", "In the CT, to start from")->excludes("--anywhere");
  landmarks->needs(
      add("--pixels", pixels_, "TABLE", "The same in the first X-ray: name,column,row")->needs(landmarks));
  add("--start", start_files_, "POSES.jts", "JointTrack's poses, a line for each frame; once for each body")
      ->excludes(landmarks, "--anywhere");
  add_volume_options(command, volume_);
}

Paths RegistrationBodies::files() const {
  Paths paths = labels_.files();
  paths.insert(paths.end(), {landmarks_, pixels_});
  paths.insert(paths.end(), start_files_.begin(), start_files_.end());
  for (const std::string& text : cts_and_meshes_) paths.emplace_back(file_in(text));
  return paths;
}

void RegistrationBodies::check() const {
  const auto is_mesh = [](const std::string& text) { return is_mesh_file(file_in(text)); };
  if (!groups_.empty() && (is_mesh(cts_and_meshes_[0]) ||
                           !std::all_of(cts_and_meshes_.begin() + 1, cts_and_meshes_.end(), is_mesh)))
    throw CLI::ValidationError("--body splits one CT, which comes first; only meshes may follow it");
  const std::size_t count = cts_and_meshes_.size() + groups_.size() - (groups_.empty() ? 0 : 1);
  if (!start_files_.empty() && start_files_.size() != count)
    throw CLI::ValidationError(
        message("there are ", start_files_.size(), " of --start for ", count, " bodies; give one for each"));
}

void RegistrationBodies::read() {
  for (const std::string& text : cts_and_meshes_) {
    const std::string& file = names_.emplace_back(file_in(text));
    if (!is_mesh_file(file)) {
      solids_.emplace_back(load_volume(file, volume_));
      continue;
    }
    const Material material = Material::parse(file == text ? "steel" : text.substr(file.size() + 1));
    const LoadedMesh loaded = import_mesh(file, {mesh_unit_});
    print_notes(file, loaded.notes);
    solids_.emplace_back(Tool{file, loaded.mesh, material});
  }
  if (groups_.empty()) return;
  structures_ = labels_.read(grid());
  names_.insert(names_.erase(names_.begin()), groups_.begin(), groups_.end());
}

void RegistrationBodies::read_starts(const Camera& camera) {
  if (!landmarks_.empty()) from_landmarks_ = motion_from_landmarks(landmarks_, pixels_, camera);
  for (const std::string& file : start_files_) starts_.push_back(read_poses(file, camera));
}

Registrar RegistrationBodies::prepare(Device device) const {
  if (groups_.empty()) return Registrar(solids_, device);
  std::vector<std::vector<std::string>> groups;
  groups.reserve(groups_.size());
  for (const std::string& text : groups_) groups.push_back(CLI::detail::split(text, ','));
  std::vector<Tool> meshes;
  for (const Solid& solid : std::span(solids_).subspan(1)) meshes.push_back(std::get<Tool>(solid));
  return {{std::get<Volume>(solids_[0]), structures_}, groups, device, is_deformable_, meshes};
}

Grid RegistrationBodies::grid() const {
  if (const auto* volume = std::get_if<Volume>(solids_.data())) return volume->grid();
  Eigen::AlignedBox3d box;
  for (const Point3D& vertex : std::get<Tool>(solids_[0]).mesh.vertices()) box.extend(vertex.eigen());
  return Grid::centred({1, 1, 1}, Vector3D::from(box.sizes()), Point3D::from(box.center()));
}

std::vector<Pose> RegistrationBodies::start(int frame, bool is_first) const {
  if (from_landmarks_ && is_first) return std::vector(names_.size(), *from_landmarks_);
  std::vector<Pose> motions;
  for (std::size_t b = 0; b < starts_.size(); ++b) {
    // One pose is for the first frame that is read, whichever that is.
    const std::size_t line = is_first && starts_[b].size() == 1 ? 0 : frame;
    const std::optional<Pose> motion = line < starts_[b].size() ? starts_[b][line] : std::nullopt;
    require_that(motion || !is_first, start_files_[b], " has no pose for frame ", frame);
    if (!motion) return {};
    motions.push_back(*motion);
  }
  return motions;
}

void RegistrationBodies::check_clipping(std::span<const Camera> cameras, const std::vector<Pose>& motions) {
  for (std::size_t view = 0; view < cameras.size(); ++view) {
    for (std::size_t b = 0; b < solids_.size() && !has_warned_of_clipping_; ++b) {
      const auto* volume = std::get_if<Volume>(&solids_[b]);
      if (volume == nullptr) continue;
      const auto warning =
          clipping_warning(cameras[view], volume->moved(motions.empty() ? Pose() : motions[b]));
      if (warning) print_line("warning: in view ", view, ", ", *warning);
      has_warned_of_clipping_ = warning.has_value();
    }
  }
}

}  // namespace drrkit::app
