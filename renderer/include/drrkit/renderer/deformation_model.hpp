// Displacement fields from few parameters.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/renderer/deformation.hpp"
#include "drrkit/renderer/scene.hpp"

namespace drrkit {

/// Structures that move as one rigid body.
struct Bone {
  std::vector<std::string> structures;
  std::optional<Point3D> joint = std::nullopt;  ///< it turns about this point, or else about its centre
};

struct DeformationOptions {
  /// Each stays rigid, but within three steps of the grid from an earlier one, where the joint's slip is
  /// spread. The CT's other bones stay where they are, with the same exception.
  std::vector<Bone> bones{};
  std::vector<std::string> lungs{};  ///< breathing needs them
  /// Of the grid, in mm. By default a 48th of the volume's diagonal, and with bones a 200th.
  std::optional<double> spacing = std::nullopt;
  /// The mm by which the grid goes beyond the volume; by default a 12th of that diagonal. Tissue that moves
  /// further out is lost.
  std::optional<double> margin = std::nullopt;
};

/// The bones move first. Then the patient breathes, is warped, and is stretched.
struct Posture {
  double warp = 0;            ///< the rms length of a random smooth displacement, in mm
  double warp_scale = 100;    ///< about the width of its bulges, in mm: at least three warps and three steps
  Vector3D stretch{1, 1, 1};  ///< factors along L, P and S, about the volume's centre
  /// The mm by which the diaphragm descends, or rises if negative: at most half the lungs' height. The
  /// chest's front moves a fifth as far.
  double breathing = 0;
  /// For each bone, or for none: about its joint, as an axis whose length is the degrees.
  std::vector<Vector3D> rotations{};
  std::vector<Vector3D> translations{};  ///< likewise, in mm
  std::int64_t seed = 0;                 ///< it decides the warp
};

class PreparedDeformation;

/// The ways in which one body can deform, prepared on one device. It is shared and freed as a Projector is.
/// Each part of a field is a flow, or a map that the limits above keep from folding.
class DRRKIT_API DeformationModel {
 public:
  static constexpr int kMaxBones = 32;

  /// Throws InvalidArgument for a structure that the labels lack, or that has no voxel.
  explicit DeformationModel(const Body& body, const DeformationOptions& options = {},
                            Device device = Device::cpu(), Stream stream = nullptr);

  /// It waits for the result. Throws InvalidArgument for a posture past the limits.
  DisplacementField field(const Posture& posture) const;

  /// The same into a dense float32 [B, 3, k, j, i]. It copies the postures there, and does not wait.
  void fill(std::span<const Posture> postures, const Array& displacement, const Array& scratch,
            Stream stream = nullptr) const;

  /// From arrays; it only enqueues. `parameters` is dense [B, 6 + 6 * bones]: warp, warp_scale, stretch,
  /// breathing, and each bone's rotation and translation. `seeds` is dense int64 [B]. On a GPU, a field whose
  /// parameters are past the limits is NaN.
  void fill(const Array& parameters, const Array& seeds, const Array& displacement, const Array& scratch,
            Stream stream = nullptr) const;

  /// From a loss's dense gradient by those fields to that by the parameters.
  void backward(const Array& parameters, const Array& seeds, const Array& by_displacement,
                const Array& by_parameters, const Array& scratch, Stream stream = nullptr) const;

  /// The size of those calls' scratch: a dense array of any type, aligned to 8 bytes.
  std::size_t scratch_bytes(int count) const;

  /// Where points of the CT go. It is worked out on the host, and so is the same for any device.
  std::vector<Point3D> deform(std::span<const Point3D> points, const Posture& posture) const;

  /// The posture in which each bone has made its motion, and back.
  Posture posture_of(std::span<const Pose> motions) const;
  std::vector<Pose> motions_of(const Posture& posture) const;

  const Grid& grid() const;
  const std::vector<Point3D>& joints() const;
  Device device() const;
  /// The memory that it takes on its device.
  std::size_t bytes() const;

 private:
  std::shared_ptr<const PreparedDeformation> prepared_;
};

}  // namespace drrkit
