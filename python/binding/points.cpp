// Points, vectors, landmarks and poses.
#include "drrkit/geometry/landmark.hpp"
#include "drrkit/geometry/pose.hpp"
#include "python/binding/binding.hpp"

namespace drrkit::python {
namespace {

/// Lets an object stand wherever NumPy takes an array.
template <typename Class, typename ToMatrix>
void as_array(Class& bound, ToMatrix to_matrix) {
  bound.def(
      "__array__", [=](const typename Class::Type& self, nb::handle, nb::handle) { return to_matrix(self); },
      "dtype"_a = nb::none(), "copy"_a = nb::none());
}

template <typename T>
nb::class_<T> bind_triple(nb::module_& module, const char* name, const char* doc) {
  nb::class_<T> bound(module, name, doc);
  bound.def(nb::init<double, double, double>(), "x"_a = 0.0, "y"_a = 0.0, "z"_a = 0.0)
      .def(
          "__init__", [](T* self, const Eigen::Vector3d& xyz) { new (self) T(T::from(xyz)); }, "xyz"_a)
      .def_ro("x", &T::x)
      .def_ro("y", &T::y)
      .def_ro("z", &T::z)
      .def(
          "__iter__", [](const T& t) { return nb::iter(nb::make_tuple(t.x, t.y, t.z)); },
          nb::sig("def __iter__(self) -> collections.abc.Iterator[float]"))
      .def("__repr__", [=](const T& t) { return nb::str("{}({}, {}, {})").format(name, t.x, t.y, t.z); });
  as_array(bound, [](const T& t) { return t.eigen(); });
  compare_as_value(bound);
  pickle_as_call(bound, [](const T& t) { return nb::make_tuple(t.x, t.y, t.z); });
  // A tuple, list or array may stand for either, but a point may not stand for a vector.
  nb::implicitly_convertible<nb::tuple, T>();
  nb::implicitly_convertible<nb::list, T>();
  nb::implicitly_convertible<nb::ndarray<nb::ro, nb::shape<3>>, T>();
  return bound;
}

void bind_pose(nb::module_& module) {
  nb::class_<Pose> pose(module, "Pose",
                        "A proper rigid motion. `a @ b` composes, and `a @ point` moves a point.");
  pose.def(nb::init<>())
      .def(
          "__init__",
          [](Pose* self, const Eigen::Matrix4d& matrix) { new (self) Pose(Pose::from_matrix(matrix)); },
          "matrix"_a)
      .def(nb::init<const Eigen::Matrix3d&, const Vector3D&>(), "rotation"_a, "translation"_a)
      .def_static("from_translation", &Pose::from_translation, "translation"_a)
      .def_static("from_axis_angle", &Pose::from_axis_angle, "axis"_a, "degrees"_a,
                  "centre"_a.sig("...") = Point3D{})
      .def_static("exp", &Pose::exp, "twist"_a, "From (translation in mm, rotation in radians).")
      .def("log", &Pose::log)
      .def_prop_ro("rotation", &Pose::rotation)
      .def_prop_ro("translation", &Pose::translation)
      .def_prop_ro("matrix", &Pose::matrix)
      .def("inverse", &Pose::inverse)
      .def(
          "__matmul__", [](const Pose& a, const Pose& b) { return a * b; }, nb::is_operator())
      .def(
          "__matmul__", [](const Pose& a, const Point3D& b) { return a * b; }, nb::is_operator())
      .def(
          "__matmul__", [](const Pose& a, const Vector3D& b) { return a * b; }, nb::is_operator())
      .def("__repr__",
           [](const Pose& p) { return nb::str("Pose({})").format(nb::cast(p.matrix()).attr("tolist")()); });
  as_array(pose, [](const Pose& p) { return p.matrix(); });
  compare_as_value(pose);
  pickle_as_call(pose, [](const Pose& p) { return nb::make_tuple(p.matrix()); });
}

}  // namespace

void bind_points(nb::module_& module) {
  bind_triple<Vector3D>(module, "Vector3D", "A displacement or a direction.")
      .def("dot", &Vector3D::dot, "other"_a)
      .def("cross", &Vector3D::cross, "other"_a)
      .def("norm", &Vector3D::norm)
      .def("normalized", &Vector3D::normalized)
      .def(-nb::self)
      .def(nb::self + nb::self)
      .def(nb::self - nb::self)  // NOLINT(misc-redundant-expression)
      .def(nb::self * double())
      .def(double() * nb::self)
      .def(nb::self / double());
  bind_triple<Point3D>(module, "Point3D", "A position: in the world, LPS millimetres.")
      .def(nb::self + Vector3D())
      .def(nb::self - nb::self)  // NOLINT(misc-redundant-expression)
      .def(nb::self - Vector3D());

  nb::class_<Landmark> landmark(module, "Landmark", "A named position in the world.");
  landmark.def(nb::init<std::string, Point3D>(), "name"_a, "position"_a)
      .def_ro("name", &Landmark::name)
      .def_ro("position", &Landmark::position)
      .def("__repr__",
           [](const Landmark& l) { return nb::str("Landmark({!r}, {})").format(l.name, l.position); });
  compare_as_value(landmark);
  pickle_as_call(landmark, [](const Landmark& l) { return nb::make_tuple(l.name, l.position); });

  bind_pose(module);
}

}  // namespace drrkit::python
