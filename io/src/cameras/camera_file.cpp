#include "drrkit/io/camera_file.hpp"

#include <nlohmann/json.hpp>

#include "io/src/input.hpp"
#include "io/src/text/encoding.hpp"
#include "io/src/text/json.hpp"
#include "support/atomic_file.hpp"

namespace drrkit {

Camera read_camera(const std::filesystem::path& path) {
  using namespace io;
  return reading(path, [&] {
    const Json json = parse_json(read_text(path));
    if (json.contains("version") && integer_at(json, "version") != 1) {
      refuse("it is a camera file of version ", integer_at(json, "version"),
             ", and this drrkit reads version 1; upgrade drrkit");
    }
    return Camera{integer_at(json, "width"), integer_at(json, "height"), number_at(json, "sdd"),
                  matrix_at<3, 3>(json, "K"), Pose::from_matrix(matrix_at<4, 4>(json, "world_from_camera"))};
  });
}

void write_camera(const std::filesystem::path& path, const Camera& camera) {
  write_atomically(path, io::JsonWriter()
                             .number("version", 1)
                             .number("width", camera.width())
                             .number("height", camera.height())
                             .number("sdd", camera.sdd())
                             .matrix("K", camera.intrinsics())
                             .matrix("world_from_camera", camera.world_from_camera().matrix())
                             .text());
}

}  // namespace drrkit
