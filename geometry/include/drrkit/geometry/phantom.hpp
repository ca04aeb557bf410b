#pragma once

#include <string>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/landmark.hpp"
#include "drrkit/geometry/volume.hpp"

namespace drrkit {

/// A synthetic CT of an adult's chest, from the neck to the upper abdomen.
struct Phantom {
  Volume ct;
  Volume labels;                         ///< whole numbers on the same grid, 0 for none
  std::vector<std::string> label_names;  ///< indexed by label
  std::vector<Landmark> landmarks;
};

/// The phantom with cubic voxels of `spacing` mm, centred on the world's origin. The anatomy is the same at
/// every spacing and on every call. Throws InvalidArgument unless `spacing` is from 0.5 to 10.
DRRKIT_API Phantom make_phantom(double spacing = 1.5);

}  // namespace drrkit
