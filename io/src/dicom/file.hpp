// The structure of a DICOM file. GDCM's own parser aborts the process on many damaged files, and hands back
// part of a file that is cut short, so GDCM only ever sees pixel data that have been checked.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/src/arrays/byte_stream.hpp"
#include "io/src/dicom/tags.hpp"

namespace drrkit::io {

/// A file starts with a preamble, and then "DICM".
constexpr std::size_t kPreambleBytes = 128, kMetaStart = kPreambleBytes + 4;
/// In mm. A coordinate beyond this is damage.
constexpr double kFarthestPosition = 1e7;

struct DataSet {
  struct Element {
    std::uint32_t id = 0;
    std::string bytes;
    std::vector<DataSet> items;
  };

  std::vector<Element> elements;  ///< without the private ones, but for drrkit's own
  bool big_endian = false;

  const Element* find(const Tag& key) const;
  const std::vector<DataSet>& items(const Tag& key) const;
  /// Empty if the attribute is absent.
  std::string text(const Tag& key) const;
  /// Empty if the attribute is absent. Refuses one that is not made of numbers.
  std::vector<double> numbers(const Tag& key) const;
  std::optional<double> number(const Tag& key) const;
  /// An integer attribute, held within what an int takes.
  int integer(const Tag& key, int otherwise) const;
};

/// Some of the bytes that follow the file's meta information.
struct ByteRange {
  std::uint64_t offset = 0;
  std::uint64_t length = 0;
  bool starts_frame = false;  ///< whether it begins as a JPEG or JPEG 2000 stream does
};

/// A large multi-frame image may be split over several files: PS3.3 C.7.6.16.2.2.4.
struct ConcatenationPart {
  std::string uid;  ///< empty for a whole image
  int number = 0;   ///< from 1
  int total = 0;    ///< the fewest parts that the image can have
};

struct DicomFile {
  fs::path path;
  DataSet meta;
  DataSet tags;
  std::uint64_t start = 0;  ///< where the meta information ends
  Compression compression = Compression::none;
  std::vector<ByteRange> pixels;  ///< the pixel data, or each of their fragments
  bool encapsulated = false;
  bool has_float_pixels = false;
  /// Why the file could not be read to its end. What came before is kept, to tell whose file it is.
  std::string damage;

  std::string sop_class() const;
  /// Whether its SOP class is 1.2.840.10008.`ending`, or one under that.
  bool has_class(std::string_view ending) const;
  /// A name in one of its data sets, as printable UTF-8.
  std::string name(const DataSet& set, const Tag& key) const;
  /// The data set that holds `key` for a frame: the frame's functional group, the shared one, or the file.
  const DataSet& data_set_for(const Tag& key, std::size_t frame) const;
  std::string text(const Tag& key, std::size_t frame) const { return data_set_for(key, frame).text(key); }
  std::vector<double> numbers(const Tag& key, std::size_t frame) const {
    return data_set_for(key, frame).numbers(key);
  }
  std::optional<double> number(const Tag& key, std::size_t frame) const {
    return data_set_for(key, frame).number(key);
  }
  ConcatenationPart concatenation_part() const;
  /// Whether it is a projection, and not a slice.
  bool is_xray() const;
  /// Whether drrkit wrote it, and its private block is still there.
  bool is_own() const { return tags.text(tag::kOwnCreator) == "drrkit"; }
  bool is_segmentation() const { return has_class("5.1.4.1.1.66.4") || tags.text(tag::kModality) == "SEG"; }
  bool is_structure_set() const {
    return has_class("5.1.4.1.1.481.3") || tags.text(tag::kModality) == "RTSTRUCT";
  }
  bool is_labels() const { return is_segmentation() || is_structure_set(); }
};

DicomFile parse_dicom(const fs::path& path);

}  // namespace drrkit::io
