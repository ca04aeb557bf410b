#include "registration/src/weighted_image.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "drrkit/error.hpp"
#include "support/message.hpp"

namespace drrkit::registration {
namespace {

/// Two patches, side by side.
constexpr int kFewestPixelsAlong = 16;
/// The Gaussian is cut off at this many standard deviations, beyond which lies 1% of it.
constexpr double kBlurSigmas = 2.5;

/// The old pixels along one side that make a new one.
struct Taps {
  int first;
  std::vector<float> weights;
};

std::vector<Taps> taps_along(int total, int first, int count, int new_count, double blur) {
  const double ratio = static_cast<double>(count) / new_count;
  const double sigma = blur * ratio;
  const double radius = blur > 0 ? kBlurSigmas * sigma + 0.5 : (ratio + 1) / 2 - 1e-6;
  std::vector<Taps> all(new_count);
  for (int to = 0; to < new_count; ++to) {
    const double middle = first + (to + 0.5) * ratio - 0.5;
    Taps& taps = all[to];
    taps.first = std::max(0, static_cast<int>(std::ceil(middle - radius)));
    double sum = 0;
    for (int from = taps.first; from < total && from <= middle + radius; ++from) {
      const double off = std::abs(from - middle);
      const double weight =
          blur > 0 ? std::exp(-off * off / (2 * sigma * sigma)) : std::min(1.0, radius - off + 1e-6);
      taps.weights.push_back(static_cast<float>(weight));
      sum += weight;
    }
    for (float& weight : taps.weights) weight /= static_cast<float>(sum);
  }
  return all;
}

void check_size(const Image& image, const Camera& camera, const std::string& name) {
  if (image.width != camera.width() || image.height != camera.height()) {
    throw InvalidArgument(message(name, " is ", image.width, "x", image.height, " pixels, but its camera is ",
                                  camera.width(), "x", camera.height(),
                                  " (width x height); give the camera that belongs to this image"));
  }
  if (image.pixels.size() != static_cast<std::size_t>(image.width) * image.height) {
    throw InvalidArgument(
        message(name, " is ", image.width, "x", image.height, " but has ", image.pixels.size(), " pixels"));
  }
}

void measure_field(WeightedImage& image) {
  const auto weights = Eigen::ArrayXXf::Map(image.weights.data(), image.width(), image.height());
  const Eigen::ArrayXf by_column = weights.rowwise().sum(), by_row = weights.colwise().sum().transpose();
  const double area = std::max(by_row.sum(), 1.0F);
  const auto centroid = [&](const Eigen::ArrayXf& sums) {
    return (sums * Eigen::ArrayXf::LinSpaced(sums.size(), 0, static_cast<float>(sums.size() - 1))).sum() /
           area;
  };
  image.field_side = std::sqrt(area);
  image.field_centre = {centroid(by_column), centroid(by_row)};
}

}  // namespace

WeightedImage WeightedImage::of(const Xray& xray, const std::string& name) {
  check_size(xray.image, xray.camera, name);
  if (std::min(xray.image.width, xray.image.height) < kFewestPixelsAlong) {
    throw InvalidArgument(message(name, " is ", xray.image.width, "x", xray.image.height,
                                  " pixels; registration needs ", kFewestPixelsAlong, " along each side"));
  }
  WeightedImage image{xray.camera, xray.image.pixels, std::vector<float>(xray.image.pixels.size(), 1)};
  if (xray.mask) {
    check_size(*xray.mask, xray.camera, "the mask of " + name);
    std::ranges::transform(xray.mask->pixels, image.weights.begin(),
                           [](float v) { return v > 0 ? 1.0F : 0.0F; });
  }
  double low = std::numeric_limits<double>::infinity(), high = -low;
  for (std::size_t i = 0; i < image.values.size(); ++i) {
    if (image.weights[i] == 0) continue;
    if (!std::isfinite(image.values[i]))
      throw InvalidArgument(name + " has pixels that are NaN or infinite; replace them, or mask them out");
    low = std::min<double>(low, image.values[i]);
    high = std::max<double>(high, image.values[i]);
  }
  if (low > high)
    throw InvalidArgument("the mask of " + name +
                          " leaves no pixel; it must be above 0 where the image is used");
  if (low == high) {
    throw InvalidArgument(
        message(name, " is blank: every pixel", xray.mask ? " in its mask" : "", " is ", low));
  }
  // From 0 to 1, so that squares stay within float32 whatever the unit.
  for (std::size_t i = 0; i < image.values.size(); ++i)
    image.values[i] = image.weights[i] == 0 ? 0 : static_cast<float>((image.values[i] - low) / (high - low));
  if (!xray.mask) mask_collimation(image);
  measure_field(image);
  return image;
}

double WeightedImage::roughness() const {
  double sum = 0, count = 1e-9;
  for (std::size_t i = 1; i < values.size(); ++i) {
    const float weight = weights[i] * weights[i - 1];
    sum += weight * std::abs(values[i] - values[i - 1]);
    count += weight;
  }
  return sum / count;
}

std::string name_of_xray(std::size_t index, std::size_t count) {
  return count == 1 ? "the X-ray" : message("X-ray ", index + 1);
}

bool is_blank(const Image& image) {
  return std::ranges::adjacent_find(image.pixels, std::not_equal_to()) == image.pixels.end();
}

WeightedImage WeightedImage::resampled(const Window& window, int new_width, int new_height,
                                       double blur) const {
  const std::vector<Taps> across = taps_along(width(), window.column, window.width, new_width, blur);
  const std::vector<Taps> down = taps_along(height(), window.row, window.height, new_height, blur);
  WeightedImage result{
      camera.cropped(window.column, window.row, window.width, window.height).resized(new_width, new_height),
      {},
      {}};
  const int begin = across.front().first;
  const int end = across.back().first + static_cast<int>(across.back().weights.size());
  std::vector<float> sums(width()), shares(width());
  for (const Taps& rows : down) {
    std::ranges::fill(sums, 0.0F);
    std::ranges::fill(shares, 0.0F);
    std::size_t line = static_cast<std::size_t>(rows.first) * width();
    for (const float tap : rows.weights) {
      for (int column = begin; column < end; ++column) {
        const float weight = tap * weights[line + column];
        sums[column] += weight * values[line + column];
        shares[column] += weight;
      }
      line += width();
    }
    for (const Taps& columns : across) {
      float sum = 0, share = 0;
      for (std::size_t i = 0; i < columns.weights.size(); ++i) {
        sum += columns.weights[i] * sums[columns.first + i];
        share += columns.weights[i] * shares[columns.first + i];
      }
      result.values.push_back(share > 0 ? sum / share : 0);
      result.weights.push_back(share);
    }
  }
  return result;
}

}  // namespace drrkit::registration

namespace drrkit {

Image find_field(const Image& image) {
  Image field{image.width, image.height, std::vector<float>(image.pixels.size(), 1)};
  if (registration::is_blank(image) || std::min(image.width, image.height) < registration::kFewestPixelsAlong)
    return field;
  field.pixels =
      registration::WeightedImage::of({image, Camera({image.width, image.height}, {})}, "the image").weights;
  return field;
}

}  // namespace drrkit
