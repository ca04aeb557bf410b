#pragma once

#include <string_view>

#include "drrkit/api.hpp"
#include "drrkit/geometry/camera.hpp"
#include "drrkit/geometry/grid.hpp"

namespace drrkit {

/// The named views. All are head up.
enum class View {
  ap,       ///< from the front, with the patient's left on the image's right
  pa,       ///< from the back, with the patient's left on the image's right
  lateral,  ///< from the patient's right, with the front on the image's right
};

/// Throws InvalidArgument unless `name` is "ap", "pa" or "lateral".
DRRKIT_API View parse_view(std::string_view name);

/// A source and a detector that turn together about a point.
struct DRRKIT_API CArm {
  Panel panel;
  double sod = 750;  ///< mm from the source to the isocentre
  Point3D isocentre;

  /// An arm about the grid's centre, with the default distances. Those grow where the grid needs it, so
  /// that neither the source nor the detector enters it at any angle.
  static CArm around(const Grid& grid);

  /// The camera at the positioner angles of DICOM PS3.3 C.8.7.5.1.2, in degrees: the primary angle is
  /// positive towards the patient's left (LAO), the secondary towards the head (cranial). The image is
  /// seen from the detector, as on the machine's monitor.
  Camera camera(double primary, double secondary) const;
  Camera camera(View view) const;
  /// The angles count from a named view, and the image hangs as that view's does: `ap` and `lateral` are seen
  /// from the source, and so mirror the monitor's image.
  Camera camera(View view, double primary, double secondary) const;
};

/// `camera` with a centred detector of square pixels that just holds the grid's whole shadow, and has
/// `longer_side` pixels along its longer side. Throws InvalidArgument if the grid reaches behind the source.
DRRKIT_API Camera frame(const Camera& camera, const Grid& grid, int longer_side = 512);

}  // namespace drrkit
