// The poses of bodies in the frames of a sequence.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/camera.hpp"

namespace drrkit {

/// One body in one frame.
struct PoseRow {
  int frame = 0;
  std::string body;
  Pose motion;
  bool matched = false, converged = false;
  double score = 0;
  double uncertainty = 0;  ///< mm
};

/// Writes a .csv table of the motions, or a .jts of JointTrack for one body. JointTrack counts from the
/// `camera`, and gets NOT_OPTIMIZED for a frame that is not matched. Throws FileError.
DRRKIT_API void write_poses(const std::filesystem::path& path, std::span<const PoseRow> rows,
                            const std::optional<Camera>& camera = std::nullopt);

/// Reads JointTrack's .jts, .jtak or .jtp: for each frame, the motion with which `camera` sees a body so, or
/// none for NOT_OPTIMIZED. Throws FileError.
DRRKIT_API std::vector<std::optional<Pose>> read_poses(const std::filesystem::path& path,
                                                       const Camera& camera);

}  // namespace drrkit
