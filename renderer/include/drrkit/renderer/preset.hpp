#pragma once

#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/geometry/carm.hpp"
#include "drrkit/renderer/physics.hpp"
#include "drrkit/renderer/scene.hpp"

namespace drrkit {

/// A geometry, a beam, a detector and a display that make a typical picture of a CT.
struct DRRKIT_API Preset {
  /// "chest" or "c-arm". Throws InvalidArgument for another name.
  static Preset named(std::string_view name);

  Physics physics;
  double kvp = 0;  ///< these two are what the physics' spectrum is made from
  std::vector<Filter> filters;
  Panel panel;
  double clearance = 0;    ///< mm from the patient's centre to the detector
  double turn = 0;         ///< the degrees by which a job's views stray from PA, around the patient
  double tilt = 0;         ///< and along the patient
  double extend_ends = 0;  ///< as in Body

  /// About the grid's centre, for a beam at these angles from the named view. The clearance grows where the
  /// grid needs it, and a square field has no more rows than the grid is long.
  CArm arm(const Grid& grid, View view = View::pa, double primary = 0, double secondary = 0) const;
  /// The CT without its table, and with its ends extended.
  Body body(const Volume& ct) const;
};

}  // namespace drrkit
