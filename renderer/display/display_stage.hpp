// The stage that turns line integrals into greys.
#pragma once

#include <cmath>
#include <vector>

#include "renderer/detector/detector_stage.hpp"
#include "renderer/device/sort.hpp"
#include "renderer/display/display.cuh"
#include "renderer/display/style.hpp"
#include "renderer/physics/view_settings.hpp"

namespace drrkit {

template <typename T>
class DisplayStage {
 public:
  using Level = kernels::Level<T>;

  /// What a forward pass leaves, or what a backward one needs beside that.
  struct Buffers {
    Buffers(Scratch& scratch, const kernels::ImageBatch& size, bool is_forward) {
      const auto level = [&](const kernels::ImageBatch& each, bool is_needed) {
        return Level{each, scratch.take<T>(each.count * each.pixels(), is_needed)};
      };
      for (kernels::ImageBatch each = size;;
           each = {each.count, (each.width + 1) / 2, (each.height + 1) / 2}) {
        const bool is_finest = levels.empty(),
                   is_coarsest = !is_finest && std::max(each.width, each.height) <= kCoarsest;
        levels.push_back(level(each, is_forward));
        boosts.push_back(level(each, is_forward && !is_finest && !is_coarsest));
        gradients.push_back({level(each, !is_forward), level(each, !is_forward && !is_coarsest)});
        if (is_coarsest) break;
      }
      const kernels::SampleGrid grid{0, 0, size.width, size.height, kSamples};
      search = {grid, take_rows<T>(scratch, is_forward ? size.count : 0, grid.count()),
                scratch.take<kernels::Window<T>>(size.count, is_forward)};
      partial_sums = scratch.take<double>(
          Queue::partial_count<kernels::WindowBackward<T>>(size.count, size.width * size.height),
          !is_forward);
    }

    std::vector<Level> levels, boosts;  ///< from the finest on
    std::vector<kernels::LevelGradients<T>> gradients;
    kernels::WindowSearch<T> search;
    double* partial_sums;
  };

  /// `images` are line integrals, and `record` is the forward pass's buffers.
  DisplayStage(const Queue& queue, const ViewSettings<T>& settings, const T* images, const Buffers& record)
      : queue_(queue),
        record_(record),
        images_{record.levels[0], images},
        detail_(settings["detail"]),
        edges_(settings["edges"]),
        bands_{settings.element("bands", 0), settings.element("bands", 1), settings.element("bands", 2)},
        curve_{
            {shape_of(DisplayStyle::radiograph), shape_of(DisplayStyle::fluoroscopy)},
            settings["style"],
            settings.element("window", 0),
            settings.element("window", 1),
            settings["gamma"],
            settings["invert"],
            {settings.element("shading", 0), settings.element("shading", 1), settings.element("shading", 2)},
            shutter_of(settings),
            images_} {}

  /// The window comes from the pixels that `field` contains. Without `greys` it only fills the record.
  template <typename Field>
  void forward(const Field& field, T* greys) const {
    const std::vector<Level>& levels = record_.levels;
    const kernels::WindowSearch<T>& search = record_.search;
    queue_.for_items(kernels::SampleWindow<T, Field>{search, images_, field},
                     kernels::Index{images_.count} * search.grid.count());
    sort_rows(queue_, search.samples, images_.count);
    queue_.for_items(kernels::FindWindow<T>{search}, images_.count);
    queue_.for_pixels(kernels::Normalise<T>{images_, search.windows, levels[0]}, images_);
    for (std::size_t n = 1; n < levels.size(); ++n)
      queue_.for_pixels(kernels::Reduce<T>{levels[n - 1], levels[n]}, levels[n]);
    for (std::size_t n = levels.size() - 2; n > 0; --n)
      queue_.for_pixels(kernels::Boost<T>{band(n), record_.boosts[n]}, levels[n]);
    if (greys != nullptr) queue_.for_pixels(kernels::MapTones<T>{band(0), curve_, {images_, greys}}, images_);
  }

  /// Fills the dense `by_images`.
  void backward(const kernels::ImageGradient<T>& by_greys, T* by_images, const Buffers& buffers) const {
    const std::vector<kernels::LevelGradients<T>>& by = buffers.gradients;
    const std::size_t coarsest = by.size() - 1;
    queue_.for_pixels(kernels::MapTonesBackward<T>{band(0), curve_, by_greys, by[0]}, images_);
    for (std::size_t n = 1; n < coarsest; ++n)
      queue_.for_pixels(kernels::BoostBackward<T>{band(n), by[n - 1], by[n]}, by[n].by_boost);
    for (std::size_t n = coarsest; n > 0; --n) {
      queue_.for_pixels(
          kernels::ReduceBackward<T>{by[n - 1], by[n], n < coarsest ? by[n + 1].by_boost : Level{}},
          by[n].by_boost);
    }
    const Level result{images_, by_images};
    queue_.for_pixels(
        kernels::NormaliseBackward<T>{images_, record_.search.windows, by[0], by[1].by_boost, result},
        images_);
    queue_.sum(kernels::WindowBackward<T>{record_.search, images_.data, result}, images_.count,
               images_.width * images_.height, buffers.partial_sums);
  }

 private:
  /// Pixels along the longer side: of the pyramid's last level, and of the window's samples.
  static constexpr int kCoarsest = 8, kSamples = 48;

  kernels::Band<T> band(std::size_t n) const {
    const double pixels = std::ldexp(std::max(images_.width, images_.height), -static_cast<int>(n));
    const auto gains = [&](DisplayStyle which) -> typename kernels::Band<T>::Gains {
      const Style style = Style::of(which);
      return {static_cast<T>(style.detail_gain(pixels)), static_cast<T>(style.edge_gain(pixels)),
              static_cast<T>(style.knee)};
    };
    const auto [fine, middle, coarse] = band_shares(pixels);
    return {record_.levels[n],
            record_.levels[n + 1],
            record_.boosts[n + 1],
            {gains(DisplayStyle::radiograph), gains(DisplayStyle::fluoroscopy)},
            curve_.style,
            detail_,
            edges_,
            {bands_[0], bands_[1], bands_[2]},
            {static_cast<T>(fine), static_cast<T>(middle), static_cast<T>(coarse)}};
  }

  static typename kernels::ToneCurve<T>::Shape shape_of(DisplayStyle which) {
    const Style style = Style::of(which);
    return {static_cast<T>(style.middle), static_cast<T>(style.slope), static_cast<T>(style.toe)};
  }

  const Queue& queue_;
  const Buffers& record_;
  kernels::Level<const T> images_;
  kernels::Varying<T> detail_, edges_, bands_[3];
  kernels::ToneCurve<T> curve_;
};

}  // namespace drrkit
