// How a pass divides the memory that its caller lends it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "renderer/detector/exposure_stage.hpp"
#include "renderer/display/display_stage.hpp"
#include "renderer/focal_spot/focal_spot_stage.hpp"
#include "renderer/meshes/lengths.cuh"
#include "renderer/rays/cameras.hpp"
#include "renderer/scene/prepared_scene.hpp"

namespace drrkit {

/// Shots from the host lie at the start of a workspace: spectra, samples, cameras, photons, motions and
/// settings.
inline std::size_t shot_bytes(const PreparedScene& scene, std::size_t views) {
  return views * (sizeof(float) * (kCameraValues + 16 * static_cast<std::size_t>(scene.objects) + 1 +
                                   scene.varying.number_count()) +
                  2 * sizeof(std::int64_t));
}

/// The buffers of the stage that traces. What a pass does not need is null.
template <typename T>
struct TraceBuffers {
  TraceBuffers(Scratch& scratch, const PreparedScene& scene, const kernels::ImageBatch& pixels, Pass pass) {
    const int supersampling = scene.physics.detector.supersampling,
              attenuating = scene.primary.channel_count();
    const int width = pixels.width * supersampling, height = pixels.height * supersampling;
    const bool is_forward = pass != Pass::backward;
    rays = static_cast<std::size_t>(pixels.count) * width * height;
    paths = scratch.take<T>(rays * (is_forward ? scene.all_channels : attenuating));
    ray_derivatives = scratch.take<T>(rays * kernels::kRayPlanes * attenuating, pass == Pass::recorded);
    const std::size_t path_sums =
        rays * (scene.displacing_tools > 0 || scene.tools_cover ? kernels::kMaxChannels : 1);
    sum_count = is_forward && !scene.tools.empty() ? path_sums + rays * scene.displacing_tools : 0;
    sums = scratch.take<kernels::FixedPointSum>(sum_count);
    entries = sums != nullptr && scene.displacing_tools > 0 ? sums + path_sums : nullptr;
    field_measures = scratch.take<kernels::FixedPointSum>(
        std::size_t{kernels::Displacements<T>::kMeasures} * pixels.count, is_forward);
    if (is_forward) return;
    tangent_sums =
        scratch.take<kernels::FixedPointSum>(rays * kernels::kMaxChannels + 1, !scene.tools.empty());
    structure_planes =
        scratch.take<T>(rays * kernels::kMaxChannels * (1 + kernels::kRayPlanes), !scene.structures.empty());
    std::size_t count = std::max(backward_scratch_bytes(pixels.count, width, height) / sizeof(double),
                                 Queue::partial_count<kernels::PinholeBackward<T>>(
                                     pixels.count, static_cast<int>(scene.landmark_names.size())));
    for (const ToolPart& tool : scene.tools)
      count = std::max(
          count, Queue::partial_count<kernels::PinholeBackward<T>>(pixels.count, tool.mesh.facet_count));
    partial_sums = scratch.take<double>(count + 1);
  }

  /// A part's block among `paths`.
  T* paths_of(const Part& part) const { return paths + rays * part.block; }
  T* derivatives_of(const Part& part) const {
    return ray_derivatives == nullptr ? nullptr : ray_derivatives + rays * part.block * kernels::kRayPlanes;
  }

  std::size_t rays, sum_count;
  T* paths;  ///< in a backward pass, the gradient by them, or their tangents
  T* ray_derivatives;
  kernels::FixedPointSum* sums;
  kernels::FixedPointSum* entries;  ///< the last of those: one for each ray and each tool that displaces
  kernels::FixedPointSum* field_measures;
  double* partial_sums = nullptr;
  kernels::FixedPointSum* tangent_sums = nullptr;
  T* structure_planes =
      nullptr;  ///< for one structure at a time: its paths or their gradient, and then its ray derivatives
};

/// Each stage's buffers.
template <typename T>
struct Workspace {
  Workspace(const PreparedScene& scene, const kernels::ImageBatch& size, Pass pass, void* memory)
      : scratch(memory),
        shots(scratch.take<std::byte>(shot_bytes(scene, size.count))),
        trace(scratch, scene, size, pass),
        scaled_rows(scene.primary.scaled_rows(scratch, pass != Pass::backward ? size.count : 0)),
        given_paths(scene.primary.given_paths().buffers<T>(scratch, size, pass != Pass::backward)),
        detector(scene.detector.buffers<T>(scratch, size, !scene.target_names.empty(), pass == Pass::recorded,
                                           pass != Pass::backward)) {
    const Physics& physics = scene.physics;
    const bool is_forward = pass != Pass::backward;
    const int supersampling = physics.detector.supersampling;
    const kernels::ImageBatch rays{size.count, size.width * supersampling, size.height * supersampling};
    if (physics.focal_spot) focal_spot.emplace(scratch, rays, scene.primary.channel_count(), is_forward);
    if (scene.kernel_scatter) kernel_scatter.emplace(scratch, size, is_forward);
    if (scene.monte_carlo && is_forward) monte_carlo = scene.monte_carlo->buffers(scratch, size.count);
    scatter = scratch.take<T>(size.count * size.pixels(), physics.scatter && is_forward);
    if (physics.exposure) exposure.emplace(scratch, size, is_forward);
    if (physics.display) display.emplace(scratch, size, is_forward);
    undisplayed = scratch.take<T>(size.count * size.pixels(), physics.display.has_value());
  }

  Scratch scratch;
  std::byte* shots;
  TraceBuffers<T> trace;
  float* scaled_rows;
  GivenPathsStage::Buffers<T> given_paths;
  DetectorStage::Buffers<T> detector;
  std::optional<FocalSpotStage::Buffers<T>> focal_spot;
  std::optional<KernelScatterStage::Buffers<T>> kernel_scatter;
  std::optional<MonteCarloStage::Buffers> monte_carlo;
  T* scatter;
  std::optional<ExposureStage::Buffers<T>> exposure;
  std::optional<typename DisplayStage<T>::Buffers> display;
  T* undisplayed;  ///< the detector's image before a display, or the gradient by it
};

}  // namespace drrkit
