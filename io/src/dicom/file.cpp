#include "io/src/dicom/file.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "io/common/numbers.hpp"
#include "io/src/arrays/samples.hpp"
#include "support/text.hpp"
#include "support/unicode.hpp"

namespace drrkit::io {
namespace {

constexpr std::uint32_t kItem = 0xFFFEE000;
constexpr std::uint32_t kItemDelimiter = 0xFFFEE00D;
constexpr std::uint32_t kSequenceDelimiter = 0xFFFEE0DD;
constexpr std::uint32_t kUndefinedLength = 0xFFFFFFFF;
constexpr std::uint64_t kNoEnd = UINT64_MAX;
/// Of sequences. Each level takes a recursive call.
constexpr int kMaxNesting = 32;
// docs/reference/file-formats.md states these limits.
constexpr std::size_t kMaxElements = 8'000'000;
constexpr std::size_t kMaxHeaderBytes = std::size_t{256} << 20;

/// Reads elements in order, as PS3.5 section 7 lays them out.
class DicomParser {
 public:
  struct Encoding {
    bool explicit_vr = true;
    bool big_endian = false;
  };

  DicomParser(const fs::path& path, std::uint64_t start, Compression compression)
      : stream_(path, start, compression) {}

  std::uint64_t position() const { return position_; }

  /// The next bytes; fewer at the end.
  std::string_view peek(std::size_t count) {
    if (buffer_.size() - used_ < count) {
      buffer_.erase(0, std::exchange(used_, 0));
      const std::size_t have = buffer_.size();
      buffer_.resize(count + 4096);
      buffer_.resize(have + stream_.read_some(&buffer_[have], buffer_.size() - have));
    }
    return std::string_view(buffer_).substr(used_, count);
  }

  bool next_has_vr() {
    const std::string_view next = peek(6);
    return next.size() == 6 &&
           std::ranges::all_of(next.substr(4), [](char c) { return c >= 'A' && c <= 'Z'; });
  }

  void read_meta(DataSet& meta) {
    while (peek(2) == std::string_view("\2\0", 2)) read_value(read_header({}), {}, meta, 0);
  }

  /// Stops after the pixel data: nothing that follows them is needed.
  void read_body(DicomFile& file, Encoding encoding) {
    file.tags.big_endian = encoding.big_endian;
    while (!peek(1).empty()) {
      const Header head = read_header(encoding);
      file.has_float_pixels |= head.id == tag::kFloatPixelData.id || head.id == tag::kDoublePixelData.id;
      if (head.id != tag::kPixelData.id) {
        read_value(head, encoding, file.tags, 0);
        continue;
      }
      file.encapsulated = head.length == kUndefinedLength;
      file.pixels = file.encapsulated ? read_fragments(encoding) : std::vector{skip_value(head.length)};
      break;
    }
    stream_.finish();
  }

 private:
  struct Header {
    std::uint32_t id = 0;
    std::uint32_t length = 0;
    std::string vr;
  };

  std::string_view take(std::size_t count) {
    const std::string_view bytes = peek(count);
    if (bytes.size() < count) refuse("it is cut short, within its header; copy it again");
    used_ += count;
    position_ += count;
    return bytes;
  }

  ByteRange skip_value(std::uint32_t length) {
    const std::string_view start = peek(8);
    const ByteRange range{position_, length,
                          start.starts_with("\xFF\xD8\xFF") || start.starts_with("\xFF\x4F\xFF\x51") ||
                              start.ends_with("\x0CjP  ")};
    const std::size_t buffered = std::min<std::size_t>(length, buffer_.size() - used_);
    stream_.skip(length - buffered);
    used_ += buffered;
    position_ += length;
    return range;
  }

  Header read_header(Encoding encoding) {
    if (++elements_ > kMaxElements) refuse("its header has more than ", kMaxElements, " elements");
    const bool has_vr = encoding.explicit_vr && next_has_vr();  // some writers mix the two encodings
    const char* bytes = take(8).data();
    const auto word = [&](int at) {
      return std::uint32_t{load<std::uint16_t>(bytes + at, encoding.big_endian)};
    };
    Header head{word(0) << 16 | word(2), load<std::uint32_t>(bytes + 4, encoding.big_endian), ""};
    if (!has_vr || word(0) == 0xFFFE) return head;
    head.vr.assign(bytes + 4, 2);
    const bool long_form =
        std::string_view("OB OD OF OL OV OW SQ SV UC UN UR UT UV").find(head.vr) != std::string_view::npos;
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): these are four bytes, and no text.
    head.length = long_form ? load<std::uint32_t>(take(4).data(), encoding.big_endian) : word(6);
    return head;
  }

  std::vector<ByteRange> read_fragments(Encoding encoding) {
    std::vector<ByteRange> fragments;
    for (Header head = read_header(encoding); head.id != kSequenceDelimiter; head = read_header(encoding)) {
      if (head.id != kItem) refuse("its compressed pixel data are damaged; copy it again");
      fragments.push_back(skip_value(head.length));
    }
    if (!fragments.empty()) fragments.erase(fragments.begin());  // the basic offset table
    return fragments;
  }

  void read_value(const Header& head, Encoding encoding, DataSet& set, int depth) {
    // Some writers close a sequence or an item although it states its length.
    if ((head.id == kItemDelimiter || head.id == kSequenceDelimiter) && head.length == 0) return;
    if (head.id >> 16 == 0xFFFE || depth > kMaxNesting) refuse("its header is damaged near byte ", position_);
    const bool is_private = (head.id >> 16) % 2 == 1 && head.id >> 16 != tag::kOwnCreator.id >> 16;
    const bool undefined = head.length == kUndefinedLength;
    const bool unknown_vr = head.vr.empty() || head.vr == "UN";
    constexpr std::uint32_t kLongestValue = 1 << 20;
    if (undefined && (head.id == tag::kPixelData.id || head.vr == "OB" || head.vr == "OW")) {  // an icon
      read_fragments(encoding);
    } else if (undefined || (!is_private && head.vr == "SQ") ||
               (!is_private && unknown_vr && head.length >= 8 &&
                peek(4) == std::string_view("\xFE\xFF\0\xE0", 4))) {
      std::vector<DataSet> items =
          read_items(head.length, head.vr == "UN" ? Encoding{false} : encoding, depth);
      if (!is_private) set.elements.push_back({head.id, "", std::move(items)});
    } else if (is_private || head.length == 0 ||
               (head.length > kLongestValue && head.id != tag::kContourData.id)) {
      skip_value(head.length);
    } else {
      if ((value_bytes_ += head.length) > kMaxHeaderBytes)
        refuse("its header has more than ", kMaxHeaderBytes >> 20, " MiB");
      set.elements.push_back({head.id, std::string(take(head.length)), {}});
    }
  }

  std::vector<DataSet> read_items(std::uint32_t length, Encoding encoding, int depth) {
    const auto end_of = [&](std::uint32_t bytes) {
      return bytes == kUndefinedLength ? kNoEnd : position_ + bytes;
    };
    std::vector<DataSet> items;
    for (const std::uint64_t end = end_of(length); position_ < end;) {
      const Header item = read_header(encoding);
      if (item.id == kSequenceDelimiter) break;
      if (item.id != kItem) refuse("its header is damaged near byte ", position_);
      items.push_back({{}, encoding.big_endian});
      for (const std::uint64_t item_end = end_of(item.length); position_ < item_end;) {
        const Header head = read_header(encoding);
        if (head.id == kItemDelimiter) break;
        read_value(head, encoding, items.back(), depth + 1);
      }
    }
    return items;
  }

  ByteStream stream_;
  std::string buffer_;
  std::size_t used_ = 0;
  std::uint64_t position_ = 0;
  std::size_t elements_ = 0;
  std::size_t value_bytes_ = 0;
};

}  // namespace

std::ostream& operator<<(std::ostream& out, const Tag& key) {
  const std::string digits = message(std::hex, std::uppercase, std::setfill('0'), std::setw(8), key.id);
  return out << key.name << " (" << digits.substr(0, 4) << ',' << digits.substr(4) << ')';
}

const DataSet::Element* DataSet::find(const Tag& key) const {
  const auto found = std::ranges::find(elements, key.id, &Element::id);
  return found == elements.end() ? nullptr : &*found;
}

const std::vector<DataSet>& DataSet::items(const Tag& key) const {
  static const std::vector<DataSet> kNone;
  return find(key) != nullptr ? find(key)->items : kNone;
}

std::string DataSet::text(const Tag& key) const {
  return find(key) != nullptr ? std::string(trim(find(key)->bytes)) : "";
}

std::vector<double> DataSet::numbers(const Tag& key) const {
  if (key.type == Tag::Type::text) {
    std::string digits = text(key);
    std::ranges::replace(digits, ',', '.');  // as some writers' locales make them
    const std::optional<std::vector<double>> values = parse_numbers(digits, '\\');
    if (!values) refuse("its ", key, " is not made of numbers");
    return *values;
  }
  const std::string_view bytes = find(key) != nullptr ? find(key)->bytes : std::string_view();
  const std::size_t step = key.type == Tag::Type::float32 || key.type == Tag::Type::uint32 ? 4 : 2;
  std::vector<double> values;
  for (std::size_t at = 0; at + step <= bytes.size(); at += step) {
    if (key.type == Tag::Type::uint16) values.push_back(load<std::uint16_t>(&bytes[at], big_endian));
    if (key.type == Tag::Type::int16) values.push_back(load<std::int16_t>(&bytes[at], big_endian));
    if (key.type == Tag::Type::uint32) values.push_back(load<std::uint32_t>(&bytes[at], big_endian));
    if (key.type == Tag::Type::float32) values.push_back(load<float>(&bytes[at], big_endian));
  }
  if (!values.empty() && !std::isfinite(values[0])) refuse("its ", key, " is not finite");
  return values;
}

std::optional<double> DataSet::number(const Tag& key) const {
  const std::vector<double> values = numbers(key);
  return values.empty() ? std::nullopt : std::optional(values[0]);
}

int DataSet::integer(const Tag& key, int otherwise) const {
  return static_cast<int>(std::clamp(number(key).value_or(otherwise), -1e9, 1e9));
}

std::string DicomFile::sop_class() const {
  return meta.find(tag::kMediaSopClass) != nullptr ? meta.text(tag::kMediaSopClass)
                                                   : tags.text(tag::kSopClass);
}

bool DicomFile::has_class(std::string_view ending) const {
  return (sop_class() + '.').starts_with(message("1.2.840.10008.", ending, '.'));
}

std::string DicomFile::name(const DataSet& set, const Tag& key) const {
  // iconv knows DICOM's character sets: GB18030 and GBK by those names, and "ISO_IR 100" as ISO-IR-100.
  const std::string declared = tags.text(tag::kCharacterSet);
  const std::size_t number = declared.find("IR ");
  const std::string charset =
      number == std::string::npos ? declared : "ISO-IR-" + declared.substr(number + 3);
  const std::string bytes = set.text(key);
  std::string_view rest = bytes;
  const bool is_utf8 = charset.empty() || charset == "ISO-IR-192";
  const std::string text = transcode(rest, is_utf8 ? "UTF-8" : charset.c_str());
  return printable(text + std::string(rest), 200);
}

const DataSet& DicomFile::data_set_for(const Tag& key, std::size_t frame) const {
  for (const auto& [groups, index] : {std::pair(tag::kFrameGroups, frame), {tag::kSharedGroups, 0}}) {
    if (index >= tags.items(groups).size()) continue;
    const DataSet& item = tags.items(groups)[index];
    if (item.find(key) != nullptr) return item;
    for (const DataSet::Element& group : item.elements) {
      if (!group.items.empty() && group.items[0].find(key) != nullptr) return group.items[0];
    }
  }
  return tags;
}

ConcatenationPart DicomFile::concatenation_part() const {
  const int number = tags.integer(tag::kConcatenationPart, 0);
  return {tags.text(tag::kConcatenationUid), number,
          tags.integer(tag::kConcatenationParts, std::max(number, 2))};
}

bool DicomFile::is_xray() const {
  const std::string modality = tags.text(tag::kModality);
  return text(tag::kImagePosition, 0).empty() &&
         std::ranges::count(std::array{"XA", "RF", "DX", "CR", "MG", "RG", "RTIMAGE"}, modality) > 0;
}

DicomFile parse_dicom(const fs::path& path) {
  DicomFile file;
  file.path = path;
  try {
    const std::string head = InputFile(path).head(kMetaStart);
    if (head.size() == kMetaStart && head.ends_with("DICM")) {
      file.start = kMetaStart;
    } else if (head.size() < 8 || (head[0] != 2 && head[0] != 8) || head[1] != 0) {
      refuse("it is cut short, or is not DICOM; copy it again");
    }
    DicomParser meta(path, file.start, Compression::none);
    meta.read_meta(file.meta);
    file.start += meta.position();

    const std::string syntax = file.meta.text(tag::kTransferSyntax);
    if (syntax == "1.2.840.10008.1.2.1.99") file.compression = Compression::raw_deflate;
    DicomParser body(path, file.start, file.compression);
    // The first element shows whether VRs are explicit, more reliably than the transfer syntax does.
    body.read_body(file, {body.next_has_vr(), syntax == "1.2.840.10008.1.2.2"});
  } catch (const InvalidArgument& error) {
    file.damage = error.what();
  }
  return file;
}

}  // namespace drrkit::io
