#pragma once

#include <string>

#include "drrkit/geometry/point.hpp"

namespace drrkit {

/// A named position in the world.
struct Landmark {
  std::string name;
  Point3D position;

  bool operator==(const Landmark&) const = default;
};

}  // namespace drrkit
