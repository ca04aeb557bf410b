// The stage that estimates scatter by following photons. In a backward pass its result counts as a constant.
#pragma once

#include "renderer/device/queue.hpp"
#include "renderer/device/scratch.hpp"
#include "renderer/scatter/denoise.cuh"
#include "renderer/scatter/inputs.hpp"
#include "renderer/scatter/matter.hpp"

namespace drrkit {

class MonteCarloStage {
 public:
  /// `densities` are the factors of the scene's structures.
  MonteCarloStage(const Queue& queue, const Physics& physics, const std::vector<Matter>& matter,
                  const std::vector<double>& densities);

  /// For a few views at a time.
  struct Buffers {
    kernels::Media media;
    kernels::MediumCell* majorants;
    kernels::Tally* tallies;
    kernels::Wavelets* wavelets;
  };
  Buffers buffers(Scratch& scratch, int views) const;

  /// Fills `scatter`, [view, row, column], relative to the open beam, and unless it is null `parts`.
  template <typename T>
  void forward(const Queue& queue, const ScatterInputs<T>& inputs, T* scatter, T* parts,
               const Buffers& buffers) const;

  std::size_t bytes() const { return bytes_; }

 private:
  /// These fill a GPU, and their media fit its cache.
  static constexpr int kViewsAtOnce = 8;

  /// Uploads values that live as long as the stage does.
  template <typename Value>
  const Value* keep(const Queue& queue, const std::vector<Value>& values);

  std::vector<std::shared_ptr<const void>> kept_;
  std::size_t bytes_ = 0;
  const kernels::MediumPart* parts_;
  int part_count_, largest_part_, envelope_;
  kernels::Affine<float> largest_cells_{};
  kernels::CrossSections sections_{};
  const kernels::SourceEnergy* energies_;
  const kernels::DetectorResponse* responses_;
  const float* densities_;
  int spectrum_count_;
  int rows_;  ///< of TransportPhotons' items, for each view
  int response_stride_;
};

}  // namespace drrkit
