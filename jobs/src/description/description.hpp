// What a job file says, checked and with its defaults filled in.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "drrkit/geometry/carm.hpp"
#include "drrkit/io/volume_file.hpp"
#include "drrkit/jobs/job.hpp"
#include "io/common/refusal.hpp"
#include "jobs/common/preset.hpp"
#include "jobs/src/description/hash.hpp"
#include "jobs/src/description/order.hpp"
#include "jobs/src/description/pose_table.hpp"
#include "jobs/src/description/range.hpp"

namespace drrkit::jobs {

namespace fs = std::filesystem;

/// Of job files, and of what a run writes into its folder.
constexpr int kFormatVersion = 1;

/// A message that holds users' names or paths, made safe for a terminal and for Python.
template <typename... Parts>
std::string one_line(const Parts&... parts) {
  return io::printable(message(parts...), 8000);
}

/// Adds the warnings among a file's notes, each under the file's name.
inline void keep_warnings(const fs::path& path, const std::vector<Note>& notes, std::vector<Note>& warnings) {
  for (const Note& note : notes) {
    if (note.level == Note::Level::warning)
      warnings.push_back({note.level, one_line(path.string(), ": ", note.text)});
  }
}

/// A point near a landmark or a structure's centroid, or in a box, or else near a default.
struct Aim {
  std::vector<std::string> names;
  std::optional<Box> box;
  Box shift{};
};

struct Angles {
  Range primary, secondary, roll;
};

struct VolumeEntry {
  std::string name;  ///< as the job spells it, with \xNN for a byte that is not UTF-8
  fs::path ct, labels, label_names, landmarks;
  VolumeOptions options;
  std::shared_ptr<const PoseTable> poses;
  /// Objects of the caller's, in place of the files.
  std::optional<Volume> own_ct{};
  std::optional<Labels> own_labels{};
};

struct PanelRanges {
  int width = 256;
  int height = 256;
  Range pixel{1.2, 1.2};  ///< its width
  std::optional<Range> pixel_height;
  std::optional<Range> cx, cy;
  Range sdd{1020, 1020};
};

struct CameraRanges {
  std::vector<View> views{View::ap};  ///< where the angles are zero
  Range view;                         ///< among those
  Angles angles;
  std::optional<Range> sod;
  Aim aim;
  double coverage = 0.25;
  double cut = 1;  ///< the greatest share of the rays that the CT's ends may cut
  /// These step evenly over a volume's views.
  std::optional<Range> orbit_primary, orbit_secondary;

  bool orbits() const { return orbit_primary || orbit_secondary; }
};

/// A setting that each view draws for itself, with a range for each of its numbers.
struct DrawnSetting {
  std::string section, name;
  std::vector<Range> ranges;
};

/// One of Physics::spectra, as the job's keys describe it. What is absent is the same for all.
struct BeamValues {
  std::optional<double> kvp{}, energy{}, anode_angle{};
  std::optional<std::vector<std::string>> filters{};
  double water_per_bone = 0;  ///< the bone contrast at which bone attenuates as soft tissue does
};

/// Some of Physics::spectra: for each of the levels of a voltage or an energy, several variants.
struct BeamRange {
  Range range;
  std::vector<double> levels;
  int first = 0, variants = 1;
};

/// A material in a structure, whose amount is drawn.
struct AdditionRange {
  std::string pattern, name;
  Material material;
  Range amount;
  int choice = -1;  ///< if not negative, it is there when `amount`, which the choices share, is this
};

/// One of the job's tools, or one copy of it.
struct ToolRanges {
  enum class Kind { rigid, curved, nodule };

  std::string name;
  std::string target;                    ///< the name that all copies share
  std::uint64_t stream{};                ///< of the draws that place it
  std::vector<Tool> forms;               ///< one for each material, and for displacing or not
  std::vector<std::string> materials{};  ///< of each form
  Range material{}, displaces{};
  Kind kind = Kind::rigid;
  Range length{}, diameter{}, bend{};  ///< all 0 for a mesh file
  bool fixed = false;
  double probability = 1;
  Range count{1, 1};
  int copy = 0;
  Angles angles{};
  Aim aim{};
  std::vector<std::string> inside{}, along{};
  Range extent{};  ///< of the mesh, along its z axis
};

struct BoneRanges {
  std::vector<std::string> structures;
  std::string joint_name;
  std::optional<Point3D> joint;
  Box rotation, translation;
};

struct PatientRanges {
  Range warp, warp_scale, breathing;
  Box stretch;
  std::vector<std::string> lungs;
  bool keeps_mass = false;
  std::vector<BoneRanges> bones;
  std::optional<double> spacing;
};

/// Another image of each scene.
struct Companion {
  std::string name;
  Range primary{}, secondary{};  ///< from the main image's
  std::optional<BeamRange> beam{};
  std::optional<Range> photons{};
  std::vector<DrawnSetting> settings{};
  bool has_bone = true, has_noise = true, has_tools = true;
};

/// What changes from one frame of a scene to the next.
struct SequenceRanges {
  int frames = 1;
  Range primary, secondary, advance;
  Box shift{};
  std::optional<Range> breath;  ///< the frames of one cycle
};

struct Target {
  std::string name;
  std::vector<std::string> patterns;  ///< of structures; none for a tool
  bool may_be_absent = false;         ///< a pattern stood for it
  std::optional<double> least_mm{};   ///< these three are as in MaskRule
  std::vector<std::string> cover{};
  double most_cover_mm = 0;
};

struct LandmarkSource {
  std::string name;
  int tool = -1;         ///< whose tip it is
  bool optional = true;  ///< some CT's file has it, so that another may lack it
};

enum class Encoding { tiff, png, npy };

enum class Layout { files, webdataset, coco, nnunet };

struct Output {
  Layout layout = Layout::files;
  bool has_boxes = false, has_label_image = false;
  Encoding encoding = Encoding::tiff;
  Range png_range;
  std::int64_t samples_per_tar = 0;  ///< 0 for plain files

  bool is_tar() const { return layout == Layout::webdataset; }
  /// Of an image's name.
  const char* ending() const {
    return encoding == Encoding::tiff ? "tiff" : encoding == Encoding::png ? "png" : "npy";
  }
};

struct Description {
  std::string text;
  fs::path folder;
  std::string canonical;  ///< the values as normalised JSON, with `contents`; the fingerprint is its hash
  Checksum contents;      ///< of the CTs' and landmarks' names, the pose tables, the spectrum and the meshes

  std::optional<Preset> preset;
  PresetDefaults defaults;

  std::vector<VolumeEntry> volumes;
  std::vector<std::int64_t> views;       ///< of each volume
  std::vector<std::int64_t> grown_from;  ///< what `views` was in the data set's earlier runs
  int mix = 4, run = 16;
  Order order;
  std::uint64_t seed = 0, noise_seed = 0;
  JobObjects objects;
  Quality quality = Quality::standard;
  std::optional<std::size_t> memory;  ///< the budget of each CT
  PanelRanges panel;
  CameraRanges camera;

  Physics physics;
  BeamRange beam;
  std::vector<BeamValues> beams;  ///< for each of the spectra
  /// The physics, the detector, the display and the preset, as `canonical` has them.
  std::string shared_physics;
  std::optional<Range> photons;
  std::vector<std::pair<std::string, Material>> materials;
  std::vector<std::pair<std::string, double>> densities;
  std::vector<AdditionRange> additions;
  double extend_ends = 0;
  std::vector<DrawnSetting> drawn_settings;
  std::optional<Range> has_scatter;  ///< 1 or 0

  std::optional<PatientRanges> patient;
  std::vector<Companion> companions;
  SequenceRanges sequence;

  std::vector<ToolRanges> tools;
  std::vector<Target> targets;
  Wanted wanted;
  bool masks_in_field = false;
  std::vector<LandmarkSource> landmarks;  ///< the tools' come last
  Output output;
  std::vector<Note> warnings;  ///< about the meshes

  int images_per_scene() const { return sequence.frames * static_cast<int>(1 + companions.size()); }
  /// Its views are given, and so are not drawn again.
  bool is_prescribed() const { return volumes[0].poses || camera.orbits() || objects.poses; }
  /// Sets `order`, from the members above it.
  void make_order();

  static const std::shared_ptr<const Description>& of(const Job& job) { return job.description_; }
  /// A copy of the job with `earlier_views` as its `grown_from`.
  static Job grown(const Job& job, const std::vector<std::int64_t>& earlier_views);
};

/// The farthest that any distance may be, in mm.
constexpr double kMaxDistance = 1e6;
/// The largest angle that may be drawn, in degrees.
constexpr double kMaxAngle = 720;

}  // namespace drrkit::jobs
