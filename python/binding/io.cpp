#include "drrkit/io/camera_file.hpp"
#include "drrkit/io/volume_file.hpp"
#include "python/binding/binding.hpp"

namespace drrkit::python {

void bind_io(nb::module_& module) {
  module.def(
      "read_volume", [](const std::filesystem::path& path) { return read_volume(path).volume; }, "path"_a,
      WithoutGil());
  module.def("write_volume", write_volume, "path"_a, "volume"_a, WithoutGil());
  module.def(
      "read_camera", [](const std::filesystem::path& path) { return read_camera(path); }, "path"_a);
  module.def(
      "write_camera",
      [](const std::filesystem::path& path, const Camera& camera) { write_camera(path, camera); }, "path"_a,
      "camera"_a);
}

}  // namespace drrkit::python
