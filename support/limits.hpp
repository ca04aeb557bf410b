// The ranges that several libraries check.
#pragma once

#include <string_view>

#include "drrkit/error.hpp"
#include "support/message.hpp"

namespace drrkit {

/// In keV. The tables of data/physics span these energies and voltages.
constexpr double kLowestEnergy = 1, kHighestEnergy = 500;
constexpr double kLowestKvp = 40, kHighestKvp = 150;
/// In a pixel of the open beam.
constexpr double kFewestPhotons = 1e-3, kMostPhotons = 1e15;

/// A label's id is below this, up to which a float32 holds every whole number.
constexpr int kLabelIdLimit = 1 << 24;

/// The most that deflate shrinks anything by.
constexpr unsigned long kBestDeflateRatio = 1032;

/// Of a body past its ends, in mm.
constexpr double kFarthestExtension = 1000;

/// Throws InvalidArgument outside the range, and for NaN.
inline void require_within(std::string_view name, double value, double least, double most) {
  if (!(value >= least && value <= most))
    throw InvalidArgument(message(name, " is ", value, "; it must be from ", least, " to ", most));
}

}  // namespace drrkit
