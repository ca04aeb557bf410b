// Projections and their derivatives, for the package's own use: drrkit and drrkit.torch are their public
// faces.
#include "drrkit/renderer/live.hpp"
#include "drrkit/renderer/projector.hpp"
#include "drrkit/renderer/tangents.hpp"
#include "python/binding/arrays.hpp"

namespace drrkit::python {
namespace {

/// Something for each of a Geometry's arrays, in their order.
using ByGeometry = std::array<MaybeBorrowed, 3>;

/// The rays of one call. With a detector, `first` and `second` are world_from_camera and K; without one, they
/// are the starts and the ends of free rays. They go through the prepared volume if there is one.
struct Geometry {
  const Projector* prepared;
  std::optional<std::tuple<int, int, double>> detector;
  std::optional<std::string> quality_name;
  MaybeBorrowed placement;
  Borrowed first, second;
  std::uintptr_t handle;

  void project(const MaybeBorrowed& mu, const Borrowed& images, const MaybeBorrowed& record,
               const MaybeBorrowed& jacobian, const MaybeBorrowed& scratch) const {
    const Outputs outputs{images.array(), array_of(record), array_of(jacobian)};
    if (prepared != nullptr) {
      detector ? prepared->render(views(), outputs, stream())
               : prepared->project_rays(rays(), outputs, stream());
    } else if (detector) {
      drrkit::project(mu.value().array(), views(), outputs, stream(), quality(), array_of(scratch));
    } else {
      project_rays(mu.value().array(), rays(), outputs, stream(), quality());
    }
  }

  std::size_t scratch_bytes(const Borrowed& mu) const {
    return detector ? project_scratch_bytes(mu.array(), views(), quality()) : 0;
  }

  void project_deformed(const Borrowed& displacement, const Borrowed& world_from_field,
                        const Borrowed& images, const MaybeBorrowed& record, const Borrowed& scratch) const {
    prepared->render(views(), {displacement.array(), world_from_field.array()},
                     {images.array(), array_of(record)}, scratch.array(), stream());
  }

  void backward_displacement(const Borrowed& displacement, const Borrowed& world_from_field,
                             const Borrowed& by_images, const Borrowed& gradient,
                             const Borrowed& scratch) const {
    prepared->backward_displacement(views(), {displacement.array(), world_from_field.array()},
                                    by_images.array(), gradient.array(), scratch.array(), stream());
  }

  void backproject(const Borrowed& images, const Borrowed& mu, const Borrowed& scratch) const {
    detector ? backward_volume(views(), images.array(), mu.array(), scratch.array(), stream(), quality())
             : backproject_rays(rays(), images.array(), mu.array(), scratch.array(), stream(), quality());
  }

  void backward(const Borrowed& record, const Borrowed& by_images, const ByGeometry& wanted,
                const Borrowed& scratch) const {
    if (!detector) {
      backward_rays(rays(), record.array(), by_images.array(), as<RayGradients>(wanted), scratch.array(),
                    stream(), grid());
    } else if (prepared != nullptr) {
      prepared->backward_geometry(views(), record.array(), by_images.array(), as<GeometryGradients>(wanted),
                                  scratch.array(), stream());
    } else {
      backward_geometry(views(), record.array(), by_images.array(), as<GeometryGradients>(wanted),
                        scratch.array(), stream());
    }
  }

  void project_tangent(const ByGeometry& tangents, const Borrowed& record, const Borrowed& images) const {
    detector ? drrkit::project_tangent(views(), as<GeometryGradients>(tangents), record.array(),
                                       images.array(), stream(), grid())
             : drrkit::project_tangent(rays(), as<RayGradients>(tangents), record.array(), images.array(),
                                       stream(), grid());
  }

  void backproject_tangent(const ByGeometry& tangents, const Borrowed& images, const Borrowed& mu,
                           const Borrowed& scratch) const {
    detector ? drrkit::backproject_tangent(views(), as<GeometryGradients>(tangents), images.array(),
                                           mu.array(), scratch.array(), stream(), quality())
             : drrkit::backproject_tangent(rays(), as<RayGradients>(tangents), images.array(), mu.array(),
                                           scratch.array(), stream(), quality());
  }

  Views views() const {
    const auto [width, height, sdd] = detector.value();
    return {first.array(), second.array(), width, height, sdd, array_of(placement)};
  }
  Rays rays() const { return {first.array(), second.array(), array_of(placement)}; }
  template <typename Gradients>
  static Gradients as(const ByGeometry& arrays) {
    return {array_of(arrays[1]), array_of(arrays[2]), array_of(arrays[0])};
  }
  const Grid* grid() const { return prepared != nullptr ? &prepared->grid() : nullptr; }
  std::optional<Quality> quality() const {
    return quality_name ? std::optional(parse_quality(*quality_name)) : std::nullopt;
  }
  Stream stream() const { return stream_of(handle); }
};

}  // namespace

void bind_projection(nb::module_& module) {
  nb::class_<Geometry>(module, "Geometry")
      .def(nb::init<const Projector*, decltype(Geometry::detector), std::optional<std::string>, MaybeBorrowed,
                    Borrowed, Borrowed, std::uintptr_t>(),
           "prepared"_a.none(), "detector"_a.none(), "quality"_a.none(), "world_from_index"_a.none(),
           "first"_a, "second"_a, "stream"_a)
      .def("project", &Geometry::project, "mu"_a.none(), "images"_a, "record"_a = nb::none(),
           "pose_jacobian"_a = nb::none(), "scratch"_a = nb::none(), WithoutGil())
      .def("scratch_bytes", &Geometry::scratch_bytes, "mu"_a)
      .def("project_deformed", &Geometry::project_deformed, "displacement"_a, "world_from_field"_a,
           "images"_a, "record"_a.none(), "scratch"_a, WithoutGil())
      .def("backward_displacement", &Geometry::backward_displacement, WithoutGil())
      .def("backproject", &Geometry::backproject, WithoutGil())
      .def("backward", &Geometry::backward, WithoutGil())
      .def("project_tangent", &Geometry::project_tangent, WithoutGil())
      .def("backproject_tangent", &Geometry::backproject_tangent, WithoutGil());
  module.def("backward_scratch_bytes", backward_scratch_bytes, "views"_a, "width"_a, "height"_a);
  module.def("ray_scratch_bytes", ray_scratch_bytes, "images"_a, "rays"_a, "voxels"_a);
}

}  // namespace drrkit::python
