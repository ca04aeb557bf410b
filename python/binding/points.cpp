// Points, vectors, landmarks and poses.
#include "drrkit/geometry/landmark.hpp"
#include "drrkit/geometry/pose.hpp"
#include "python/binding/binding.hpp"

namespace drrkit::python {
namespace {

constexpr const char* kPoseDoc =
    R"doc(A proper rigid motion: a rotation, and then a translation in mm.

`a @ b` is the motion `b` followed by `a`. `a @ point` moves a Point3D, and `a @ vector` only turns a
Vector3D. NumPy takes a Pose as its [4, 4] matrix.

`Pose()` is the identity. Otherwise give `matrix`, or the other two arguments.

Args:
    matrix: a homogeneous [4, 4] matrix.
    rotation: [3, 3]. If it is within 1e-3 of orthonormal, it becomes the nearest true rotation. A
        reflection is refused.
    translation: (x, y, z), in mm.

Example:
    >>> import drrkit
    >>> turn = drrkit.Pose.from_axis_angle((0, 0, 1), 90)
    >>> motion = drrkit.Pose.from_translation((0, 0, 5)) @ turn
    >>> [round(mm) for mm in motion @ drrkit.Point3D(10, 0, 0)]
    [0, 10, 5])doc";

constexpr const char* kVectorDoc =
    R"doc(A displacement in mm or a direction, which a Pose turns and does not move.

Vectors add, subtract and scale. Wherever one is taken, a tuple, list or array of three numbers will do.

Args:
    x, y, z: the components. In the world they are along L, P and S.
    xyz: all three as one sequence, in their place.)doc";

constexpr const char* kPointDoc =
    R"doc(A position. In the world it is LPS, in mm.

A point plus or minus a Vector3D is a point, and the difference of two points is a Vector3D. Wherever
one is taken, a tuple, list or array of three numbers will do.

Args:
    x, y, z: the coordinates. In the world they rise to the patient's left, back and head.
    xyz: all three as one sequence, in their place.)doc";

constexpr const char* kLandmarkDoc =
    R"doc(A named point, which a Simulator can project along with its images.

Args:
    name: what to call it.
    position: in the world (LPS, mm).)doc";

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
      .def_ro("x", &T::x, "The x coordinate, which in the world rises to the patient's left.")
      .def_ro("y", &T::y, "The y coordinate, which in the world rises to the patient's back.")
      .def_ro("z", &T::z, "The z coordinate, which in the world rises to the patient's head.")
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
  nb::class_<Pose> pose(module, "Pose", kPoseDoc);
  pose.def(nb::init<>())
      .def(
          "__init__",
          [](Pose* self, const Eigen::Matrix4d& matrix) { new (self) Pose(Pose::from_matrix(matrix)); },
          "matrix"_a)
      .def(nb::init<const Eigen::Matrix3d&, const Vector3D&>(), "rotation"_a, "translation"_a)
      .def_static("from_translation", &Pose::from_translation, "translation"_a,
                  "A translation by (x, y, z) mm, with no rotation.")
      .def_static("from_axis_angle", &Pose::from_axis_angle, "axis"_a, "degrees"_a,
                  "centre"_a.sig("...") = Point3D{},
                  "A right-handed turn by `degrees` about the line through `centre` along `axis`. The centre "
                  "is in mm, and by default is the origin.")
      .def_static("exp", &Pose::exp, "twist"_a,
                  "The exponential of a twist [6], which is three components of translation in mm and then "
                  "three of rotation in radians.")
      .def("log", &Pose::log,
           "The twist [6] that `exp` takes to this pose, in mm and then radians. Its angle is at most pi.")
      .def_prop_ro("rotation", &Pose::rotation, "The rotation, as float64 [3, 3].")
      .def_prop_ro("translation", &Pose::translation, "The translation in mm, which follows the rotation.")
      .def_prop_ro("matrix", &Pose::matrix, "The homogeneous matrix, as float64 [4, 4].")
      .def("inverse", &Pose::inverse, "The motion that undoes this one.")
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
  bind_triple<Vector3D>(module, "Vector3D", kVectorDoc)
      .def("dot", &Vector3D::dot, "other"_a, "The dot product with `other`.")
      .def("cross", &Vector3D::cross, "other"_a, "The right-handed cross product of this vector and `other`.")
      .def("norm", &Vector3D::norm, "The vector's length.")
      .def("normalized", &Vector3D::normalized, "The vector of length 1 in the same direction.")
      .def(-nb::self)
      .def(nb::self + nb::self)
      .def(nb::self - nb::self)  // NOLINT(misc-redundant-expression)
      .def(nb::self * double())
      .def(double() * nb::self)
      .def(nb::self / double());
  bind_triple<Point3D>(module, "Point3D", kPointDoc)
      .def(nb::self + Vector3D())
      .def(nb::self - nb::self)  // NOLINT(misc-redundant-expression)
      .def(nb::self - Vector3D());

  nb::class_<Landmark> landmark(module, "Landmark", kLandmarkDoc);
  landmark.def(nb::init<std::string, Point3D>(), "name"_a, "position"_a)
      .def_ro("name", &Landmark::name, "The landmark's name.")
      .def_ro("position", &Landmark::position, "The landmark's position in the world (LPS, mm).")
      .def("__repr__",
           [](const Landmark& l) { return nb::str("Landmark({!r}, {})").format(l.name, l.position); });
  compare_as_value(landmark);
  pickle_as_call(landmark, [](const Landmark& l) { return nb::make_tuple(l.name, l.position); });

  bind_pose(module);
}

}  // namespace drrkit::python
