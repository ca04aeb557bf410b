// The stage that takes paths to the primary beam's line integral, by summing over each view's spectrum.
#pragma once

#include <optional>
#include <vector>

#include "drrkit/renderer/physics.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/device/scratch.hpp"
#include "renderer/physics/view_settings.hpp"
#include "renderer/primary/given_paths_stage.hpp"
#include "renderer/primary/material_paths.cuh"

namespace drrkit {

/// What a channel's paths measure.
struct Substance {
  enum class Kind {
    length,    ///< millimetres of the material
    tissue,    ///< a line integral at 70 keV, which follows the energy as water's does
    bone,      ///< the part of the channel before it that follows cortical bone's instead
    coverage,  ///< the share of the pixel that the channel before it covers
  };
  Kind kind;
  std::optional<Material> material = std::nullopt;
  int density = -1;  ///< these two are as in ChannelScale
  bool is_added = false;
};

class PrimaryStage {
 public:
  PrimaryStage() = default;
  /// `channels` are those that attenuate, and `substances` says what each measures.
  PrimaryStage(const Queue& queue, const Physics& physics, const std::vector<kernels::Channel>& channels,
               const std::vector<Substance>& substances, const std::vector<double>& densities);

  /// Room for each view's own attenuation. Null unless bone contrast or densities scale it.
  float* scaled_rows(Scratch& scratch, std::size_t views) const {
    return scales_ ? scratch.take<float>(views * most_energies_ * (2 + channel_count_)) : nullptr;
  }

  /// Fills those rows. `spectrum` is each view's choice among the spectra.
  template <typename T>
  void scale(const Queue& queue, const kernels::Paths<const T>& paths,
             kernels::PerView<kernels::Index> spectrum, const ViewSettings<T>& settings,
             float* scaled_rows) const {
    if (!scales_) return;
    queue.for_items(
        kernels::ScaleAttenuation<T>{forward(paths, spectrum, nullptr), factors(settings), scaled_rows},
        kernels::Index{paths.count} * most_energies_);
  }

  /// It launches nothing.
  template <typename T>
  kernels::Primary<T> forward(const kernels::Paths<const T>& paths, kernels::PerView<kernels::Index> spectrum,
                              const float* scaled_rows) const {
    return {.paths = paths,
            .channels = channels_.get(),
            .channel_count = channel_count_,
            .supersampling = supersampling_,
            .spectra = spectra_.get(),
            .spectrum_count = spectrum_count_,
            .spectrum = spectrum,
            .first_covering = first_covering_,
            .end_covering = end_covering_,
            .scaled_rows = scaled_rows,
            .most_energies = most_energies_};
  }

  /// Fills `by_paths`, which is laid out as the paths are.
  template <typename T>
  void backward(const Queue& queue, const kernels::Primary<T>& primary, const T* line_integrals,
                const T* by_line_integrals, T* by_paths) const {
    queue.for_pixels(
        kernels::PrimaryBackward<T>{primary, line_integrals, by_line_integrals, {primary.paths, by_paths}},
        primary.pixels());
  }

  /// Fills `mixed`, [view, material, row, column]; or, transposed, adds to `paths`.
  template <typename T>
  void mix(const Queue& queue, const kernels::Paths<T>& paths, const ViewSettings<T>& settings, T* mixed,
           bool is_transposed) const {
    queue.for_cells(kernels::MixChannels<T>{paths, channels_.get(), channel_count_, supersampling_,
                                            material_weights_.get(), static_cast<int>(materials_.size()),
                                            factors(settings), mixed, is_transposed},
                    paths.width / supersampling_, paths.height / supersampling_, paths.count);
  }

  /// What the channels are mixtures of.
  const std::vector<Material>& materials() const { return materials_; }
  const GivenPathsStage& given_paths() const { return given_paths_; }
  int channel_count() const { return channel_count_; }
  /// Each channel's attenuation at 70 keV, on the device.
  const float* at_70_kev() const { return at_70_kev_.get(); }

 private:
  template <typename T>
  kernels::ChannelFactors<T> factors(const ViewSettings<T>& settings) const {
    return {scales_.get(),
            settings.value_or("bone_contrast", 1),
            {settings.table("densities"), densities_.get()}};
  }

  int channel_count_ = 0, spectrum_count_ = 0, supersampling_ = 1;
  int first_covering_ = 0, end_covering_ = 0, most_energies_ = 0;
  Buffer<kernels::ChannelScale> scales_;
  Buffer<kernels::Channel> channels_;
  Buffer<kernels::Energies> spectra_;
  Buffer<float> rows_, at_70_kev_, densities_, material_weights_;
  std::vector<Material> materials_;
  GivenPathsStage given_paths_;
};

}  // namespace drrkit
