#pragma once

#include <array>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/camera.hpp"
#include "drrkit/geometry/displacement_field.hpp"
#include "drrkit/geometry/image.hpp"
#include "drrkit/geometry/volume.hpp"
#include "drrkit/renderer/device.hpp"
#include "drrkit/renderer/scene.hpp"

namespace drrkit {

/// An X-ray, and the camera that it is thought to be from.
struct Xray {
  /// The line integral, or anything that rises with it: bone is high.
  Image image;
  Camera camera;
  /// Pixels where it is 0 are left out. Without one, a collimator or a round field is found and left out.
  std::optional<Image> mask = std::nullopt;
};

/// 0 where an image of line integrals shows a collimator or lies outside a round field, and else 1.
DRRKIT_API Image find_field(const Image& image);

enum class Similarity {
  ncc,           ///< the correlation of the whole images
  local_ncc,     ///< that of small patches
  gradient_ncc,  ///< that of the gradients in small patches
};

/// The enumerator's name, and back. parse_similarity throws InvalidArgument for another name.
DRRKIT_API std::string_view to_string(Similarity similarity);
DRRKIT_API Similarity parse_similarity(std::string_view name);

struct RegistrationOptions {
  Similarity similarity = Similarity::gradient_ncc;
  /// Further starts are spread this far about and along each axis, and the fit stays within their reach.
  /// 180 degrees covers every orientation. With 0 there is neither a search nor a bound.
  double search_degrees = 20;
  double search_mm = 40;
  /// How many starts, the given one among them. By default the number grows with the range.
  std::optional<int> starts = std::nullopt;
  /// Also fit each camera's focal length and principal point.
  bool intrinsics = false;
  /// The most pixels across the anatomy at the finest level.
  int resolution = 384;

  /// Search every pose, with no start. The cameras give only intrinsics, and their poses relative to each
  /// other.
  bool anywhere = false;
  /// With `anywhere`: the lowest and highest angles of the first camera, in degrees, as CArm counts them in a
  /// body's own frame. A roll of 0 is head up.
  std::optional<std::array<double, 2>> primary_limits = std::nullopt;
  std::optional<std::array<double, 2>> secondary_limits = std::nullopt;
  std::optional<std::array<double, 2>> roll_limits = std::nullopt;
  /// With `anywhere`: the mm from the first source to a body's centre, along the beam. By default, from half
  /// of sdd to the detector.
  std::optional<std::array<double, 2>> distance_limits = std::nullopt;

  /// Degrees of freedom that stay as in the start. "x", "y" and "depth" move a body's centre along the first
  /// camera's axes, and "rx", "ry" and "rz" turn it about them.
  std::vector<std::string> hold{};
  /// How well the start is known in some of those: one standard deviation, in mm or degrees.
  std::map<std::string, double> prior{};
  /// One standard deviation of each view's magnification, as a fraction: 0.01 if sdd or the pixel size may be
  /// 1% off. It enters the uncertainty.
  double calibration_tolerance = 0;
};

/// One standard deviation, from how much the image's patches disagree. The axes are the first camera's.
struct Uncertainty {
  Vector3D translation;  ///< of the body's centre, in mm; z is depth
  Vector3D rotation;     ///< about that centre, in degrees
  double mm = 0;         ///< of a typical point of the body
};

/// Another pose of a body that fits about as well.
struct Rival {
  Pose motion;
  double score = 0;
  double mm = 0, degrees = 0;  ///< from the fit: how far the centre has moved, and the body has turned
};

/// What a sequence has shown of a body so far.
struct Trajectory {
  Pose last;            ///< its motion in the last frame that showed it
  Pose step;            ///< what a frame adds to that
  int frames_lost = 0;  ///< since then
};

struct BodyFit {
  /// Takes the body from where its volume lies to where the given cameras see it.
  Pose motion;
  /// The correlation of X-ray and DRR where this body shows, from -1 to 1.
  double score = 0;
  Uncertainty uncertainty;
  /// Matched, and certain enough to trust in every direction.
  bool converged = false;
  /// This is the right optimum, and no distinct pose fits about as well.
  bool matched = false;
  std::vector<Rival> rivals{};
  /// The degrees of freedom, named as for `hold`, that the images fix poorly.
  std::vector<std::string> free_directions{};
  /// The mm by which parts of the X-ray lie beside the DRR's, as breathing or distortion leaves them.
  double misfit = 0;
  std::optional<Trajectory> trajectory = std::nullopt;
};

struct Registration {
  /// For each X-ray, the camera that sees the first body, unmoved, as the X-ray does.
  std::vector<Camera> cameras;
  std::vector<BodyFit> bodies;
  /// Whether every body's fit can be trusted. If not, `reason` says why.
  bool converged = false;
  std::string reason;
  double score = 0;    ///< the lowest of the bodies'
  int iterations = 0;  ///< each renders all of the starts that are left
  double seconds = 0;
  /// With groups of structures: the motion of the rest of the CT, if the fit used it.
  std::optional<Pose> rest = std::nullopt;
  bool matched = false;  ///< whether every body is
  /// The mm of metal that the detector was found to see into. It is infinite where metal does not saturate.
  double metal_depth = std::numeric_limits<double>::infinity();
};

/// `camera`, moved so that it sees the `points` of a volume at the `pixels`. Its own pose does not matter.
/// Throws InvalidArgument for fewer than four pairs, or points on one line.
DRRKIT_API Camera fit_landmarks(const Camera& camera, std::span<const Point3D> points,
                                std::span<const Pixel> pixels);

/// A volume, or a mesh of one material. Either lies in a world of its own coordinates.
using Solid = std::variant<Volume, Tool>;

class PreparedBodies;

/// Rigid bodies, prepared on one device for finding their poses in X-rays. Threads may share it, and copies
/// share its memory. The same call gives the same result.
class DRRKIT_API Registrar {
 public:
  /// Throws InvalidArgument for a volume that is all air.
  explicit Registrar(const Volume& volume, Device device = Device::cpu());
  explicit Registrar(std::span<const Volume> bodies, Device device = Device::cpu());
  explicit Registrar(std::span<const Solid> bodies, Device device = Device::cpu());
  /// Each group of a CT's structures is a body. The rest of the CT explains the rest of the X-ray, with a
  /// motion of its own that holds no body back. If it is `deformable`, the groups are bones, and the rest
  /// also follows them through the field of a DeformationModel. Any meshes are further bodies.
  Registrar(const Body& ct, const std::vector<std::vector<std::string>>& groups,
            Device device = Device::cpu(), bool deformable = false, std::span<const Tool> meshes = {});

  /// Fits the bodies to X-rays whose cameras are calibrated to each other. `start` has a motion for each
  /// body, or none. Throws InvalidArgument for a blank X-ray, one of another size than its camera, and a
  /// start from which a camera misses the bodies; a fit that fails is a result.
  Registration solve(std::span<const Xray> xrays, const RegistrationOptions& options = {},
                     std::span<const Pose> start = {}) const;

  /// The next frame of a sequence, with the same cameras. It starts where the motion so far leads, and
  /// searches only if that fails: about the last pose that was found, and further for each frame lost since.
  /// A blank X-ray is a lost frame.
  Registration track(std::span<const Xray> xrays, const Registration& previous,
                     const RegistrationOptions& options = {}) const;

  /// The DRR of the bodies after `motions`, or where they lie.
  Image render(const Camera& camera, std::span<const Pose> motions = {}) const;

  /// The DRR that a result has fitted to one of its X-rays, with metal as the detector shows it.
  Image render(const Registration& result, int view) const;

  /// Of a deformable fit: the field with which the CT, seen by the given cameras, repeats the X-rays.
  DisplacementField field(const Registration& result) const;

  int body_count() const;
  Device device() const;

 private:
  std::shared_ptr<const PreparedBodies> bodies_;
};

}  // namespace drrkit
