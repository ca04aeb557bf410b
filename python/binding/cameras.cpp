#include "drrkit/geometry/carm.hpp"
#include "drrkit/geometry/ray_bundle.hpp"
#include "python/binding/records.hpp"

namespace drrkit::python {
namespace {

void bind_panel(nb::module_& module) {
  const Panel usual;
  nb::class_<Panel> panel(module, "Panel", "A flat detector, centred on the beam. Lengths are mm.");
  panel
      .def(
          "__init__",
          [](Panel* self, int width, int height, double pixel_width, std::optional<double> pixel_height,
             double sdd) {
            new (self) Panel{width, height, pixel_width, pixel_height.value_or(pixel_width), sdd};
          },
          "width"_a = usual.width, "height"_a = usual.height, "pixel_width"_a = usual.pixel_width,
          "pixel_height"_a = nb::none(), "sdd"_a = usual.sdd)
      .def_ro("width", &Panel::width)
      .def_ro("height", &Panel::height)
      .def_ro("pixel_width", &Panel::pixel_width)
      .def_ro("pixel_height", &Panel::pixel_height)
      .def_ro("sdd", &Panel::sdd);
  add_keywords(panel, {"width", "height", "pixel_width", "pixel_height", "sdd"}, false);
  pickle_as_call(panel, [](const Panel& p) {
    return nb::make_tuple(p.width, p.height, p.pixel_width, p.pixel_height, p.sdd);
  });
}

void bind_camera(nb::module_& module) {
  nb::class_<Camera> camera(module, "Camera", "A point source at the origin, and a detector at z = sdd.");
  camera
      .def(
          "__init__",
          [](Camera* self, int width, int height, double sdd, const Eigen::Matrix3d& k,
             const Eigen::Matrix4d& pose) {
            new (self) Camera(width, height, sdd, k, Pose::from_matrix(pose));
          },
          "width"_a, "height"_a, "sdd"_a, "K"_a, "world_from_camera"_a)
      .def_static("look_at", &Camera::look_at, "panel"_a, "source"_a, "target"_a,
                  "up"_a.sig("...") = Vector3D{0, 0, 1})
      .def_static("from_projection_matrix", &Camera::from_projection_matrix, "matrix"_a, "width"_a,
                  "height"_a, "sdd"_a, "in_front"_a,
                  "`in_front`, such as the volume's centre, settles the beam's direction.")
      .def_prop_ro("width", &Camera::width)
      .def_prop_ro("height", &Camera::height)
      .def_prop_ro("sdd", &Camera::sdd)
      .def_prop_ro("K", &Camera::intrinsics)
      .def_prop_ro("world_from_camera", [](const Camera& c) { return c.world_from_camera().matrix(); })
      .def_prop_ro("pose", &Camera::world_from_camera, "`world_from_camera` as a Pose.")
      .def_prop_ro("source", &Camera::source)
      .def_prop_ro("pixel_width", &Camera::pixel_width)
      .def_prop_ro("pixel_height", &Camera::pixel_height)
      .def_prop_ro("is_mirrored", &Camera::is_mirrored)
      .def_prop_ro("projection_matrix", &Camera::projection_matrix)
      .def(
          "project",
          [](const Camera& c, const Point3D& point) {
            const Pixel pixel = c.project(point);
            return std::pair(pixel.column, pixel.row);
          },
          "point"_a, "(column, row); NaN behind the source.")
      .def(
          "back_project",
          [](const Camera& c, double column, double row, std::optional<double> depth) {
            return c.back_project({column, row}, depth.value_or(c.sdd()));
          },
          "column"_a, "row"_a, "depth"_a = nb::none(),
          "The point on a pixel's ray; by default, on the detector.")
      .def("sees", &Camera::sees, "grid"_a)
      .def("cropped", &Camera::cropped, "column"_a, "row"_a, "width"_a, "height"_a)
      .def("resized", &Camera::resized, "width"_a, "height"_a)
      .def("mirrored", &Camera::mirrored)
      .def(
          "with_pose",
          [](const Camera& c, const Eigen::Matrix4d& pose) { return c.with_pose(Pose::from_matrix(pose)); },
          "world_from_camera"_a)
      .def("framing", frame, "grid"_a, "longer_side"_a = 512,
           "This camera, with a detector that holds the whole grid.")
      .def("__repr__", [](const Camera& c) {
        const Point3D s = c.source();
        return message("<Camera ", c.width(), "x", c.height(), ", sdd ", c.sdd(), ", source (", s.x, ", ",
                       s.y, ", ", s.z, ")>");
      });
  compare_as_value(camera);
  pickle_as_call(camera, [](const Camera& c) {
    return nb::make_tuple(c.width(), c.height(), c.sdd(), c.intrinsics(), c.world_from_camera().matrix());
  });
  module.def("check_detector", Camera::check_detector, "width"_a, "height"_a, "sdd"_a);
}

/// [2, H, W, 3]: the starts, and the ends.
NumpyArray<double> points_of(const RayBundle& rays) {
  std::vector<double> values;
  for (const auto* points : {&rays.starts, &rays.ends}) {
    for (const auto& [x, y, z] : *points) values.insert(values.end(), {x, y, z});
  }
  return to_numpy(std::move(values),
                  {2, static_cast<std::size_t>(rays.height), static_cast<std::size_t>(rays.width), 3});
}

/// In the camera's frame. drrkit.torch moves them, so that the pose has a gradient.
void bind_ray_bundles(nb::module_& module) {
  module.def("parallel_rays", [](const Panel& panel) { return points_of(parallel_rays(panel)); });
  module.def("curved_rays", [](const Panel& panel) { return points_of(curved_rays(panel)); });
  module.def("slot_scan_rays", [](const Panel& panel, bool is_curved) {
    return points_of(slot_scan_rays(panel, {}, is_curved ? DetectorShape::curved : DetectorShape::flat));
  });
  module.def("distorted_rays", [](const Camera& camera, const std::vector<double>& coefficients) {
    return points_of(distorted_rays(camera, coefficients));
  });
}

}  // namespace

void bind_cameras(nb::module_& module) {
  bind_panel(module);
  bind_camera(module);
  bind_ray_bundles(module);
  nb::class_<CArm> arm(module, "CArm", "A source and a detector that turn together about a point.");
  arm.def(nb::init<Panel, double, Point3D>(), "panel"_a.sig("...") = Panel{}, "sod"_a = CArm{}.sod,
          "isocentre"_a.sig("...") = Point3D{})
      .def_static("around", &CArm::around, "grid"_a,
                  "About the grid's centre, and clear of it at every angle.")
      .def_ro("panel", &CArm::panel)
      .def_ro("sod", &CArm::sod)
      .def_ro("isocentre", &CArm::isocentre)
      .def("camera", nb::overload_cast<double, double>(&CArm::camera, nb::const_), "primary"_a = 0.0,
           "secondary"_a = 0.0, "At DICOM's positioner angles, in degrees.")
      .def(
          "view",
          [](const CArm& a, std::string_view name, double primary, double secondary) {
            return a.camera(parse_view(name), primary, secondary);
          },
          "name"_a, "primary"_a = 0.0, "secondary"_a = 0.0,
          "'ap', 'pa' or 'lateral', or turned from there by those degrees.");
  add_keywords(arm, {"panel", "sod", "isocentre"}, false);
  pickle_as_call(arm, [](const CArm& a) { return nb::make_tuple(a.panel, a.sod, a.isocentre); });
}

}  // namespace drrkit::python
