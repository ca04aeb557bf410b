#include "io/src/results/panels.hpp"

#include <gif_lib.h>

#include <algorithm>
#include <cmath>

#include "io/common/window.hpp"
#include "support/require.hpp"

namespace drrkit::io {

void require_one_size(std::initializer_list<const Image*> images) {
  const Image& first = **images.begin();
  for (const Image* image : images) {
    require_that(image->width == first.width && image->height == first.height && !image->pixels.empty() &&
                     std::ssize(image->pixels) == std::int64_t{image->width} * image->height,
                 "an X-ray and its DRRs must have one size");
  }
}

Crop crop_box(const Comparison& view) {
  const auto plane = [](const Image& image) {
    return Plane::Map(image.pixels.data(), image.height, image.width);
  };
  const Plane shown = plane(view.before).abs() + plane(view.after).abs();
  const auto range = [](const Eigen::ArrayXf& sums) {
    Eigen::Index first = 0, end = sums.size();
    while (first < end && sums[first] == 0) ++first;
    while (end > first && sums[end - 1] == 0) --end;
    const Eigen::Index margin = first == end ? sums.size() : sums.size() / 16;
    first = std::max<Eigen::Index>(0, first - margin);
    return std::pair(first, std::min(sums.size(), end + margin) - first);
  };
  const auto [top, height] = range(shown.rowwise().sum());
  const auto [left, width] = range(shown.colwise().sum().transpose());
  return {top, left, height, width};
}

Plane panel_of(const Image& image, const Crop& crop) {
  const Plane whole =
      Plane::Map(image.pixels.data(), image.height, image.width).block(crop[0], crop[1], crop[2], crop[3]);
  const Eigen::Index longer = std::max(whole.rows(), whole.cols());
  const auto side = [&](Eigen::Index old) {
    return static_cast<int>(std::max<Eigen::Index>(1, old * kPanelSide / longer));
  };
  Image scaled{side(whole.cols()), side(whole.rows()), {}};
  // Each new pixel is the mean of a square of bilinear samples, as many as it covers pixels.
  const int samples = static_cast<int>(longer / kPanelSide) + 1;
  const auto place = [&](int sample, Eigen::Index size) {
    const double at = std::clamp((sample + 0.5) * static_cast<double>(longer) / (kPanelSide * samples) - 0.5,
                                 0.0, static_cast<double>(size - 1));
    return std::tuple(static_cast<Eigen::Index>(at), static_cast<Eigen::Index>(std::ceil(at)),
                      static_cast<float>(at - std::floor(at)));
  };
  scaled.pixels.resize(static_cast<std::size_t>(scaled.width) * scaled.height);
  for (int y = 0; y < scaled.height * samples; ++y) {
    const auto [above, below, down] = place(y, whole.rows());
    const Eigen::ArrayXf row = (1 - down) * whole.row(above) + down * whole.row(below);
    for (int x = 0; x < scaled.width * samples; ++x) {
      const auto [left, right, across] = place(x, whole.cols());
      scaled.pixels[static_cast<std::size_t>(y / samples) * scaled.width + x / samples] +=
          std::lerp(row[left], row[right], across);
    }
  }
  // A silhouette of metal is all near its top, and a window on that would show detail that the detector does
  // not.
  const auto values = Eigen::ArrayXf::Map(scaled.pixels.data(), std::ssize(scaled.pixels));
  const bool is_silhouette =
      2 * (values > 0.75F * values.maxCoeff()).count() > (values > 0).count() && values.minCoeff() == 0;
  const std::vector<std::uint8_t> grey =
      is_silhouette ? windowed(scaled, 0, values.maxCoeff()) : windowed(scaled);
  return Eigen::Array<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>::Map(
             grey.data(), scaled.height, scaled.width)
      .cast<float>();
}

Plane edges_of(const Plane& grey) {
  Plane edges = Plane::Zero(grey.rows(), grey.cols());
  const Eigen::Index rows = grey.rows() - 2, columns = grey.cols() - 2;
  if (rows < 3 || columns < 3) return edges;
  const auto at = [&](int row, int column) { return grey.block(row, column, rows, columns); };
  const Plane across = at(0, 2) + 2 * at(1, 2) + at(2, 2) - at(0, 0) - 2 * at(1, 0) - at(2, 0);
  const Plane down = at(2, 0) + 2 * at(2, 1) + at(2, 2) - at(0, 0) - 2 * at(0, 1) - at(0, 2);
  const Plane magnitude = (across.square() + down.square()).sqrt();
  const float mean = magnitude.sum() / static_cast<float>((magnitude > 0).count() + 1);
  for (Eigen::Index y = 1; y + 1 < rows; ++y) {
    for (Eigen::Index x = 1; x + 1 < columns; ++x) {
      if (magnitude(y, x) <= mean) continue;
      const long dx = std::lround(across(y, x) / magnitude(y, x)),
                 dy = std::lround(down(y, x) / magnitude(y, x));
      if (magnitude(y, x) >= std::max(magnitude(y + dy, x + dx), magnitude(y - dy, x - dx)))
        edges(y + 1, x + 1) = std::min(1.0F, magnitude(y, x) / mean - 1);
    }
  }
  return edges;
}

void add_caption(std::string_view text, bool at_top, Plane& grey, Plane& edges) {
  // The letters are giflib's, at twice their size.
  constexpr Eigen::Index kZoom = 2, kLetter = GIF_FONT_WIDTH * kZoom, kMargin = 4,
                         kHeight = kLetter + 2 * kMargin;
  const Eigen::Index letters = std::min(std::ssize(text), (grey.cols() - 2 * kMargin) / kLetter);
  if (letters <= 0 || grey.rows() < 3 * kHeight) return;
  const Eigen::Index top = at_top ? 0 : grey.rows() - kHeight;
  for (Plane* plane : {&grey, &edges}) plane->block(top, 0, kHeight, letters * kLetter + 2 * kMargin) = 0;
  for (Eigen::Index x = 0; x < letters * kLetter; ++x) {
    const auto code = static_cast<unsigned char>(text[x / kLetter]);
    const unsigned char* rows = GifAsciiTable8x8[code >= ' ' && code <= '~' ? code : '?'];
    for (Eigen::Index y = 0; y < kLetter; ++y)
      grey(top + kMargin + y, kMargin + x) = (rows[y / kZoom] << x % kLetter / kZoom & 0x80) != 0 ? 255 : 0;
  }
}

}  // namespace drrkit::io
