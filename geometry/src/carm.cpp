#include "drrkit/geometry/carm.hpp"

#include <algorithm>
#include <cmath>

#include "drrkit/error.hpp"
#include "geometry/common/angles.hpp"
#include "geometry/common/views.hpp"
#include "support/message.hpp"

namespace drrkit {
namespace {

/// The arm's camera, seen from the source.
Camera camera_along(const CArm& arm, const Vector3D& beam, const Vector3D& up) {
  if (!(arm.sod > 0 && arm.sod <= arm.panel.sdd)) {
    throw InvalidArgument(message("sod is ", arm.sod, " mm; it must be positive, and no more than sdd (",
                                  arm.panel.sdd, " mm)"));
  }
  if (!arm.isocentre.eigen().allFinite()) throw InvalidArgument("the isocentre holds a NaN or an infinity");
  return Camera::look_at(arm.panel, arm.isocentre - arm.sod * beam, arm.isocentre, up);
}

}  // namespace

View parse_view(std::string_view name) {
  if (name == "ap") return View::ap;
  if (name == "pa") return View::pa;
  if (name == "lateral") return View::lateral;
  throw InvalidArgument(message("unknown view '", name, "'; choose ap, pa or lateral"));
}

CArm CArm::around(const Grid& grid) {
  CArm arm;
  arm.isocentre = grid.centre();
  const double radius = grid.radius();
  const double clearance = std::max(arm.panel.sdd - arm.sod, std::ceil(radius));
  arm.sod = std::max(arm.sod, std::ceil(2 * radius));
  arm.panel.sdd = arm.sod + clearance;
  return arm;
}

Camera CArm::camera(double primary, double secondary) const {
  if (!std::isfinite(primary) || !std::isfinite(secondary)) {
    throw InvalidArgument(message("the C-arm's angles must be finite, not ", primary, " and ", secondary));
  }
  const double a = to_radians(primary);
  const double b = to_radians(secondary);
  const Vector3D beam{std::sin(a) * std::cos(b), -std::cos(a) * std::cos(b), std::sin(b)};
  const Vector3D columns{std::cos(a), std::sin(a), 0};
  return camera_along(*this, beam, columns.cross(-beam)).mirrored();
}

Camera CArm::camera(View view) const {
  if (view == View::pa) return camera(0, 0);
  return camera_along(*this, view == View::ap ? Vector3D{0, 1, 0} : Vector3D{1, 0, 0}, {0, 0, 1});
}

Camera CArm::camera(View view, double primary, double secondary) const {
  if (primary == 0 && secondary == 0) return camera(view);
  const Camera on_monitor = camera(primary_of(view) + primary, secondary);
  return view == View::pa ? on_monitor : on_monitor.mirrored();
}

Camera frame(const Camera& camera, const Grid& grid, int longer_side) {
  Camera::check_detector(longer_side, 1, camera.sdd());
  const Pose camera_from_world = camera.world_from_camera().inverse();
  double width_mm = 0;
  double height_mm = 0;
  for (const Point3D& corner : grid.corners()) {
    const Point3D p = camera_from_world * corner;
    if (!(p.z > 0)) {
      throw InvalidArgument(
          "the volume reaches behind the source, so no detector holds it; give a pixel size");
    }
    width_mm = std::max(width_mm, 2 * camera.sdd() * std::abs(p.x) / p.z);
    height_mm = std::max(height_mm, 2 * camera.sdd() * std::abs(p.y) / p.z);
  }
  const double pixel = std::max(width_mm, height_mm) / longer_side;
  const auto count = [&](double mm) {
    return std::clamp(static_cast<int>(std::ceil(mm / pixel)), 1, longer_side);
  };
  const Camera framed({count(width_mm), count(height_mm), pixel, pixel, camera.sdd()},
                      camera.world_from_camera());
  // Keep the direction of both image axes.
  Eigen::Matrix3d k = framed.intrinsics();
  for (const int axis : {0, 1}) k(axis, axis) = std::copysign(k(axis, axis), camera.intrinsics()(axis, axis));
  return {framed.width(), framed.height(), camera.sdd(), k, camera.world_from_camera()};
}

}  // namespace drrkit
