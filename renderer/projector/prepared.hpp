#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "drrkit/renderer/projector.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/device/readers.hpp"
#include "renderer/device/texture.hpp"
#include "renderer/projector/bent_ray.cuh"
#include "renderer/projector/cells.cuh"
#include "renderer/projector/sharpness.hpp"
#include "renderer/projector/sheared.hpp"
#include "renderer/rays/pinhole.cuh"

namespace drrkit {

kernels::Voxels<const float> dense_voxels(const float* data, const Grid& grid);

/// A volume's channels on one device: as stacks of float16 layers or, for Quality::exact, for the sharpest
/// volumes and for shapes that stacks do not suit, as a float32 copy.
class PreparedVolume : public std::enable_shared_from_this<PreparedVolume> {
 public:
  /// Waits until the volume is ready. It must then be owned by a shared_ptr. Its sharpness is measured unless
  /// it is given. Where nothing fits in `memory`, it takes the least that it can.
  PreparedVolume(const Queue& queue, const Volume& volume, const kernels::Transfer& transfer, Quality quality,
                 const std::optional<Sharpness>& sharpness, std::optional<std::size_t> memory);

  /// Enqueues the line integrals of all channels. Call `keep_for` after it, or keep the volume otherwise.
  template <template <typename> typename Kind, typename T>
  void render(const Queue& queue, const Kind<T>& rays, const kernels::MarchOutputs<T>& outputs) const;

  /// What the next two take. The fields must have been measured.
  template <typename T>
  kernels::Bending<T> bending(const kernels::Displacements<T>& fields, bool by_compression = false) const;
  template <typename T>
  void render(const Queue& queue, const kernels::PinholeRays<T>& rays, const kernels::Bending<T>& bending,
              const kernels::MarchOutputs<T>& outputs) const;
  /// Measures the sums' scale, and adds to them at most one term for each ray.
  template <typename T>
  void backward_field(const Queue& queue, const kernels::PinholeRays<T>& rays,
                      const kernels::Bending<T>& bending, const kernels::ImageGradient<T>& by_images,
                      const kernels::NodeSums& sums) const;

  /// Keeps the volume until the queue's work so far is done.
  void keep_for(const Queue& queue) const;

  /// For the first view of a batch in host memory.
  std::size_t sample_count(const kernels::PinholeRays<float>& rays) const;

  const Grid& grid() const { return grid_; }
  Device device() const { return device_; }
  CUcontext context() const { return context_; }
  Quality quality() const { return quality_; }
  int channels() const { return channels_; }
  std::size_t bytes() const { return bytes_; }
  const Sharpness& sharpness() const { return sharpness_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void copy_voxels(const Queue& queue, const float* values, const Buffer<float>& uploaded,
                   const kernels::Transfer& transfer);
  void fill_textures(const Queue& queue, const kernels::Voxels<const float>& voxels,
                     const kernels::Transfer& transfer);

  template <typename Kind, typename T>
  void render_stacks(const Queue& queue, const kernels::StackTable& table, const Kind& rays,
                     const kernels::MarchOutputs<T>& outputs) const;

  /// Calls `body` with the BentImages of whatever holds the planes.
  template <bool kGathers, typename T, typename Body>
  void with_source(const Queue& queue, const kernels::PinholeRays<T>& rays,
                   const kernels::Bending<T>& bending, const Body& body) const;
  kernels::VolumeBatch<const float> voxel_batch() const {
    return {dense_voxels(voxels_.get(), grid_), channels_, static_cast<kernels::Index>(grid_.voxel_count())};
  }

  Grid grid_;
  Device device_;
  CUcontext context_;
  Quality quality_;
  int channels_;
  std::size_t bytes_ = 0;
  kernels::Hull hull_;
  float peaks_[kernels::kMaxChannels] = {};  ///< each channel's largest magnitude
  Sharpness sharpness_;
  std::vector<std::string> warnings_;

  Buffer<float> voxels_;  ///< [channel, k, j, i], or null
  std::optional<kernels::CellRule> cells_;
  kernels::StackTable table_{};
  std::vector<cuda::Texture> textures_;
  std::vector<std::shared_ptr<void>> host_stacks_;
  ShearedStacks sheared_;
  mutable cuda::Readers readers_;
};

}  // namespace drrkit
