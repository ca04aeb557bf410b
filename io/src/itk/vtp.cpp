// VTK's XML polygon files. pugixml reads the XML, ITK's KWSys the Base64, and zlib the compressed blocks.
#include <itksys/Base64.h>
#include <zlib.h>

#include <pugixml.hpp>
#include <utility>

#include "io/common/numbers.hpp"
#include "io/common/refusal.hpp"
#include "io/src/arrays/samples.hpp"
#include "io/src/meshes/soup.hpp"
#include "support/limits.hpp"

namespace drrkit::io {
namespace {

void require_sound_vtp(bool good) {
  if (!good) refuse("it is a damaged VTP file, or is cut short; copy it again");
}

/// The bytes of an array, as they are or from Base64.
struct ArrayBytes {
  std::string_view rest;
  bool is_base64 = true;
  std::string decoded = {};

  std::string take(std::uint64_t count) {
    require_sound_vtp(count <= decoded.size() + rest.size());
    if (!is_base64) return std::string(std::exchange(rest, rest.substr(count)).substr(0, count));
    // Four characters at a time, because padding may follow an array's header.
    for (; decoded.size() < count; rest.remove_prefix(4)) {
      rest.remove_prefix(std::min(rest.find_first_not_of(" \t\r\n"), rest.size()));
      require_sound_vtp(rest.size() >= 4);
      std::array<unsigned char, 3> bytes{};
      const int length =
          itksysBase64_Decode3(reinterpret_cast<const unsigned char*>(rest.data()), bytes.data());
      require_sound_vtp(length > 0);
      decoded.append(bytes.begin(), bytes.begin() + length);
    }
    return std::exchange(decoded, decoded.substr(count)).erase(count);
  }
};

class VtpFile {
 public:
  explicit VtpFile(std::string_view bytes) {
    // Appended data may be raw, which no XML parser takes.
    const std::size_t appended = bytes.find("<AppendedData");
    std::string xml(bytes.substr(0, appended));
    if (appended != std::string_view::npos) {
      const std::size_t start = bytes.find('_', appended);
      require_sound_vtp(start != std::string_view::npos);
      is_base64_ = bytes.substr(appended, start - appended).find("raw") == std::string_view::npos;
      appended_ = bytes.substr(start + 1);
      xml += "</VTKFile>";
    }
    require_sound_vtp(document_.load_buffer(xml.data(), xml.size()));
    const pugi::xml_node root = document_.child("VTKFile");
    big_endian_ = attribute(root, "byte_order") == "BigEndian";
    is_wide_ = attribute(root, "header_type") == "UInt64";
    compressor_ = attribute(root, "compressor");
  }

  pugi::xml_node poly_data() const { return document_.child("VTKFile").child("PolyData"); }

  std::vector<double> numbers(const pugi::xml_node& array) const {
    if (!array) return {};
    if (attribute(array, "format") == "ascii") {
      std::string text = array.child_value();
      std::ranges::replace(text, '\n', ' ');
      const auto values = parse_numbers(text, ' ');
      require_sound_vtp(values.has_value());
      return *values;
    }
    const std::string_view type = attribute(array, "type");
    if (type == "Float32") return convert<float>(array);
    if (type == "Float64") return convert<double>(array);
    if (type.ends_with("Int64")) return convert<std::int64_t>(array);
    if (type.ends_with("Int32")) return convert<std::int32_t>(array);
    if (type == "Int16") return convert<std::int16_t>(array);
    if (type == "UInt16") return convert<std::uint16_t>(array);
    return convert<std::uint8_t>(array);
  }

 private:
  static std::string_view attribute(const pugi::xml_node& node, const char* name) {
    return node.attribute(name).value();
  }

  template <typename T>
  std::vector<double> convert(const pugi::xml_node& array) const {
    const std::string bytes = bytes_of(array);
    std::vector<double> values(bytes.size() / sizeof(T));
    for (std::size_t n = 0; n < values.size(); ++n)
      values[n] = static_cast<double>(load<T>(&bytes[n * sizeof(T)], big_endian_));
    return values;
  }

  std::string bytes_of(const pugi::xml_node& array) const {
    ArrayBytes source{array.child_value()};
    if (attribute(array, "format") == "appended") {
      const auto offset = array.attribute("offset").as_ullong();
      require_sound_vtp(offset <= appended_.size());
      source = {appended_.substr(offset), is_base64_};
    }
    const auto header_word = [&]() -> std::uint64_t {
      return is_wide_ ? load<std::uint64_t>(source.take(8).data(), big_endian_)
                      : load<std::uint32_t>(source.take(4).data(), big_endian_);
    };
    if (compressor_.empty()) return source.take(header_word());
    if (compressor_ != "vtkZLibDataCompressor")
      refuse("it is compressed with ", printable(compressor_), "; save it with zlib, or without compression");
    const std::uint64_t blocks = header_word(), block_size = header_word();
    header_word();  // the last block's size
    std::vector<std::uint64_t> packed_sizes;
    while (packed_sizes.size() < blocks) packed_sizes.push_back(header_word());
    std::string bytes;
    for (const std::uint64_t packed_size : packed_sizes) {
      const std::string packed = source.take(packed_size);
      uLongf size = std::min(block_size, kBestDeflateRatio * packed_size);
      const std::size_t start = bytes.size();
      bytes.resize(start + size);
      require_sound_vtp(uncompress(reinterpret_cast<Bytef*>(&bytes[start]), &size,
                                   reinterpret_cast<const Bytef*>(packed.data()), packed.size()) == Z_OK);
      bytes.resize(start + size);
    }
    return bytes;
  }

  pugi::xml_document document_;
  std::string_view appended_, compressor_;
  bool is_base64_ = true, big_endian_ = false, is_wide_ = false;
};

void add_vtp_piece(const VtpFile& file, const pugi::xml_node& piece, TriangleSoup& soup) {
  const std::vector<double> points = file.numbers(piece.child("Points").child("DataArray"));
  const std::size_t first = soup.vertices.size(), count = points.size() / 3;
  require_sound_vtp(count == piece.attribute("NumberOfPoints").as_ullong());
  for (std::size_t n = 0; n < count; ++n)
    soup.vertices.push_back({points[3 * n], points[3 * n + 1], points[3 * n + 2]});
  for (const bool are_strips : {false, true}) {
    const auto numbers = [&](const char* name) {
      return file.numbers(piece.child(are_strips ? "Strips" : "Polys").find_child_by_attribute("Name", name));
    };
    std::vector<int> corners;
    for (const double index : numbers("connectivity")) {
      require_sound_vtp(index >= 0 && index < static_cast<double>(count));
      corners.push_back(static_cast<int>(first) + static_cast<int>(index));
    }
    std::size_t start = 0;
    for (const double end : numbers("offsets")) {
      require_sound_vtp(end >= static_cast<double>(start) && end <= static_cast<double>(corners.size()));
      const auto cell = std::span(corners).subspan(start, static_cast<std::size_t>(end) - start);
      are_strips ? soup.add_strip(cell) : soup.add_polygon(cell);
      start += cell.size();
    }
  }
}

}  // namespace

TriangleSoup parse_vtp(std::string_view bytes) {
  const VtpFile file(bytes);
  if (!file.poly_data()) refuse("it holds no PolyData surface; extract one, and save it as .vtp");
  TriangleSoup soup;
  for (const pugi::xml_node& piece : file.poly_data().children("Piece")) add_vtp_piece(file, piece, soup);
  // 3D Slicer names its coordinate system in a string array, whose numbers are characters.
  const std::vector<double> space =
      file.numbers(file.poly_data().child("FieldData").find_child_by_attribute("Name", "SPACE"));
  soup.is_ras = !space.empty() && space[0] == 'R';
  return soup;
}

}  // namespace drrkit::io
