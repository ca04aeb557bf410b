#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/renderer/physics.hpp"
#include "drrkit/renderer/projector.hpp"
#include "drrkit/renderer/scene.hpp"

namespace drrkit {

/// One X-ray to take.
struct Shot {
  Camera camera;
  /// For each object, the motion of the world that takes it from where the scene has it. Empty for none.
  std::vector<Pose> motions{};
  int spectrum = 0;                              ///< among Physics::spectra
  std::optional<double> photons = std::nullopt;  ///< in place of Physics::photons and Physics::exposure
  std::int64_t sample = 0;                       ///< with the seed, it decides the noise
  /// By name, in place of the physics' own: exposure, focal_spot, bone_contrast, grid_factor, grid_ratio,
  /// electronic_noise, blur, falloff, collimation, blade_angle, blade_distance, round_field, vignetting, and
  /// all of the display's. An option is 0 or 1, and a style its enumerator's number. An optional one must be
  /// set in the physics too, and a blur is at most the physics' own. "densities" has each body's factors and
  /// then the amounts of its additions, and "tool_shapes" the tool_shape of each flexible tool, in their
  /// order.
  std::map<std::string, std::vector<double>> settings{};
  /// It deforms the bodies, before their motions. Tools stay rigid.
  std::optional<DisplacementField> displacement = std::nullopt;
};

/// What to render beside the images.
struct Wanted {
  bool lengths = false, masks = false, shares = false, landmarks = false, cut = false;
  bool scatter = false;  ///< and with Monte Carlo its parts
};

/// In host memory, with the shapes of SceneOutputs. What was not wanted is empty.
struct Radiographs {
  int count = 0, width = 0, height = 0;
  std::vector<float> images{}, lengths{}, shares{}, landmarks{};
  std::vector<std::uint8_t> masks{}, in_view{};
  std::vector<std::uint8_t> cut{};
  std::vector<float> photons{};  ///< only with Physics::exposure
  std::vector<float> scatter{}, scatter_parts{};
};

/// What shots say beside their cameras, as arrays on the views' device.
struct Exposures {
  std::optional<Array> motions = std::nullopt;   ///< [objects, 4, 4] or [B, objects, 4, 4]
  std::optional<Array> spectrum = std::nullopt;  ///< dense int64 [B]
  std::optional<Array> photons = std::nullopt;   ///< dense [B]
  std::optional<Array> samples = std::nullopt;   ///< dense int64 [B]; by default 0, 1, 2, ...
  /// The live body: each material's density, relative to its own. It is [materials, k, j, i], or
  /// [N, materials, k, j, i] as for `project`, and without Monte Carlo may be of 16 bits as there.
  std::optional<Array> fractions = std::nullopt;
  std::uint64_t seed = 0;
  std::map<std::string, Array> settings{};  ///< as in Shot: [B], or [B, N] for N numbers
  /// Dense [B, M, H, W]: the mm of each of Simulator::materials. The render then traces nothing, and detects
  /// these. That leaves out a focal spot's blur, and excludes targets and Monte Carlo.
  std::optional<Array> paths = std::nullopt;
  /// With `paths` and without scatter, dense [B, E]: the relative number of photons at each energy of the
  /// first spectrum, in place of its own.
  std::optional<Array> weights = std::nullopt;
  /// False if the paths come from no camera, and the views are stand-ins. What would read them is then
  /// refused.
  bool has_cameras = true;
  /// It deforms the bodies, with their targets and landmarks. Tools stay rigid, and a live body is refused.
  std::optional<Deformation> deformation = std::nullopt;
};

/// Dense arrays of the views' device and type; flags are uint8 or bool. T counts targets, and L landmarks.
struct SceneOutputs {
  Array images;                                   ///< [B, 1, H, W]
  std::optional<Array> lengths = std::nullopt;    ///< [B, T, H, W]: mm of each ray within the target
  std::optional<Array> masks = std::nullopt;      ///< flags [B, T, H, W]: whether that is over half a voxel
  std::optional<Array> shares = std::nullopt;     ///< [B, T, H, W]: its part of the primary line integral
  std::optional<Array> landmarks = std::nullopt;  ///< [B, L, 2]: column and row; NaN behind the source
  std::optional<Array> in_view = std::nullopt;    ///< flags [B, L]: in the open beam, before the detector
  /// Flags [B, 1, H, W]: the ray leaves the first body through an end that its scan cuts, or passes where the
  /// body would go on.
  std::optional<Array> cut = std::nullopt;
  std::optional<Array> photons = std::nullopt;  ///< [B]: the dose that was used; NaN without noise
  /// [B, 1, H, W]: the scatter that the detector sees, as a transmission, before its blur and noise.
  std::optional<Array> scatter = std::nullopt;
  /// [B, 3, H, W], with Monte Carlo: that of single Compton, of single Rayleigh, and of multiple collisions.
  std::optional<Array> scatter_parts = std::nullopt;
};

/// As GeometryGradients: one for each view, also of what the views share.
struct SceneGradients {
  std::optional<Array> world_from_camera = std::nullopt;  ///< [B, 4, 4]
  std::optional<Array> intrinsics = std::nullopt;         ///< [B, 3, 3]; not with scatter or a shaped field
  std::optional<Array> motions = std::nullopt;            ///< [B, objects, 4, 4]
  std::optional<Array> fractions = std::nullopt;          ///< of their shape, summed over the views
  std::optional<Array> paths = std::nullopt;              ///< [B, M, H, W]
  std::optional<Array> weights = std::nullopt;            ///< [B, E]
  /// [B]. The noise that was drawn keeps its pattern, and shrinks as the dose grows.
  std::optional<Array> photons = std::nullopt;
  /// Of its shape. The workspace then needs deformation_scratch_bytes more. It has no forward mode.
  std::optional<Array> displacement = std::nullopt;
};

/// A loss's gradients by what a recorded pass gave. All but the first are dense, and one that is absent is
/// zero.
struct OutputGradients {
  std::optional<Array> images = std::nullopt;
  std::optional<Array> paths = std::nullopt;
  std::optional<Array> lengths = std::nullopt, shares = std::nullopt, landmarks = std::nullopt;
};

enum class Pass {
  plain,
  recorded,  ///< it leaves in its workspace what `backward` needs
  backward,
};

class PreparedScene;

/// A scene and its physics, prepared on one device. It is a snapshot as a Projector is, and is shared and
/// freed in the same way. A pixel, with its noise, has the same bits in any batch.
class DRRKIT_API Simulator {
 public:
  /// `memory` is as a Projector's, for all of the scene.
  explicit Simulator(const Scene& scene, const Physics& physics = {}, Device device = Device::cpu(),
                     Quality quality = Quality::standard, Stream stream = nullptr,
                     std::optional<std::size_t> memory = std::nullopt);

  /// Shots of one image size. It waits for the result.
  Radiographs render(std::span<const Shot> shots, std::uint64_t seed = 0, const Wanted& wanted = {}) const;

  /// The same into float32 arrays on the device. It copies the shots there on `stream`, and does not wait.
  /// Their fields must be there already, as `deformation`.
  void render(std::span<const Shot> shots, std::uint64_t seed, const SceneOutputs& outputs,
              const Array& workspace, Stream stream = nullptr,
              const std::optional<Deformation>& deformation = std::nullopt) const;

  /// From arrays. Like Projector::render it only enqueues, so a graph can capture it.
  void render(const Views& views, const Exposures& exposures, const SceneOutputs& outputs,
              const Array& workspace, Pass pass = Pass::plain, Stream stream = nullptr) const;

  /// Only the first stage. It fills the dense `paths`, [B, M, H, W], with the mm of each of `materials` on
  /// each pixel's ray, after any bone contrast and densities.
  void trace(const Views& views, const Exposures& exposures, const Array& paths, const Array& workspace,
             Pass pass = Pass::plain, Stream stream = nullptr) const;

  /// For the images of a recorded pass with these arguments, whose workspace is `record`. The noise that was
  /// drawn counts as a constant.
  void backward(const Views& views, const Exposures& exposures, const Array& record,
                const Array& image_gradient, const SceneGradients& gradients, const Array& workspace,
                Stream stream = nullptr) const;

  /// The same for any of its outputs.
  void backward(const Views& views, const Exposures& exposures, const Array& record,
                const OutputGradients& by_outputs, const SceneGradients& gradients, const Array& workspace,
                Stream stream = nullptr) const;

  /// Forward mode, for a recorded pass: from the tangents of its inputs to those of its `images` or `paths`,
  /// which are dense. `workspace` is that of a backward pass. Throws InvalidArgument for tools that cover
  /// pixels by area, and for images through a focal spot, kernel scatter, a display, or exposure control of
  /// counts.
  void tangent(const Views& views, const Exposures& exposures, const Array& record,
               const SceneGradients& tangents, const OutputGradients& outputs, const Array& workspace,
               Stream stream = nullptr) const;

  /// The size of a pass's workspace: a dense array of any type, aligned to 8 bytes.
  std::size_t workspace_bytes(int views, int width, int height, Pass pass = Pass::plain,
                              Scalar type = Scalar::of<float>()) const;

  int object_count() const;
  /// What paths are measured in. A body is water and bone; at 70 keV alone, without a bone contrast, it is
  /// all counted as water.
  const std::vector<Material>& materials() const;
  const std::vector<std::string>& target_names() const;
  /// The bodies' landmarks, then the tools'.
  const std::vector<std::string>& landmark_names() const;
  Device device() const;
  /// The memory that the snapshot takes on its device.
  std::size_t bytes() const;
  /// As Projector::warnings.
  std::vector<std::string> warnings() const;

 private:
  std::shared_ptr<const PreparedScene> prepared_;
};

}  // namespace drrkit
