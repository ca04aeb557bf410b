#include "drrkit/geometry/carm.hpp"
#include "drrkit/geometry/ray_bundle.hpp"
#include "python/binding/reprs.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kPanelDoc =
    R"doc(A flat detector, centred on the beam.

Args:
    width: the number of columns.
    height: the number of rows.
    pixel_width: in mm, on the detector.
    pixel_height: in mm. By default the pixels are square.
    sdd: the distance from the source to the detector, in mm.)doc";

constexpr const char* kCameraDoc =
    R"doc(A point source and a flat detector, placed in the world.

In the camera's frame the source is the origin, x points to higher columns, y to higher rows, and the
detector is the plane z = sdd. A ray ends there. Pixel centres are at whole (column, row), and row 0 is
the top.

Args:
    width: the number of columns.
    height: the number of rows.
    sdd: the distance from the source to the detector, in mm.
    K: the intrinsics `[[fx, skew, cx], [0, fy, cy], [0, 0, 1]]`, in pixels. A negative fx mirrors the
        image.
    world_from_camera: a Pose or a rigid [4, 4] matrix, from the camera's frame to the world (LPS, mm).

Example:
    >>> import drrkit
    >>> panel = drrkit.Panel(width=101, height=101, pixel_width=2.0, sdd=1000)
    >>> camera = drrkit.Camera.look_at(panel, source=(0, -500, 0), target=(0, 0, 0))
    >>> camera.project((10, 0, 0))  # 10 mm to the patient's left, magnified twice
    (60.0, 50.0))doc";

constexpr const char* kLookAtDoc =
    R"doc(A camera that has `target` in the middle of its image.

Args:
    panel: the detector, and its distance from the source.
    source: the source's position in the world (LPS, mm).
    target: a point of the world on the central ray.
    up: the direction of the world that is up in the image. By default it is (0, 0, 1), to the head.)doc";

constexpr const char* kFromProjectionMatrixDoc =
    R"doc(The camera that has this projection matrix.

Args:
    matrix: [3, 4], of any scale and sign, from the world (LPS, mm) to homogeneous (column, row).
    width: the number of columns.
    height: the number of rows.
    sdd: the distance from the source to the detector, in mm.
    in_front: a point of the world in front of the source, such as the volume's centre. It settles the
        beam's direction, which the matrix leaves open.)doc";

constexpr const char* kCArmDoc =
    R"doc(A source and a detector that turn together about a point, the isocentre.

Args:
    panel: the detector, and its distance from the source. By default it is `Panel()`.
    sod: the distance from the source to the isocentre, in mm.
    isocentre: in the world (LPS, mm). By default it is the origin; a CT's is usually `ct.centre`.

Example:
    >>> import drrkit
    >>> ct = drrkit.make_phantom(8).ct
    >>> arm = drrkit.CArm(drrkit.Panel(65, 65, 8.0), isocentre=ct.centre)
    >>> lao_cranial = arm.camera(primary=30, secondary=15)
    >>> [round(each) for each in lao_cranial.project(ct.centre)]
    [32, 32])doc";

constexpr const char* kArmCameraDoc =
    R"doc(The camera at DICOM's positioner angles. At 0 and 0 the beam runs from back to front.

The image is head up and seen from the detector, as on the machine's monitor, so its fx is negative.

Args:
    primary: the degrees by which the detector turns towards the patient's left (LAO).
    secondary: the degrees by which it tilts towards the head (cranial).)doc";

constexpr const char* kArmViewDoc =
    R"doc(The camera of a named view, whose image hangs as a radiograph does.

Args:
    name: "ap" or "pa", with the patient's left on the image's right; or "lateral", from the patient's
        right and with the front on the image's right.
    primary: degrees that are added to the view's primary angle, as `camera` counts it.
    secondary: degrees that are added to its secondary angle.)doc";

void bind_panel(nb::module_& module) {
  const Panel usual;
  nb::class_<Panel> panel(module, "Panel", kPanelDoc);
  panel
      .def(
          "__init__",
          [](Panel* self, int width, int height, double pixel_width, std::optional<double> pixel_height,
             double sdd) {
            new (self) Panel{width, height, pixel_width, pixel_height.value_or(pixel_width), sdd};
          },
          "width"_a = usual.width, "height"_a = usual.height, "pixel_width"_a = usual.pixel_width,
          "pixel_height"_a = nb::none(), "sdd"_a = usual.sdd)
      .def_ro("width", &Panel::width, "The number of columns.")
      .def_ro("height", &Panel::height, "The number of rows.")
      .def_ro("pixel_width", &Panel::pixel_width, "The width of a pixel on the detector, in mm.")
      .def_ro("pixel_height", &Panel::pixel_height, "The height of a pixel on the detector, in mm.")
      .def_ro("sdd", &Panel::sdd, "The distance from the source to the detector, in mm.");
  add_keywords(panel, {"width", "height", "pixel_width", "pixel_height", "sdd"}, false);
  pickle_as_call(panel, [](const Panel& p) {
    return nb::make_tuple(p.width, p.height, p.pixel_width, p.pixel_height, p.sdd);
  });
}

void bind_camera(nb::module_& module) {
  nb::class_<Camera> camera(module, "Camera", kCameraDoc);
  camera
      .def(
          "__init__",
          [](Camera* self, int width, int height, double sdd, const Eigen::Matrix3d& k,
             const Eigen::Matrix4d& pose) {
            new (self) Camera(width, height, sdd, k, Pose::from_matrix(pose));
          },
          "width"_a, "height"_a, "sdd"_a, "K"_a, "world_from_camera"_a)
      .def_static("look_at", &Camera::look_at, "panel"_a, "source"_a, "target"_a,
                  "up"_a.sig("...") = Vector3D{0, 0, 1}, kLookAtDoc)
      .def_static("from_projection_matrix", &Camera::from_projection_matrix, "matrix"_a, "width"_a,
                  "height"_a, "sdd"_a, "in_front"_a, kFromProjectionMatrixDoc)
      .def_prop_ro("width", &Camera::width, "The number of columns.")
      .def_prop_ro("height", &Camera::height, "The number of rows.")
      .def_prop_ro("sdd", &Camera::sdd, "The distance from the source to the detector, in mm.")
      .def_prop_ro("K", &Camera::intrinsics,
                   "The intrinsics `[[fx, skew, cx], [0, fy, cy], [0, 0, 1]]` in pixels, as float64 [3, 3].")
      .def_prop_ro(
          "world_from_camera", [](const Camera& c) { return c.world_from_camera().matrix(); },
          "The float64 [4, 4] matrix from the camera's frame to the world (LPS, mm).")
      .def_prop_ro("pose", &Camera::world_from_camera,
                   "The motion from the camera's frame to the world, which is `world_from_camera` as a Pose.")
      .def_prop_ro("source", &Camera::source, "The source's position in the world (LPS, mm).")
      .def_prop_ro("pixel_width", &Camera::pixel_width, "The width of a pixel on the detector, in mm.")
      .def_prop_ro("pixel_height", &Camera::pixel_height, "The height of a pixel on the detector, in mm.")
      .def_prop_ro("is_mirrored", &Camera::is_mirrored,
                   "Whether the image is the mirror of what the source sees, as it is with a negative fx.")
      .def_prop_ro("projection_matrix", &Camera::projection_matrix,
                   "The float64 [3, 4] matrix that takes a point of the world (LPS, mm) to (column, row, 1) "
                   "times its depth.")
      .def(
          "project",
          [](const Camera& c, const Point3D& point) {
            const Pixel pixel = c.project(point);
            return std::pair(pixel.column, pixel.row);
          },
          "point"_a,
          "The (column, row) at which a point of the world (LPS, mm) appears. Both are NaN unless it is in "
          "front of the source.")
      .def(
          "back_project",
          [](const Camera& c, double column, double row, std::optional<double> depth) {
            return c.back_project({column, row}, depth.value_or(c.sdd()));
          },
          "column"_a, "row"_a, "depth"_a = nb::none(),
          "The point of the world (LPS, mm) on a pixel's ray, at `depth` mm along the camera's z. By default "
          "it is on the detector.")
      .def("sees", &Camera::sees, "grid"_a, "Whether the ray of any pixel passes through the grid.")
      .def("cropped", &Camera::cropped, "column"_a, "row"_a, "width"_a, "height"_a,
           "The camera of a window of `width` by `height` pixels, whose first pixel is (column, row). It may "
           "reach beyond the image.")
      .def("resized", &Camera::resized, "width"_a, "height"_a,
           "The same detector, edge to edge, divided into `width` by `height` pixels.")
      .def("mirrored", &Camera::mirrored, "The camera of the same rays, with the columns in reverse order.")
      .def(
          "with_pose",
          [](const Camera& c, const Eigen::Matrix4d& pose) { return c.with_pose(Pose::from_matrix(pose)); },
          "world_from_camera"_a,
          "The same detector at another pose, a Pose or [4, 4] from the camera's frame to the world (LPS, "
          "mm).")
      .def("framing", frame, "grid"_a, "longer_side"_a = 512,
           "This camera with a centred detector that just holds the grid's shadow. Its pixels are square, "
           "and its longer side has `longer_side` of them.")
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
  nb::class_<CArm> arm(module, "CArm", kCArmDoc);
  arm.def(nb::init<Panel, double, Point3D>(), "panel"_a.sig("...") = Panel{}, "sod"_a = CArm{}.sod,
          "isocentre"_a.sig("...") = Point3D{})
      .def_static("around", &CArm::around, "grid"_a,
                  "An arm about the grid's centre. Its distances are the default ones, lengthened where the "
                  "source or the detector would enter the grid at some angle.")
      .def_ro("panel", &CArm::panel, "The detector, and its distance from the source.")
      .def_ro("sod", &CArm::sod, "The distance from the source to the isocentre, in mm.")
      .def_ro("isocentre", &CArm::isocentre, "The point of the world (LPS, mm) that the arm turns about.")
      .def("camera", nb::overload_cast<double, double>(&CArm::camera, nb::const_), "primary"_a = 0.0,
           "secondary"_a = 0.0, kArmCameraDoc)
      .def(
          "view",
          [](const CArm& a, std::string_view name, double primary, double secondary) {
            return a.camera(parse_view(name), primary, secondary);
          },
          "name"_a, "primary"_a = 0.0, "secondary"_a = 0.0, kArmViewDoc);
  add_keywords(arm, {"panel", "sod", "isocentre"}, false);
  pickle_as_call(arm, [](const CArm& a) { return nb::make_tuple(a.panel, a.sod, a.isocentre); });
}

}  // namespace drrkit::python
