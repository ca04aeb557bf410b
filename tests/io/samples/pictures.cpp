#include "tests/io/samples/pictures.hpp"

#include <turbojpeg.h>
#include <webp/encode.h>

#include "tests/io/samples/arrays.hpp"

namespace drrkit::test {
namespace {

const std::uint8_t kRgb[] = {9, 9, 9, 200, 200, 200, 30, 30, 30, 40, 40, 40};  // 2x2

std::string small_jpeg() {
  tjhandle encoder = tjInitCompress();
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  tjCompress2(encoder, kRgb, 2, 0, 2, TJPF_RGB, &bytes, &size, TJSAMP_GRAY, 90, TJFLAG_PROGRESSIVE);
  std::string file(bytes, bytes + size);
  tjFree(bytes);
  tjDestroy(encoder);
  return file;
}

std::string small_webp() {
  std::uint8_t* bytes = nullptr;
  const std::size_t size = WebPEncodeLosslessRGB(kRgb, 2, 2, 6, &bytes);
  std::string file(bytes, bytes + size);
  WebPFree(bytes);
  return file;
}

}  // namespace

void add_pictures(std::vector<Sample>& samples) {
  const std::string bmp = "BM" + packed<std::int32_t>({70, 0, 62, 40, 2, 2, 0x80001, 0, 8, 0, 0, 2, 0,
                                                       0x101010, 0xC0C0C0, 0x100, 1});
  // Two colours; then the codes clear, 0, 1, clear, 1, 0 and end, of three bits each.
  const std::string gif =
      "GIF89a" + packed<std::uint8_t, int>({2, 0, 2, 0, 0x80, 0, 0, 9, 9, 9, 99,   99,   99,   ',', 0,
                                            0, 0, 0, 2, 0,    2, 0, 0, 2, 3, 0x44, 0x18, 0x14, 0,   ';'});
  samples.insert(samples.end(), {{"picture", "a.jpg", small_jpeg()},
                                 {"picture", "a.bmp", bmp},
                                 {"picture", "a.gif", gif},
                                 {"picture", "a.webp", small_webp(), false},
                                 {"picture", "a.pgm", "P5\n# grey\n2 2\n255\nabcd"}});
}

}  // namespace drrkit::test
