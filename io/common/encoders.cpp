#include "io/common/encoders.hpp"

#include <tiff.h>
#include <zlib.h>

#include <array>
#include <new>

#include "io/common/numbers.hpp"
#include "io/common/png_errors.hpp"
#include "support/message.hpp"

namespace drrkit::io {
namespace {

struct PngWriter {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, png_failed, png_warned);
  png_infop info = png_create_info_struct(png);

  ~PngWriter() { png_destroy_write_struct(&png, &info); }
};

}  // namespace

std::string encode_npy(std::span<const float> values, std::initializer_list<int> shape) {
  std::string sides;
  for (const int side : shape) sides += message(sides.empty() ? "" : ", ", side);
  std::string header = message("{'descr': '<f4', 'fortran_order': False, 'shape': (", sides, "), }");
  constexpr char kLength = 118;  // puts the values at a multiple of 64 bytes
  header.resize(kLength - 1, ' ');
  std::string bytes = message(kNpyMagic, '\1', '\0', kLength, '\0', header, '\n');
  return bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

std::string encode_tiff(const Image& image) {
  // One uncompressed strip after one directory: all that the format asks for, with nothing that can fail.
  constexpr std::uint32_t kEntries = 10;
  constexpr std::uint32_t kStart = 8 + 2 + kEntries * 12 + 4 + 2;
  const auto width = static_cast<std::uint32_t>(image.width);
  const auto height = static_cast<std::uint32_t>(image.height);
  const std::uint32_t length = sizeof(float) * width * height;
  const std::array<std::uint32_t, 3> entries[kEntries] = {
      {TIFFTAG_IMAGEWIDTH, TIFF_LONG, width},
      {TIFFTAG_IMAGELENGTH, TIFF_LONG, height},
      {TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 32},
      {TIFFTAG_COMPRESSION, TIFF_SHORT, COMPRESSION_NONE},
      {TIFFTAG_PHOTOMETRIC, TIFF_SHORT, PHOTOMETRIC_MINISBLACK},
      {TIFFTAG_STRIPOFFSETS, TIFF_LONG, kStart},
      {TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1},
      {TIFFTAG_ROWSPERSTRIP, TIFF_LONG, height},
      {TIFFTAG_STRIPBYTECOUNTS, TIFF_LONG, length},
      {TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, SAMPLEFORMAT_IEEEFP}};
  std::string bytes("II*\0\x08\0\0\0", 8);
  const auto put = [&](std::uint32_t value, std::size_t size) {
    bytes.append(reinterpret_cast<const char*>(&value), size);
  };
  put(kEntries, 2);
  for (const auto& [tag, type, value] : entries) {
    put(tag, 2);
    put(type, 2);
    put(1, 4);
    put(value, 4);
  }
  bytes.resize(kStart);
  return bytes.append(reinterpret_cast<const char*>(image.pixels.data()), length);
}

std::string encode_png(int width, int height, std::span<const std::uint8_t> rows, const PngStyle& style) {
  // With room for the worst case, appending cannot throw through libpng's frames.
  std::string bytes;
  bytes.reserve(rows.size() + rows.size() / 64 + 2 * static_cast<std::size_t>(height) + 1024);
  std::vector<std::array<std::string, 2>> fields;
  if (style.bone_is_bright) fields.push_back({kBoneKey, "bright"});
  if (const auto& range = style.range)
    fields.push_back({kRangeKey, format_number((*range)[0]) + " " + format_number((*range)[1])});
  PngWriter writer;
  const auto append = [](png_structp png, png_bytep data, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(data), count);
  };
  const auto write = [&] {
    png_set_write_fn(writer.png, &bytes, append, [](png_structp) {});
    png_set_IHDR(writer.png, writer.info, width, height, style.bits,
                 style.rgb ? PNG_COLOR_TYPE_RGB : PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (style.fast) {
      png_set_filter(writer.png, PNG_FILTER_TYPE_BASE, PNG_FILTER_UP);
      png_set_compression_strategy(writer.png, Z_RLE);
    }
    for (auto& [key, value] : fields) {
      png_text text{};
      text.compression = PNG_TEXT_COMPRESSION_NONE;
      text.key = key.data();
      text.text = value.data();
      png_set_text(writer.png, writer.info, &text, 1);
    }
    png_write_info(writer.png, writer.info);
    for (std::size_t start = 0; start < rows.size(); start += rows.size() / height) {
      png_write_row(writer.png, &rows[start]);
    }
    png_write_end(writer.png, nullptr);
  };
  if (writer.info == nullptr || !png_succeeds(writer.png, write)) throw std::bad_alloc();
  return bytes;
}

}  // namespace drrkit::io
