#pragma once

#include "drrkit/geometry/carm.hpp"

namespace drrkit {

/// The primary angle, in degrees, at which a C-arm has a named view's beam.
constexpr double primary_of(View view) {
  return view == View::pa ? 0 : view == View::ap ? 180 : 90;
}

}  // namespace drrkit
