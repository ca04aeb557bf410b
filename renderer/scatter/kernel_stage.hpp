// The stage that estimates scatter from the primary beam.
#pragma once

#include "renderer/device/queue.hpp"
#include "renderer/device/scratch.hpp"
#include "renderer/scatter/inputs.hpp"
#include "renderer/scatter/kernel_scatter.cuh"
#include "renderer/scatter/matter.hpp"

namespace drrkit {

class KernelScatterStage {
 public:
  KernelScatterStage(const Queue& queue, const Physics& physics, const std::vector<Matter>& matter);

  template <typename T>
  struct Buffers {
    Buffers(Scratch& scratch, const kernels::ImageBatch& size, bool is_forward) {
      const auto nodes = static_cast<std::size_t>(size.count) * kernels::kLatticeNodes;
      pooled_rows = scratch.take<T>(nodes * size.height);
      pooled = scratch.take<T>(nodes * kernels::kLatticeNodes);
      lattice = scratch.take<T>(nodes * kernels::kLatticeNodes);
      partial_sums = scratch.take<double>(
          Queue::partial_count<kernels::GapBackward<T>>(size.count, kNodes * kNodes), !is_forward);
    }
    T *pooled_rows, *pooled, *lattice;
    double* partial_sums;
  };

  /// Fills `scatter`, [view, row, column], relative to the open beam.
  template <typename T>
  void forward(const Queue& queue, const ScatterInputs<T>& inputs, T* scatter,
               const Buffers<T>& buffers) const {
    const kernels::KernelView<T> model = model_of(inputs);
    queue.for_pixels(kernels::EmitScatter<T>{model, inputs.primary, inputs.detector.field, scatter},
                     inputs.rays);
    downsample_and_blur<T>(queue, model, inputs.settings["grid_factor"], scatter, buffers);
    queue.for_pixels(kernels::ExpandLattice<T>{buffers.lattice, inputs.rays, scatter}, inputs.rays);
  }

  /// Adds what the gradient by each pixel's scatter gives to `by_line_integrals`, and to the matrices'
  /// gradients.
  template <typename T>
  void backward(const Queue& queue, const ScatterInputs<T>& inputs, const T* line_integrals,
                const T* by_scatter, T* by_line_integrals, const kernels::PinholeBackward<T>& matrices,
                const Buffers<T>& record, const Buffers<T>& buffers) const {
    const kernels::KernelView<T> model = model_of(inputs);
    downsample_and_blur(queue, model, inputs.settings["grid_factor"], by_scatter, buffers);
    queue.for_pixels(kernels::EmitScatterBackward<T>{model, inputs.detector.field, line_integrals,
                                                     buffers.lattice, by_line_integrals},
                     inputs.rays);
    queue.sum(kernels::GapBackward<T>{{model, record.pooled, inputs.settings["grid_factor"]},
                                      buffers.pooled,
                                      matrices.of_object(object_)},
              inputs.rays.count, kNodes * kNodes, buffers.partial_sums);
  }

 private:
  static constexpr int kNodes = kernels::kLatticeNodes;

  template <typename T>
  kernels::KernelView<T> model_of(const ScatterInputs<T>& inputs) const {
    const kernels::PinholeRays<T> rays = inputs.rays.of_object(object_, inputs.object_stride);
    return {softnesses_.get(), spectrum_count_, inputs.spectrum, rays, centre_.as<T>()};
  }

  /// Takes [view, row, column] to `buffers.lattice`. With at_pixel after it, this is its own transpose.
  template <typename T>
  void downsample_and_blur(const Queue& queue, const kernels::KernelView<T>& model,
                           kernels::Varying<T> grid_factor, const T* values,
                           const Buffers<T>& buffers) const {
    const kernels::ImageBatch& size = model.rays;
    queue.for_cells(kernels::PoolLines<T>{values, buffers.pooled_rows, size.height, size.width}, size.height,
                    kNodes, size.count);
    queue.for_cells(kernels::PoolLines<T>{buffers.pooled_rows, buffers.pooled, kNodes, size.height}, kNodes,
                    kNodes, size.count);
    queue.for_cells(kernels::SpreadScatter<T>{{model, buffers.pooled, grid_factor}, buffers.lattice}, kNodes,
                    kNodes, size.count);
  }

  int spectrum_count_, object_;
  Buffer<float> softnesses_;
  kernels::Vec3<double> centre_{};  ///< as in KernelView
};

}  // namespace drrkit
