#include "drrkit/io/image_file.hpp"
#include "io/src/arrays/stored_array.hpp"

namespace drrkit {

LoadedXray read_xray(const std::filesystem::path& path, const XrayOptions& /*options*/) {
  return io::reading(path, [&] {
    const io::StoredArray array = io::open_array(path);
    if (array.type.kind != io::SampleType::Kind::floating || array.size[2] != 1) {
      io::refuse("it is not one frame of floats");
    }
    return LoadedXray{
        {static_cast<int>(array.size[0]), static_cast<int>(array.size[1]), io::read_values(array)}, 1, {}};
  });
}

}  // namespace drrkit
