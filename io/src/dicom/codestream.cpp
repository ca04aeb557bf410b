#include "io/src/dicom/codestream.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <bitset>
#include <utility>

namespace drrkit::io {
namespace {

void check_stream(bool good) {
  if (!good) refuse("its compressed pixel data are damaged or cut short; copy it again");
}

/// The big-endian number of `count` bytes at `at`.
std::uint32_t uint_at(std::string_view bytes, std::size_t at, std::size_t count = 1) {
  check_stream(at + count <= bytes.size());
  std::uint32_t value = 0;
  for (const char byte : bytes.substr(at, count)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

void check_shape(const Frame& frame, std::int64_t width, std::int64_t height, std::uint32_t components,
                 int precision) {
  if (width != frame.width || height != frame.height || std::cmp_not_equal(components, frame.samples) ||
      precision < (frame.codec == Codec::jpeg_2000 ? 1 : 2) || precision > 16) {
    refuse("its compressed pixels are ", width, "x", height, "x", components, " of ", precision,
           " bits, and its tags say ", frame.width, "x", frame.height, "x", frame.samples, " of up to 16");
  }
}

/// Up to and with the end marker, which a fragment's padding may follow.
std::string_view until_end_marker(std::string_view bytes) {
  const std::size_t end = bytes.rfind("\xFF\xD9");
  check_stream(end != std::string_view::npos);
  return bytes.substr(0, end + 2);
}

Codestream check_jpeg_2000(std::string_view bytes, const Frame& frame) {
  // Where the fields of SIZ start in the stream.
  constexpr std::size_t kWidth = 8, kHeight = 12, kOffsetX = 16, kOffsetY = 20, kTileWidth = 24,
                        kTileHeight = 28, kComponents = 40, kPrecision = 42;
  constexpr std::uint32_t kCodingStyle = 0xFF52, kTilePart = 0xFF90, kEnd = 0xFFD9;
  const std::size_t start = bytes.find("\xFF\x4F\xFF\x51");  // past any JP2 wrapper
  check_stream(start != std::string_view::npos);
  bytes = until_end_marker(bytes.substr(start));
  const int precision = static_cast<int>(uint_at(bytes, kPrecision) & 127) + 1;
  check_shape(frame, uint_at(bytes, kWidth, 4), uint_at(bytes, kHeight, 4), uint_at(bytes, kComponents, 2),
              precision);
  for (int sample = 0; sample < frame.samples; ++sample) {
    if (uint_at(bytes, kOffsetX, 4) != 0 || uint_at(bytes, kOffsetY, 4) != 0 ||
        uint_at(bytes, kPrecision + std::size_t{3} * sample, 3) !=
            (uint_at(bytes, kPrecision) << 16 | 0x0101)) {
      refuse("its JPEG 2000 data have an offset, or components of unequal size; export it uncompressed");
    }
  }
  // Each tile takes 14 bytes at least, and OpenJPEG sets memory aside for all that are declared.
  const auto tiles = [&](std::size_t at, std::uint64_t side) {
    return (side - 1) / std::max(uint_at(bytes, at, 4), 1U) + 1;
  };
  check_stream(tiles(kTileWidth, frame.width) * tiles(kTileHeight, frame.height) <= bytes.size() / 14);
  std::optional<Colour> colour;
  std::size_t at = 2;
  for (; uint_at(bytes, at, 2) != kTilePart; at += 2 + uint_at(bytes, at + 2, 2)) {
    check_stream(uint_at(bytes, at) == 0xFF && uint_at(bytes, at + 2, 2) >= 2);
    // The decoder undoes a colour transform that COD declares.
    if (uint_at(bytes, at, 2) == kCodingStyle && uint_at(bytes, at + 8) != 0) colour = Colour::rgb;
  }
  // Each part of a tile states its length, or 0 if it runs to the end. OpenJPEG before 2.5 accepts less.
  while (uint_at(bytes, at, 2) == kTilePart && uint_at(bytes, at + 6, 4) != 0)
    at += uint_at(bytes, at + 6, 4);
  check_stream(uint_at(bytes, at, 2) == kTilePart || uint_at(bytes, at, 2) == kEnd);
  return {std::string(bytes), precision, colour};
}

/// For each 16 bits that may come next, the length of the code that starts them times 256, plus its symbol.
using HuffmanTable = std::vector<std::uint16_t>;

void read_huffman_tables(std::string_view segment, std::array<HuffmanTable, 8>& tables) {
  for (std::size_t at = 0; at < segment.size();) {
    const std::uint32_t table_id = uint_at(segment, at);
    check_stream((table_id & ~0x13U) == 0);
    HuffmanTable& table = tables[(table_id >> 2) + (table_id & 3)];
    table.clear();
    std::size_t symbol = at + 17;
    for (std::uint32_t length = 1; length <= 16; ++length) {
      for (std::uint32_t n = uint_at(segment, at + length); n > 0; --n) {
        check_stream(symbol < at + 17 + 256 && (table_id >= 16 || uint_at(segment, symbol) <= 16));
        table.insert(table.end(), 1 << (16 - length), length << 8 | uint_at(segment, symbol++));
        check_stream(table.size() < 1 << 16);  // the code of all ones is reserved
      }
    }
    table.resize(1 << 16);
    at = symbol;
  }
}

/// The tables of one 8x8 block, or of one lossless sample, which has no `ac`.
struct DataUnit {
  const HuffmanTable* dc;
  const HuffmanTable* ac;
};

/// Walks the Huffman codes between two markers without decoding them: ITU-T T.81, F.2.2 and H.2.
/// Returns the bytes that `count` minimum coded units take up.
std::size_t skip_huffman_codes(std::string_view bytes, std::size_t count, std::span<const DataUnit> mcu) {
  std::uint64_t bits = 0;
  int buffered = 0;
  std::size_t at = 0;
  const auto next = [&](const HuffmanTable& table) {
    for (; buffered <= 56 && at < bytes.size(); buffered += 8) {
      const auto byte = static_cast<unsigned char>(bytes[at]);
      bits |= std::uint64_t{byte} << (56 - buffered);
      at += byte == 0xFF ? 2 : 1;
    }
    const int entry = table[bits >> 48];
    const int length = (entry >> 8) + (entry & 15);  // the code, then the bits of its value
    check_stream(entry != 0 && length <= buffered);
    bits <<= length;
    buffered -= length;
    return entry & 255;
  };
  for (; count > 0; --count) {
    for (const auto& [dc, ac] : mcu) {
      const int size = next(*dc);
      check_stream(size < 16 || ac == nullptr);
      for (int k = 1; ac != nullptr && k < 64; ++k) {
        const int symbol = next(*ac);
        if ((symbol & 15) == 0 && symbol != 0xF0) break;
        k += symbol >> 4;
        check_stream(k < 64);
      }
    }
  }
  // Writers may leave a byte or two of padding. More means that the codes are out of sync.
  check_stream(at >= bytes.size() && buffered < 24);
  at = bytes.size();
  for (; buffered >= 8; buffered -= 8)
    at -= at >= 2 && bytes.substr(at - 2, 2) == std::string_view("\xFF\0", 2) ? 2 : 1;
  return at;
}

/// Appends the scan's data to `clean`, one restart interval at a time.
void check_scan(std::string_view bytes, std::size_t units, std::size_t interval,
                std::span<const DataUnit> mcu, std::string& clean) {
  for (const auto& [dc, ac] : mcu) check_stream(!dc->empty() && (ac == nullptr || !ac->empty()));
  for (std::uint32_t restart = 0; units > 0; ++restart) {
    std::size_t end = bytes.find('\xFF');
    while (end != std::string_view::npos && uint_at(bytes, end + 1) == 0) end = bytes.find('\xFF', end + 2);
    check_stream(end != std::string_view::npos);
    const std::size_t count = interval > 0 ? std::min(interval, units) : units;
    clean += bytes.substr(0, skip_huffman_codes(bytes.substr(0, end), count, mcu));
    units -= count;
    while (uint_at(bytes, end + 1) == 0xFF) ++end;
    check_stream(units == 0 || uint_at(bytes, end + 1) == 0xD0 + restart % 8);
    clean += units == 0 ? "\xFF\xD9" : bytes.substr(end, 2);
    bytes.remove_prefix(end + 2);
  }
}

constexpr std::uint32_t kBaseline = 0xC0, kExtended = 0xC1, kLossless = 0xC3, kHuffman = 0xC4, kScan = 0xDA,
                        kQuantisation = 0xDB, kRestart = 0xDD, kLs = 0xF7, kLsPresets = 0xF8;

/// What the segments before a JPEG's scan declare.
struct JpegHeader {
  std::uint32_t process = 0;  ///< the marker of the frame header
  std::string_view frame, scan;
  std::string_view data;  ///< what follows the scan header
  std::array<HuffmanTable, 8> tables;
  std::bitset<4> quantisers;
  std::size_t restart_interval = 0;
};

/// JPEG and JPEG-LS share their markers. Only the segments that decoding needs are passed on to `clean`.
JpegHeader read_jpeg_header(std::string_view bytes, const Frame& frame, Codestream& clean) {
  check_stream(uint_at(bytes, 0, 2) == 0xFFD8);
  JpegHeader header;
  std::string_view segment;
  for (std::size_t at = 2;; at += 4 + segment.size()) {
    while (uint_at(bytes, at, 2) == 0xFFFF) ++at;
    const std::uint32_t marker = uint_at(bytes, at + 1);
    const std::size_t length = uint_at(bytes, at + 2, 2);
    check_stream(uint_at(bytes, at) == 0xFF && length >= 2 && at + 2 + length <= bytes.size());
    segment = bytes.substr(at + 4, length - 2);
    if (marker == 0xE0 && segment.starts_with("JFIF")) clean.colour = Colour::ybr;
    if (marker == 0xEE && segment.starts_with("Adobe") && segment.size() >= 12) {
      clean.colour = segment[11] == 0 ? frame.colour : Colour::ybr;
    }
    if ((marker >= 0xE0 && marker <= 0xEF) || marker == 0xFE) continue;  // application data and comments
    clean.bytes += bytes.substr(at, 2 + length);
    if (marker == kScan) {
      header.scan = segment;
      header.data = bytes.substr(at + 2 + length);
      return header;
    }
    if (marker == kHuffman) {
      read_huffman_tables(segment, header.tables);
    } else if (marker == kQuantisation) {
      std::size_t table = 0;
      for (; table < segment.size(); table += uint_at(segment, table) < 16 ? 65 : 129) {
        check_stream((uint_at(segment, table) & ~0x13U) == 0);
        header.quantisers.set(uint_at(segment, table) & 3);
      }
      check_stream(table == segment.size());
    } else if (marker == kRestart) {
      check_stream(segment.size() == 2 || frame.codec == Codec::jpeg_ls);
      header.restart_interval = uint_at(segment, 0, 2);
    } else if (marker == kBaseline || marker == kExtended || marker == kLossless || marker == kLs) {
      check_stream(std::exchange(header.process, marker) == 0 &&
                   (marker == kLs) == (frame.codec == Codec::jpeg_ls));
      header.frame = segment;
      clean.precision = static_cast<int>(uint_at(segment, 0));
      check_shape(frame, uint_at(segment, 3, 2), uint_at(segment, 1, 2), uint_at(segment, 5),
                  clean.precision);
      check_stream(std::ssize(segment) == 6 + 3 * frame.samples);
      if (frame.samples == 1) clean.bytes[clean.bytes.size() - 2] = 0x11;  // one plane has no subsampling
    } else if (marker >> 4 == 0xC) {
      refuse("its JPEG data are progressive, hierarchical or arithmetic-coded; export it uncompressed");
    } else {
      check_stream(marker == kLsPresets && frame.codec == Codec::jpeg_ls);
    }
  }
}

/// Checks the Huffman-coded scan, and appends it to `clean`.
void check_huffman_scan(const JpegHeader& header, const Frame& frame, Codestream& clean) {
  const bool lossless = header.process == kLossless;
  std::vector<DataUnit> mcu;
  int mcu_width = 1, mcu_height = 1;  // in data units
  for (int sample = 0; sample < frame.samples; ++sample) {
    const auto sampling = static_cast<int>(frame.samples == 1 ? 0x11 : uint_at(header.frame, 7 + 3 * sample));
    const int across = sampling >> 4, down = sampling & 15;
    const std::uint32_t quantiser = uint_at(header.frame, 8 + 3 * sample);
    const std::uint32_t selector = uint_at(header.scan, 2 + 2 * sample);
    check_stream((selector & ~0x33U) == 0 && std::has_single_bit(across + 0U) &&
                 std::has_single_bit(down + 0U) && std::max(across, down) <= (lossless ? 1 : 4) &&
                 (lossless || (quantiser < 4 && header.quantisers[quantiser])));
    mcu.insert(mcu.end(), std::size_t{1} * across * down,
               {&header.tables[selector >> 4], lossless ? nullptr : &header.tables[4 + (selector & 3)]});
    mcu_width = std::max(mcu_width, across);
    mcu_height = std::max(mcu_height, down);
  }
  const std::string_view tail = header.scan.substr(header.scan.size() - 3);
  if (lossless) {
    check_stream(uint_at(tail, 0) >= 1 && uint_at(tail, 0) <= 7 && uint_at(tail, 1) == 0 &&
                 std::cmp_less(uint_at(tail, 2), clean.precision) &&
                 header.restart_interval % frame.width == 0);
    return check_scan(header.data, frame.pixel_count(), header.restart_interval, mcu, clean.bytes);
  }
  check_stream((clean.precision == 8 || clean.precision == 12) && mcu.size() <= 10);
  // A sequential scan has every coefficient, whatever some writers put in these three bytes.
  clean.bytes.replace(clean.bytes.size() - 3, 3, std::string_view("\0\x3F\0", 3));
  const auto units = [](int pixels, int blocks) -> std::size_t { return (pixels - 1) / (8 * blocks) + 1; };
  check_scan(header.data, units(frame.width, mcu_width) * units(frame.height, mcu_height),
             header.restart_interval, mcu, clean.bytes);
}

Codestream check_jpeg(std::string_view bytes, const Frame& frame) {
  Codestream clean{"\xFF\xD8"};
  const JpegHeader header = read_jpeg_header(until_end_marker(bytes), frame, clean);
  check_stream(header.process != 0);
  if (frame.samples == 3 && clean.precision % 8 != 0) {  // GDCM aborts on those
    refuse("its JPEG data have colours of ", clean.precision,
           " bits, and not 8 or 16; export it uncompressed, or in grey");
  }
  if (frame.samples == 3 && uint_at(header.scan, 0) == 1) {
    refuse("its JPEG data hold each colour in a scan of its own; export it uncompressed, or in grey");
  }
  check_stream(std::cmp_equal(uint_at(header.scan, 0), frame.samples) &&
               std::ssize(header.scan) == 4 + 2 * frame.samples);
  std::string ids;
  for (int sample = 0; sample < frame.samples; ++sample) {
    const char id = header.frame[6 + 3 * sample];
    check_stream(header.scan[1 + 2 * sample] == id && ids.find(id) == std::string::npos);
    ids += id;
  }
  if (frame.samples == 3 && header.frame[7] != header.frame[10])
    clean.colour = Colour::ybr;  // only chroma is subsampled
  if (ids == "RGB") clean.colour = Colour::rgb;
  if (header.process == kLs || header.process == kLossless)
    clean.colour.reset();       // they store what they are given
  if (header.process == kLs) {  // its decoder checks the rest
    clean.bytes += header.data;
  } else {
    check_huffman_scan(header, frame, clean);
  }
  return clean;
}

}  // namespace

Codestream check_codestream(std::string_view bytes, const Frame& frame) {
  return frame.codec == Codec::jpeg_2000 ? check_jpeg_2000(bytes, frame) : check_jpeg(bytes, frame);
}

}  // namespace drrkit::io
