#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/camera.hpp"
#include "drrkit/geometry/image.hpp"
#include "drrkit/geometry/ray_bundle.hpp"
#include "drrkit/geometry/volume.hpp"
#include "drrkit/renderer/deformation.hpp"
#include "drrkit/renderer/device.hpp"
#include "drrkit/renderer/quality.hpp"
#include "drrkit/renderer/rays.hpp"
#include "drrkit/renderer/views.hpp"

namespace drrkit {

/// A volume's attenuation at 70 keV, per mm: what a Projector integrates.
DRRKIT_API std::vector<float> attenuation(const Volume& volume);

class PreparedVolume;

/// A snapshot of a volume, prepared for rendering on one device. It never changes, so threads may share
/// it, and copies share its memory. That memory outlives the last copy for as long as a stream or a CUDA
/// graph still needs it. A pixel has the same bits in any batch and with any number of threads.
class DRRKIT_API Projector {
 public:
  /// Returns when the volume is ready. On a GPU it lives in `stream`'s context, or for the null stream in
  /// the device's primary context; destroy the projector before that context.
  ///
  /// `memory` is the most bytes that it may keep; by default about 12 for each voxel. More buys sheared
  /// stacks, which render faster and take longer to prepare. Less renders more slowly, down to 2 bytes for
  /// each voxel. The quality's bound holds at any budget. Throws InvalidArgument if the volume cannot fit.
  explicit Projector(const Volume& volume, Device device = Device::cpu(), Quality quality = Quality::standard,
                     Stream stream = nullptr, Stepping stepping = Stepping::bounded,
                     std::optional<std::size_t> memory = std::nullopt);

  /// Line integrals at 70 keV, in host memory. These two wait for the result.
  Image render(const Camera& camera) const;
  /// Cameras of one image size, in one launch. `images` is [camera, row, column].
  void render(std::span<const Camera> cameras, std::span<float> images) const;

  /// The same from matrices and into arrays on the projector's device. On a GPU this only enqueues on
  /// `stream`: once its kernel is loaded it neither allocates, copies nor waits, so a graph can capture it.
  void render(const Views& views, const Outputs& outputs, Stream stream = nullptr) const;

  /// The same of the deformed volume. `scratch` has deformation_scratch_bytes. The derivatives go through the
  /// field, so backward_geometry serves as it is.
  void render(const Views& views, const Deformation& deformation, const Outputs& outputs,
              const Array& scratch, Stream stream = nullptr) const;
  /// From and into host memory. It waits for the result.
  Image render(const Camera& camera, const DisplacementField& field) const;
  /// Fills the dense `gradient`, which has the displacement's shape. It repeats bit for bit.
  void backward_displacement(const Views& views, const Deformation& deformation, const Array& image_gradient,
                             const Array& gradient, const Array& scratch, Stream stream = nullptr) const;

  /// As `render`, for free rays. An image's field, which sets the steps on a sharp volume, is taken from its
  /// corners.
  void project_rays(const Rays& rays, const Outputs& outputs, Stream stream = nullptr) const;
  /// From and into host memory. It waits for the result.
  Image project_rays(const RayBundle& rays) const;

  /// As the free function of that name, for the ray derivatives that `render` wrote.
  void backward_geometry(const Views& views, const Array& ray_derivatives, const Array& image_gradient,
                         const GeometryGradients& gradients, const Array& scratch,
                         Stream stream = nullptr) const;

  const Grid& grid() const;
  Device device() const;
  Quality quality() const;
  /// The memory that the snapshot takes on its device.
  std::size_t bytes() const;
  /// What the user should hear of, such as that a full GPU left no room for all stacks.
  std::vector<std::string> warnings() const;
  /// The bilinear samples that this camera's image takes, which its time is proportional to.
  std::size_t sample_count(const Camera& camera) const;

 private:
  std::shared_ptr<const PreparedVolume> prepared_;
};

}  // namespace drrkit
