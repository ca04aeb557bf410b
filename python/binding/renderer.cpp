// Prepared volumes, for the package's own use: drrkit and drrkit.torch are their public faces.
#include "drrkit/renderer/clipping.hpp"
#include "drrkit/renderer/projector.hpp"
#include "python/binding/arrays.hpp"
#include "support/bytes.hpp"

namespace drrkit::python {
namespace {

NumpyArray<float> render_cameras(const Projector& projector, const std::vector<Camera>& cameras) {
  if (cameras.empty()) throw InvalidArgument("there is no camera to render");
  const auto height = static_cast<std::size_t>(cameras[0].height());
  const auto width = static_cast<std::size_t>(cameras[0].width());
  std::vector<float> images(cameras.size() * height * width);
  {
    const nb::gil_scoped_release unlocked;
    projector.render(cameras, images);
  }
  return to_numpy(std::move(images), {cameras.size(), height, width});
}

}  // namespace

void bind_renderer(nb::module_& module) {
  module.attr("WATER_ATTENUATION") = kWaterAttenuation;
  module.attr("RAY_DERIVATIVE_PLANES") = kRayDerivativePlanes;
  module.def(
      "device_name",
      [](std::string_view name) {
        return (name == "auto" ? choose_device().device : Device::parse(name)).name();
      },
      "name"_a, WithoutGil());
  module.def(
      "attenuation",
      [](const Volume& volume) {
        const auto [k, j, i] = array_shape(volume.grid());
        return to_numpy(attenuation(volume), {k, j, i});
      },
      "volume"_a);
  module.def(
      "check_quality", [](std::string_view name) { parse_quality(name); }, "name"_a);

  module.def("parse_bytes", &parse_bytes, "text"_a);
  nb::class_<Projector>(module, "Prepared")
      .def(
          "__init__",
          [](Projector* self, const Volume& volume, std::string_view device, std::string_view quality,
             std::uintptr_t stream, std::optional<std::size_t> memory) {
            const nb::gil_scoped_release unlocked;
            new (self) Projector(volume, Device::parse(device), parse_quality(quality), stream_of(stream),
                                 Stepping::bounded, memory);
          },
          "volume"_a, "device"_a, "quality"_a, "stream"_a, "memory"_a.none())
      .def_prop_ro("nbytes", &Projector::bytes)
      .def_prop_ro("warnings", &Projector::warnings)
      .def("sample_count", &Projector::sample_count, "camera"_a)
      .def("render", render_cameras, "cameras"_a)
      .def(
          "render_deformed",
          [](const Projector& self, const Camera& camera, const DisplacementField& field) {
            Image image = (nb::gil_scoped_release(), self.render(camera, field));
            return to_numpy(std::move(image));
          },
          "camera"_a, "field"_a);

  module.def("clipping_warning", clipping_warning, "camera"_a, "volume"_a);
}

}  // namespace drrkit::python
