#include <sys/resource.h>

#include <cmath>
#include <csignal>

#include "tests/io/fixture.hpp"

namespace drrkit::test {
namespace {

using ImageFiles = Files;

std::vector<float> grey_levels(const std::filesystem::path& path, const Image& image) {
  create_directories(path.parent_path());
  write_image(path, image);
  return read_xray(path, {.air = 0, .log_scale = 1}).image.pixels;
}

/// A body whose thickness grows from 2 to 6 along `length` pixels, then blank pixels.
Image wedge(int length) {
  Image image{100, 100, std::vector<float>(10000, 0)};
  for (int n = 0; n < length; ++n)
    image.pixels[n] = 2 + 4.0F * static_cast<float>(n) / static_cast<float>(length);
  return image;
}

TEST_F(ImageFiles, FloatsComeBackBitForBit) {
  const Image image{3, 2, {0, -1.5F, 1e-30F, 7.25F, 0.1F, 30}};
  for (const char* name : {"a.npy", "a.tif", "A.TIFF"}) {
    write_image(put(name, "old"), image);
    const LoadedXray back = read_xray(path(name));
    EXPECT_EQ(back.image.width, 3);
    EXPECT_EQ(back.image.pixels, image.pixels);
    EXPECT_THAT(back.notes, IsEmpty());
  }
}

TEST_F(ImageFiles, APngShowsTheBodyWhateverSurroundsIt) {
  for (const int length : {100, 5000}) {
    const std::vector<float> plain = grey_levels(path("a.png"), wedge(length));
    EXPECT_EQ(plain.back(), 0);
    EXPECT_NEAR(plain[0], 255 * 2 / 6.0, 3);
    EXPECT_NEAR(plain[length / 2], 255 * 4 / 6.0, 3);
    // An implant over a tenth of the body leaves most of the contrast.
    Image metal = wedge(length);
    std::fill_n(metal.pixels.end() - length / 10, length / 10, 60.0F);
    const std::vector<float> with_metal = grey_levels(path("a.png"), metal);
    EXPECT_EQ(with_metal.back(), 255);
    EXPECT_GT(with_metal[length - 1] - with_metal[0], 0.55 * (plain[length - 1] - plain[0]));
  }
  EXPECT_THAT(grey_levels(path("a.png"), {2, 1, {0, 0}}), ElementsAre(0, 0));
  EXPECT_THAT(grey_levels(path("a.png"), {4, 1, {0, 1, NAN, INFINITY}}), ElementsAre(0, 255, 0, 255));
}

TEST_F(ImageFiles, ABadPathFailsBeforeTheWork) {
  put("folder.png/a", "");
  EXPECT_ERROR(check_image_path(path("a.jpg")), FileError, ".png, .tiff or .npy");
  EXPECT_ERROR(check_image_path(path("absent/a.png")), FileError, "does not exist");
  EXPECT_ERROR(check_image_path(path("folder.png")), FileError, "is a folder");
  EXPECT_ERROR(write_image(path("a.png"), Image{2, 2, {1}}), InvalidArgument, "1 pixels");
}

TEST_F(ImageFiles, AFullDiskIsNoticedAndLeavesTheOldFile) {
  Random random(2);
  Image noise{100, 100, std::vector<float>(10000)};
  for (float& pixel : noise.pixels) pixel = static_cast<float>(random.uniform(0, 5));
  const Volume volume(Grid::centred({100, 100, 1}, {1, 1, 1}), noise.pixels);
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  for (const std::string name : {"a.png", "a.tiff", "a.npy", "a.nii", "a.nii.gz"}) {
    const auto file = put(message(name, " folder/", name), "old");
    const rlimit small{5000, before.rlim_max};
    setrlimit(RLIMIT_FSIZE, &small);
    const std::string text =
        refusal([&] { name.starts_with("a.nii") ? write_volume(file, volume) : write_image(file, noise); });
    setrlimit(RLIMIT_FSIZE, &before);
    EXPECT_THAT(text, HasSubstr(name + ": File too large"));
    EXPECT_EQ(read_bytes(file), "old");
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(file.parent_path()), {}), 1);
  }
  std::signal(SIGXFSZ, handler);
}

}  // namespace
}  // namespace drrkit::test
