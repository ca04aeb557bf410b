#include "drrkit/geometry/ray_bundle.hpp"

#include <cmath>
#include <utility>

#include "geometry/common/angles.hpp"
#include "geometry/src/distortion.hpp"

namespace drrkit {
namespace {

/// `ray_at` takes a pixel to the two ends of its ray, in the camera's frame.
template <typename RayAt>
RayBundle bundle_of(const Camera& camera, const RayAt& ray_at) {
  RayBundle rays{camera.width(), camera.height()};
  for (int row = 0; row < rays.height; ++row) {
    for (int column = 0; column < rays.width; ++column) {
      const auto [start, end] = ray_at(Pixel{static_cast<double>(column), static_cast<double>(row)});
      rays.starts.push_back(camera.world_from_camera() * start);
      rays.ends.push_back(camera.world_from_camera() * end);
    }
  }
  return rays;
}

/// `start_of` takes the end of a ray to its start.
template <typename StartOf>
RayBundle panel_rays(const Panel& panel, const Pose& world_from_camera, DetectorShape shape,
                     const StartOf& start_of) {
  const Camera at_origin(panel, Pose{});
  const double fan = to_degrees(panel.width * panel.pixel_width / panel.sdd);
  require_that(shape == DetectorShape::flat || fan < 180,
               "a curved detector's fan must be under 180 degrees, not ", fan);
  return bundle_of(at_origin.with_pose(world_from_camera), [&](const Pixel& pixel) {
    Point3D end = at_origin.back_project(pixel);
    if (shape == DetectorShape::curved) {
      const double angle = end.x / panel.sdd;
      end = {panel.sdd * std::sin(angle), end.y, panel.sdd * std::cos(angle)};
    }
    return std::pair(start_of(end), end);
  });
}

}  // namespace

RayBundle camera_rays(const Camera& camera) {
  const Camera at_origin = camera.with_pose({});
  return bundle_of(camera,
                   [&](const Pixel& pixel) { return std::pair(Point3D{}, at_origin.back_project(pixel)); });
}

RayBundle camera_rays(const Camera& camera, std::span<const Pixel> pixels) {
  require_that(pixels.size() <= Camera::kMaxPixels, "an image has at most ", Camera::kMaxPixels, " rays");
  RayBundle rays{static_cast<int>(pixels.size()), 1, std::vector(pixels.size(), camera.source())};
  for (const Pixel& pixel : pixels) rays.ends.push_back(camera.back_project(pixel));
  return rays;
}

RayBundle parallel_rays(const Panel& panel, const Pose& world_from_camera) {
  return panel_rays(panel, world_from_camera, DetectorShape::flat, [](const Point3D& end) {
    return Point3D{end.x, end.y, 0};
  });
}

RayBundle curved_rays(const Panel& panel, const Pose& world_from_camera) {
  return panel_rays(panel, world_from_camera, DetectorShape::curved,
                    [](const Point3D&) { return Point3D{}; });
}

RayBundle slot_scan_rays(const Panel& panel, const Pose& world_from_camera, DetectorShape shape) {
  return panel_rays(panel, world_from_camera, shape, [](const Point3D& end) { return Point3D{0, end.y, 0}; });
}

RayBundle distorted_rays(const Camera& camera, std::span<const double> coefficients) {
  const Distortion distortion(coefficients);
  const Camera at_origin = camera.with_pose({});
  const double sdd = camera.sdd();
  return bundle_of(camera, [&](const Pixel& pixel) {
    const Point3D seen = at_origin.back_project(pixel, 1);
    const std::optional<Eigen::Vector2d> point = distortion.undo({seen.x, seen.y});
    if (!point) {
      throw InvalidArgument(message("the distortion folds the image, so that no ray belongs to column ",
                                    pixel.column, ", row ", pixel.row));
    }
    return std::pair(Point3D{}, Point3D{sdd * point->x(), sdd * point->y(), sdd});
  });
}

}  // namespace drrkit
