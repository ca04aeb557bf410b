// Where a file's frames are stored, and how.
#include <algorithm>
#include <cmath>
#include <utility>

#include "io/src/arrays/samples.hpp"
#include "io/src/dicom/pixels.hpp"

namespace drrkit::io {
namespace {

constexpr int kMaxFrames = 1 << 18;  // docs/reference/file-formats.md states this limit

Codec codec_of(const DicomFile& file) {
  if (!file.encapsulated) return Codec::none;
  const std::string syntax = file.meta.text(tag::kTransferSyntax);
  constexpr std::string_view kRoot = "1.2.840.10008.1.2.";  // of every transfer syntax below
  constexpr std::pair<std::string_view, Codec> kCodecs[] = {
      {"1.98", Codec::none},       {"8.1", Codec::deflate},    {"5", Codec::rle},
      {"4.50", Codec::jpeg},       {"4.51", Codec::jpeg},      {"4.57", Codec::jpeg},
      {"4.70", Codec::jpeg},       {"4.80", Codec::jpeg_ls},   {"4.81", Codec::jpeg_ls},
      {"4.90", Codec::jpeg_2000},  {"4.91", Codec::jpeg_2000}, {"4.201", Codec::jpeg_2000},
      {"4.202", Codec::jpeg_2000}, {"4.203", Codec::jpeg_2000}};
  for (const auto& [ending, codec] : kCodecs) {
    if (syntax == message(kRoot, ending)) return codec;
  }
  constexpr std::pair<std::string_view, std::string_view> kOthers[] = {{"4.10", "MPEG video"},
                                                                       {"4.11", "JPEG XL"},
                                                                       {"4.92", "JPEG 2000 Part 2"},
                                                                       {"4.93", "JPEG 2000 Part 2"},
                                                                       {"4.5", "a retired JPEG process"},
                                                                       {"4.6", "a retired JPEG process"}};
  const auto* other = std::ranges::find_if(
      kOthers, [&](const auto& pair) { return syntax.starts_with(message(kRoot, pair.first)); });
  refuse("its transfer syntax, ", printable(syntax), ", is ",
         other != std::end(kOthers) ? other->second : "unknown",
         "; export it uncompressed, or as JPEG, JPEG-LS, JPEG 2000, HTJ2K or RLE");
}

void read_colour(const DicomFile& file, Frame& frame) {
  const std::string photometric = file.tags.text(tag::kPhotometric);
  frame.samples = file.tags.integer(tag::kSamplesPerPixel, 1);
  if (frame.samples == 1) {
    if (photometric.starts_with("PALETTE")) frame.colour = Colour::palette;
    return;
  }
  const bool is_rgb = photometric == "RGB" || photometric == "YBR_ICT" || photometric == "YBR_RCT";
  if (frame.samples != 3 || frame.bytes == 0 || !(is_rgb || photometric.starts_with("YBR_FULL"))) {
    refuse("its pixels have ", frame.samples, " samples of '", printable(photometric),
           "'; export it as grey, RGB or YBR_FULL");
  }
  frame.colour = is_rgb ? Colour::rgb : Colour::ybr;
  // The decoders give whole pixels, one after another.
  if (frame.codec != Codec::none && frame.codec != Codec::deflate) return;
  frame.planar = file.tags.integer(tag::kPlanarConfiguration, 0) == 1;
  if (photometric == "YBR_FULL_422" && frame.width % 2 == 0) frame.colour = Colour::ybr_422;
}

/// What all frames share.
Frame read_layout(const DicomFile& file) {
  Frame frame{file.path, file.start, file.compression, {}, codec_of(file)};
  frame.width = file.tags.integer(tag::kColumns, 0);
  frame.height = file.tags.integer(tag::kRows, 0);
  check_size({frame.width, frame.height, 1});
  const int allocated = file.tags.integer(tag::kBitsAllocated, 0);
  frame.bytes = allocated / 8;
  frame.bits = file.tags.integer(tag::kBitsStored, allocated);
  const bool is_binary = allocated == 1 && file.is_segmentation() && frame.codec != Codec::rle;
  if ((!is_binary && allocated != 8 && allocated != 16 && allocated != 32) || frame.bits < 1 ||
      frame.bits > allocated) {
    refuse("its pixels have ", frame.bits, " of ", allocated,
           " bits; 8, 16 or 32 must be allocated, or 1 in a SEG without RLE");
  }
  const int high_bit = file.tags.integer(tag::kHighBit, 0);
  if (!file.encapsulated && high_bit < allocated) frame.shift = std::max(0, high_bit + 1 - frame.bits);
  frame.is_signed = file.tags.integer(tag::kPixelRepresentation, 0) == 1;
  frame.big_endian = file.tags.big_endian && !file.encapsulated;
  read_colour(file, frame);
  return frame;
}

std::vector<Frame> encapsulated_frames(const DicomFile& file, const Frame& layout, int count) {
  std::vector<Frame> frames;
  for (const ByteRange& fragment : file.pixels) {
    if (frames.empty() || std::ssize(file.pixels) == count || (count > 1 && fragment.starts_frame)) {
      if (std::ssize(frames) == count) refuse("it declares ", count, " frames and holds more");
      frames.push_back(layout);
    }
    frames.back().fragments.push_back(fragment);
    if (layout.codec == Codec::none && 8 * fragment.length < layout.bit_count()) {
      refuse("one of its frames has ", fragment.length, " bytes, and its size needs ",
             layout.bit_count() / 8);
    }
  }
  if (std::ssize(frames) != count) refuse("it declares ", count, " frames and holds ", frames.size());
  return frames;
}

/// Whether the first frame's rows line up better if they are `width` pixels long.
bool is_smoother_at(int width, const ByteRange& pixels, Frame frame) {
  const int declared = std::exchange(frame.width, width);
  frame.height = std::min(frame.height, (1 << 24) / width);
  frame.fragments = {{pixels.offset, frame.bit_count() / 8}};
  std::vector<float> values(frame.pixel_count());
  decode_frame(frame, values);
  const auto roughness = [&](int stride) {
    double sum = 0;
    for (std::size_t at = 0; at + width < values.size(); ++at)
      sum += std::abs(values[at + stride] - values[at]);
    return sum;
  };
  return roughness(width) < 0.9 * roughness(declared);
}

/// Bytes past the last frame are padding, unless a wrong Columns, Rows or NumberOfFrames explains them.
bool is_padding(std::uint64_t excess, const ByteRange& pixels, const Frame& frame, int count) {
  const std::uint64_t column = frame.bit_count() / 8 / frame.width * count;
  const std::uint64_t row = frame.bit_count() / 8 / frame.height;
  const bool are_columns = column > 0 && excess % column == 0;
  if (excess < frame.height + 2U || !(are_columns || (row > 0 && excess % row == 0))) return true;
  ByteStream stream(frame.path, frame.start, frame.compression);
  stream.skip(pixels.offset + pixels.length - excess);
  const std::string bytes = stream.read(std::min<std::uint64_t>(excess, 1 << 24));
  if (bytes.find_first_not_of(bytes[0]) != std::string::npos) return false;
  // An image may end in blank pixels too.
  const bool may_be_wider = are_columns && frame.samples == 1 && frame.bytes > 0 && excess / column < 1 << 16;
  return !may_be_wider || !is_smoother_at(frame.width + static_cast<int>(excess / column), pixels, frame);
}

std::vector<Frame> native_frames(const ByteRange& pixels, const Frame& layout, int count) {
  std::uint64_t stride = layout.bit_count();
  // Some writers start each frame of single bits on a byte.
  const std::uint64_t aligned = (stride + 7) / 8 * count;
  if (pixels.length > (stride * count + 15) / 16 * 2 && pixels.length / 2 == (aligned + 1) / 2)
    stride = 8 * aligned / count;
  const std::uint64_t needed = (stride * count + 7) / 8;
  if (pixels.length < needed || !is_padding(pixels.length - needed, pixels, layout, count)) {
    refuse("its ", tag::kPixelData, " has ", pixels.length, " bytes, and its size needs ", needed,
           "; are its Rows, Columns and NumberOfFrames right?");
  }
  std::vector<Frame> frames(count, layout);
  for (int f = 0; f < count; ++f) {
    frames[f].first_bit = static_cast<int>(f * stride % 8);
    frames[f].fragments = {
        {pixels.offset + f * stride / 8, (frames[f].first_bit + layout.bit_count() + 7) / 8}};
  }
  return frames;
}

}  // namespace

std::vector<Frame> frames_of(const DicomFile& file) {
  if (!file.damage.empty()) refuse(file.damage);
  if (file.has_float_pixels) refuse("its pixels are floats, as in a parametric map; convert it to NIfTI");
  if (file.pixels.empty()) {
    refuse("it has no ", tag::kPixelData,
           file.is_structure_set() ? ": it is an RTSTRUCT; give it as labels"
                                   : ": it is cut short, or is not an image");
  }
  const Frame layout = read_layout(file);
  const int declared = file.tags.integer(tag::kFrameCount, 1);
  if (declared < 0 || declared > kMaxFrames)
    refuse("it has ", declared, " frames, and the limit is ", kMaxFrames);
  const int count = std::max(declared, 1);  // some writers give 0 for a single frame
  return file.encapsulated ? encapsulated_frames(file, layout, count)
                           : native_frames(file.pixels[0], layout, count);
}

}  // namespace drrkit::io
