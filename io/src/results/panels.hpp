// The parts of the pictures that show a registration.
#pragma once

#include <Eigen/Core>
#include <array>
#include <cstdint>
#include <string_view>

#include "drrkit/io/result_file.hpp"

namespace drrkit::io {

constexpr int kPanelSide = 480;
/// The colours of edges: green for a fit, and red for a start or a frame that is not matched.
constexpr std::array<std::uint8_t, 3> kGreen{0, 230, 90}, kRed{255, 70, 40};

using Plane = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Crop = std::array<Eigen::Index, 4>;  ///< {top, left, height, width}

/// Throws InvalidArgument unless they all have the first one's size, and pixels to fill it.
void require_one_size(std::initializer_list<const Image*> images);

/// The part of the image where the DRRs show anything, with a margin.
Crop crop_box(const Comparison& view);

/// Grey levels of a part of the image, scaled to fit a panel.
Plane panel_of(const Image& image, const Crop& crop);

/// Edge strength from 0 to 1: the Sobel magnitude, after non-maximum suppression.
Plane edges_of(const Plane& grey);

/// Writes white on black in a corner, and clears the edges there. What is not ASCII becomes a question mark.
void add_caption(std::string_view text, bool at_top, Plane& grey, Plane& edges);

}  // namespace drrkit::io
