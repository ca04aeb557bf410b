#include "drrkit/io/image_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <system_error>

#include "drrkit/geometry/camera.hpp"
#include "io/src/arrays/writers.hpp"
#include "support/atomic_file.hpp"

namespace drrkit::io {

std::vector<std::uint8_t> windowed(const Image& image) {
  std::vector<float> shown;
  std::ranges::copy_if(image.pixels, std::back_inserter(shown), [](float v) { return std::isfinite(v); });
  std::vector<std::uint8_t> grey(image.pixels.size(), 0);
  if (shown.empty()) return grey;
  const auto quantile = [&](double share) -> double {
    const auto at =
        shown.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(shown.size() - 1));
    std::nth_element(shown.begin(), at, shown.end());
    return *at;
  };
  const double black = quantile(0.002);
  // Air in a CT is not quite blank. Its level is judged against the mean, which a little metal hardly moves.
  double mean = 0;
  for (const float value : shown) mean += (value - black) / static_cast<double>(shown.size());
  std::erase_if(shown, [&](float value) { return value <= black + std::max(0.1 * mean, 0.0); });
  if (shown.empty()) return grey;
  // Nor does a plateau at the top count: the dark surround of a round field, say.
  if (const auto [least, most] = std::ranges::minmax(shown); least < most) std::erase(shown, float{most});
  const double upper_quartile = quantile(0.75);
  const double white = std::min(quantile(0.998), upper_quartile + 0.9 * (upper_quartile - black));
  std::ranges::transform(image.pixels, grey.begin(), [&](float value) {
    const double level = (value - black) / (white - black);
    return static_cast<std::uint8_t>(level > 0 ? 255 * std::min(level, 1.0) + 0.5 : 0);
  });
  return grey;
}

}  // namespace drrkit::io

namespace drrkit {

void check_image_path(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  const auto fail = [&](const std::string& cause) {
    throw FileError(message("cannot write ", path.string(), ": ", cause));
  };
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) fail("it is a folder");
  if (std::ranges::none_of(std::array{".png", ".tiff", ".tif", ".npy"},
                           [&](const char* ending) { return io::has_ending(path, ending); })) {
    fail("an image's name must end in .png, .tiff or .npy");
  }
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  if (!fs::is_directory(folder, ignored)) fail(message("the folder ", folder.string(), " does not exist"));
  if (!fs::is_symlink(path, ignored) && access(folder.c_str(), W_OK | X_OK) != 0) {
    fail(std::generic_category().message(errno));
  }
}

void write_image(const std::filesystem::path& path, const Image& image) {
  Camera::check_detector(image.width, image.height, 1);
  if (image.pixels.size() != static_cast<std::size_t>(image.width) * image.height) {
    throw InvalidArgument(message("an image of ", image.width, "x", image.height, " cannot have ",
                                  image.pixels.size(), " pixels"));
  }
  check_image_path(path);
  if (io::has_ending(path, ".png")) {
    write_atomically(path, io::encode_png(image.width, image.height, io::windowed(image)));
  } else {
    write_atomically(path, io::has_ending(path, ".npy")
                               ? io::encode_npy(image.pixels, {image.height, image.width})
                               : io::encode_tiff(image));
  }
}

}  // namespace drrkit
