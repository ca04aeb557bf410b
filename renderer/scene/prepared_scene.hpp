// All that a Simulator keeps on its device.
#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "drrkit/renderer/simulator.hpp"
#include "renderer/detector/detector_stage.hpp"
#include "renderer/meshes/prepared_mesh.hpp"
#include "renderer/primary/primary_stage.hpp"
#include "renderer/projector/prepared.hpp"
#include "renderer/scatter/kernel_stage.hpp"
#include "renderer/scatter/monte_carlo.hpp"
#include "renderer/scene/cut_ends.hpp"
#include "renderer/scene/label_map.hpp"
#include "renderer/scene/landmarks.cuh"
#include "renderer/scene/targets.cuh"

namespace drrkit {

/// Something that rays go through, and the block of channels that it renders.
struct Part {
  int object;
  int block;  ///< the channels of earlier parts
  int channels;

  kernels::Channel channel(int index) const { return {block, channels, index}; }
};

struct VolumePart : Part {
  std::shared_ptr<const PreparedVolume> volume;
  kernels::Transfer transfer;
  Buffer<float> values;         ///< for tools that displace it; else null
  bool by_compression = false;  ///< as in Bending: it repeats structures that keep their mass
};

struct ToolPart : Part {
  PreparedMesh mesh;
  bool displaces;
  int shape;  ///< among the flexible tools, or -1
};

struct LivePart : Part {
  Grid grid;
  bool by_cells;  ///< or else with one sample for each plane
};

/// What a focal spot needs to know of a part that attenuates.
struct BlurredPart : Part {
  Point3D centre;  ///< of its object
  bool is_tool;
};

/// It must be owned by a shared_ptr. The channels that attenuate come first, and then the targets' own.
class PreparedScene : public std::enable_shared_from_this<PreparedScene> {
 public:
  PreparedScene(const Queue& queue, const Scene& scene, const Physics& physics, Quality quality,
                std::optional<std::size_t> memory);

  /// Keeps the scene until the queue's work so far is done.
  void keep_for(const Queue& queue) const;

  Device device;
  CUcontext context;
  Physics physics;
  VaryingSettings varying;
  int objects, bodies;
  std::size_t bytes = 0;
  std::vector<std::string> warnings;

  std::vector<VolumePart> volumes;
  std::vector<ToolPart> tools;
  std::optional<LivePart> live;
  int displacing_tools = 0;
  bool tools_cover;  ///< they cover pixels by area
  std::vector<BlurredPart> blurred_parts;

  PrimaryStage primary;
  std::optional<KernelScatterStage> kernel_scatter;  ///< at most one of these two
  std::optional<MonteCarloStage> monte_carlo;
  DetectorStage detector;

  std::vector<std::string> target_names;
  std::vector<VolumePart> structures;
  std::optional<LabelMap> label_map;  ///< of some of those, in the first body
  bool masks_in_field = false;
  int all_channels = 0;
  std::vector<kernels::TargetPart> target_parts;
  Buffer<kernels::TargetPart> target_parts_on_device;

  std::optional<CutEnds> cut_ends;  ///< of the first body
  Buffer<unsigned char> cut_tissue;

  std::vector<std::string> landmark_names;
  Buffer<kernels::ObjectPoint> landmarks;
  std::set<int> objects_with_landmarks;

 private:
  class Builder;
  mutable cuda::Readers readers_;
};

}  // namespace drrkit
