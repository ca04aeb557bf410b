// NRRD and MetaImage. ITK interprets NRRD's header, once it is clear that it is whole; its MetaImage parser
// prints its complaints and cannot be told not to. Plain and compressed values are streamed here, because ITK
// accepts compressed data that are cut short.
#include <algorithm>
#include <cmath>

#include "io/common/numbers.hpp"
#include "io/src/arrays/stored_array.hpp"
#include "io/src/itk/nrrd.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

struct TextHeader {
  std::map<std::string, std::string> fields;
  std::uint64_t length = 0;
  bool complete = false;

  bool has(const std::string& key) const { return fields.contains(key); }
  std::string text(const std::string& key) const { return has(key) ? fields.at(key) : ""; }
  bool is_true(const std::string& key) const { return text(key).find_first_of("Tt1") == 0; }
  std::int64_t count(const std::string& key) const {
    const double value = has(key) ? parse_number(text(key)).value_or(NAN) : 0;
    if (!(value >= -1 && value <= kMaxFileBytes)) refuse("its header is damaged at '", key, "'");
    return static_cast<std::int64_t>(value);
  }
};

/// NRRD's header ends at a blank line, and MetaImage's with ElementDataFile. NRRD's field names, which may
/// have spaces and any letter case, are stored without either.
TextHeader read_text_header(const InputFile& file, Format format) {
  const bool nrrd = format == Format::nrrd;
  const std::string head = file.head(1 << 20);
  TextHeader header;
  while (!header.complete && header.length < head.size()) {
    const std::size_t end = std::min(head.find('\n', header.length), head.size());
    const std::string_view line = trim(std::string_view(head).substr(header.length, end - header.length));
    header.length = end + 1;
    header.complete = nrrd && line.empty();
    const std::size_t split = line.find_first_of(nrrd ? ":" : "=:");
    const bool is_comment = line.find_first_of(nrrd ? "#" : "#%;/") == 0;
    if (line.empty() || is_comment || (nrrd && split == std::string_view::npos)) continue;
    if (split == std::string_view::npos) refuse("its header is damaged or cut short near byte ", end);
    std::string key(trim(line.substr(0, split)));
    const bool custom = nrrd && line.substr(split).starts_with(":=");
    if (nrrd && !custom) std::erase(key = lower(key), ' ');
    header.complete = !nrrd && key == "ElementDataFile";
    const std::string_view value = line.substr(split + (custom ? 2 : 1));
    header.fields[key] = trim(nrrd || header.complete ? value : value.substr(0, value.find('#')));
  }
  if (!header.complete && !(nrrd && header.has("datafile"))) refuse("its header is cut short; copy it again");
  return header;
}

bool names_several_files(const std::string& name) {
  return name.starts_with("LIST") ||
         (name.find('%') != std::string::npos && name.find(' ') != std::string::npos);
}

/// A skip of -1 means that the values are the last bytes of their file. An error names that file, which may
/// not be the header's.
void attach_values(StoredArray& array, Block block, std::int64_t skip) {
  reading(block.path, [&] {
    if (skip >= 0) {
      block.skip = skip;
    } else {
      const InputFile file(block.path);
      file.require(block.offset, array.count() * array.type.bytes);
      block.offset = file.size() - array.count() * array.type.bytes;
    }
    attach_block(array, block);
  });
  array.stream = [stream = array.stream, path = block.path](const Sink& sink) {
    reading(path, [&] { stream(sink); });
  };
}

void scale_nrrd_to_mm(const TextHeader& header, StoredArray& array) {
  const std::string units = header.has("spaceunits") ? header.text("spaceunits") : header.text("units");
  const std::size_t start = units.find_first_not_of("\" ");
  if (start == std::string::npos || !array.world_from_index) return;
  const std::string unit = units.substr(start, units.find('"', start) - start);
  const std::optional<double> mm = millimetres_in(unit);
  if (!mm) return warn(array.notes, "its unit of length, '", printable(unit), "', was taken as mm");
  if (*mm != 1) inform(array.notes, "converted from ", unit, " to mm");
  for (double& entry : *array.world_from_index) entry *= *mm;
  if (!array.lps_from_vector) return;
  for (double& entry : *array.lps_from_vector) entry *= *mm;
}

SampleType metaimage_type(const TextHeader& header) {
  using enum SampleType::Kind;
  const std::string name = header.text("ElementType");
  const bool big = header.is_true("BinaryDataByteOrderMSB") || header.is_true("ElementByteOrderMSB");
  if (name == "MET_FLOAT" || name == "MET_DOUBLE") return {floating, name == "MET_FLOAT" ? 4 : 8, big};
  for (const auto& [base, bytes] :
       {std::pair("CHAR", 1), {"SHORT", 2}, {"INT", 4}, {"LONG", 4}, {"LONG_LONG", 8}}) {
    if (name == message("MET_", base)) return {signed_integer, bytes, big};
    if (name == message("MET_U", base)) return {unsigned_integer, bytes, big};
  }
  refuse("its ElementType, '", printable(name), "', is not a plain number; save it as integers or floats");
}

StoredArray describe_metaimage(const TextHeader& header) {
  const std::int64_t rank = header.count("NDims");
  if (rank < 2 || rank > 5) refuse("its NDims is ", rank, "; a volume has 3");
  // Several keys have synonyms. The result is empty if none is there.
  const auto numbers = [&](std::initializer_list<const char*> keys, std::int64_t count) {
    const auto* key = std::ranges::find_if(keys, [&](const char* name) { return header.has(name); });
    if (key == keys.end()) return std::vector<double>();
    const std::optional<std::vector<double>> values = parse_numbers(header.text(*key), ' ');
    if (!values || std::ssize(*values) != count) refuse("its ", *key, " must be ", count, " numbers");
    return *values;
  };
  const std::vector<double> size = numbers({"DimSize"}, rank);
  const std::vector<double> spacing = numbers({"ElementSpacing", "ElementSize"}, rank);
  const std::vector<double> origin = numbers({"Origin", "Offset", "Position"}, rank);
  const std::vector<double> axes = numbers({"TransformMatrix", "Rotation", "Orientation"}, rank * rank);
  if (size.empty()) refuse("its header has no DimSize");
  StoredArray array;
  array.type = metaimage_type(header);
  array.layers = std::max<std::int64_t>(1, header.count("ElementNumberOfChannels"));
  if (array.layers == 3) array.lps_from_vector = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  std::array<double, 12> affine = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0};
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    if (axis >= 3) {
      if (size[axis] != 1)
        array.add_layer_axis(static_cast<std::int64_t>(std::clamp(size[axis], 0.0, 1e9)), true);
      continue;
    }
    array.size[axis] = static_cast<std::int64_t>(std::clamp(size[axis], 0.0, 1e9));
    affine[4 * axis + 3] = origin.empty() ? 0 : origin[axis];
    for (std::int64_t row = 0; row < std::min<std::int64_t>(rank, 3) && !spacing.empty(); ++row) {
      affine[4 * row + axis] =
          spacing[axis] * (axes.empty() ? affine[4 * row + axis] : axes[rank * axis + row]);
    }
  }
  check_size(array.size, array.layers);
  if (!spacing.empty()) array.world_from_index = affine;
  // "RAI" is MetaImage's name for LPS.
  if (const std::string letters = header.text("AnatomicalOrientation");
      axes.empty() && letters.find_first_of("LPS") != std::string::npos) {
    warn(array.notes, "it has no TransformMatrix, so its axes were taken as LPS, as in ITK, and not as ",
         printable(letters));
  }
  return array;
}

}  // namespace

StoredArray open_nrrd(const fs::path& path) {
  const TextHeader header = read_text_header(InputFile(path), Format::nrrd);
  const std::string encoding = lower(header.text("encoding"));
  if (encoding == "bzip2" || encoding == "bz2" || encoding == "zrl")
    refuse("its encoding is ", encoding, ", which is not read; save it with the encoding gzip or raw");
  StoredArray array = open_nrrd_with_itk(path);
  array.fields = header.fields;
  scale_nrrd_to_mm(header, array);

  const std::string data = header.text("datafile");
  const bool gzip = encoding == "gzip" || encoding == "gz";
  const std::int64_t skip = header.count("byteskip");
  if ((!gzip && encoding != "raw") || (gzip && skip < 0) || header.count("lineskip") != 0 ||
      names_several_files(data)) {
    return array;
  }
  array.type.big_endian = lower(header.text("endian")) == "big";
  const Compression compression = gzip ? Compression::zlib : Compression::none;
  attach_values(
      array, {data.empty() ? path : path.parent_path() / data, data.empty() ? header.length : 0, compression},
      skip);
  return array;
}

StoredArray open_metaimage(const fs::path& path) {
  const TextHeader header = read_text_header(InputFile(path), Format::metaimage);
  if (header.text("ElementDataFile").empty()) refuse("its header is cut short; copy it again");
  if ((header.has("BinaryData") && !header.is_true("BinaryData")) ||
      names_several_files(header.text("ElementDataFile"))) {
    refuse("its voxels are text, or spread over several files; save it as one .mha or NIfTI file");
  }
  StoredArray array = describe_metaimage(header);
  const Compression compression = header.is_true("CompressedData") ? Compression::zlib : Compression::none;
  const std::string data = header.text("ElementDataFile");
  const bool local = lower(data) == "local";
  // A HeaderSize counts from the start of the file.
  const std::int64_t start = header.count("HeaderSize");
  const std::uint64_t offset = start > 0 ? start : local ? header.length : 0;
  const std::int64_t skip = start < 0 && compression == Compression::none ? -1 : 0;
  attach_values(array, {local ? path : path.parent_path() / data, offset, compression}, skip);
  return array;
}

}  // namespace drrkit::io
