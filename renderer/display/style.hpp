#pragma once

#include "drrkit/renderer/display.hpp"

namespace drrkit {

/// The constants of a machine's processing. Values and contrasts are in widths of the window.
struct Style {
  static Style of(DisplayStyle style);

  /// A band's gains, by its number of pixels along the image's longer side. So an image looks the same at any
  /// resolution.
  double detail_gain(double pixels) const;
  double edge_gain(double pixels) const;

  double detail, coarse_detail, edges;  ///< the greatest gains, beyond the 1 that every band has
  double knee;                          ///< as in Band
  double middle, slope, toe;            ///< as in ToneCurve
};

/// How much a band of that many pixels counts as fine, as middle and as coarse detail.
std::array<double, 3> band_shares(double pixels);

}  // namespace drrkit
