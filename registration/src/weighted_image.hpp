#pragma once

#include <memory>
#include <string>
#include <vector>

#include "drrkit/registration/registrar.hpp"

namespace drrkit::registration {

/// Part of an image, in whole pixels.
struct Window {
  int column, row, width, height;

  bool operator==(const Window&) const = default;
};

/// A window of an X-ray, reduced and filtered for a similarity.
struct FilteredXray {
  struct Recipe {
    Window window;
    int width, height, channels;
    float blur;

    bool operator==(const Recipe&) const = default;
  };

  Recipe recipe;
  std::vector<float> features{};  ///< [row, column, channel]
  std::vector<float> weights{};
  double roughness = 0;
};

/// An X-ray at some resolution, with a weight from 0 to 1 for each pixel.
struct WeightedImage {
  Camera camera;
  std::vector<float> values;
  std::vector<float> weights;
  /// The side of a square as large as the field, in pixels, and its centroid. Only `of` sets them.
  double field_side = 0;
  Pixel field_centre{};
  /// The last few that were made of it. On a GPU, making one takes as long as fitting to it.
  mutable std::vector<std::shared_ptr<const FilteredXray>> filtered{};

  /// Checks an X-ray, and applies its mask or finds its field. `name` is for messages.
  static WeightedImage of(const Xray& xray, const std::string& name);

  int width() const { return camera.width(); }
  int height() const { return camera.height(); }

  /// The mean difference of neighbouring pixels.
  double roughness() const;

  /// A window of it in another number of pixels, with a Gaussian blur of `blur` new pixels or, if that is 0,
  /// each new pixel the mean of those that it covers. A new weight is the share of them that had one.
  WeightedImage resampled(const Window& window, int new_width, int new_height, double blur) const;
};

/// What a message calls one of `count` X-rays.
std::string name_of_xray(std::size_t index, std::size_t count);

/// Whether all of an X-ray's pixels are the same.
bool is_blank(const Image& image);

/// Takes the weight from what lies behind a collimator's blades or outside a round field.
void mask_collimation(WeightedImage& image);

}  // namespace drrkit::registration
