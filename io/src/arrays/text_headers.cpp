// NRRD and MetaImage. ITK interprets their headers, once it is clear that they are whole; the values are
// streamed here, because ITK accepts compressed data that are cut short.
#include <cmath>
#include <limits>

#include "io/src/arrays/stored_array.hpp"
#include "io/src/itk/header.hpp"
#include "io/src/text/numbers.hpp"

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
    if (!nrrd && (std::min(split, line.size()) > 200 || line.size() > 30000)) refuse("its header is damaged");
    if (line.empty() || (nrrd && (line[0] == '#' || split == std::string_view::npos))) continue;
    if (split == std::string_view::npos)
      refuse("its header is damaged or cut short at '", printable(line), "'");
    std::string key(trim(line.substr(0, split)));
    const bool custom = nrrd && line.substr(split).starts_with(":=");
    if (nrrd && !custom) std::erase(key = lower(key), ' ');
    header.fields[key] = trim(line.substr(split + (custom ? 2 : 1)));
    header.complete = !nrrd && key == "ElementDataFile";
  }
  if (!header.complete && !(nrrd && header.has("datafile"))) refuse("its header is cut short; copy it again");
  return header;
}

bool names_several_files(const std::string& name) {
  return name.starts_with("LIST") ||
         (name.find('%') != std::string::npos && name.find(' ') != std::string::npos);
}

/// A skip of -1 means that the values are the last bytes of their file.
Stream stream_after_header(const StoredArray& array, Block block, std::int64_t skip) {
  if (skip >= 0) {
    block.skip = skip;
  } else {
    const InputFile file(block.path);
    file.require(block.offset, array.count() * array.type.bytes);
    block.offset = file.size() - array.count() * array.type.bytes;
  }
  return stream_block(array, block);
}

/// An error in a separate data file names that file.
Stream stream_detached(const StoredArray& array, const Block& block, std::int64_t skip) {
  const Stream stream = reading(block.path, [&] { return stream_after_header(array, block, skip); });
  return [stream, path = block.path](const Sink& sink) { reading(path, [&] { stream(sink); }); };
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
}

/// MetaIO prints, or reads past its arrays, where one of these is wrong.
void check_metaimage(const TextHeader& header) {
  const std::int64_t rank = header.count("NDims");
  if (rank < 2 || rank > 5) refuse("its NDims is ", rank, "; a volume has 3");
  const auto numbers = [&](const std::string& key, std::int64_t count) {
    const std::optional<std::vector<double>> values = parse_numbers(header.text(key), ' ');
    if (!values || std::ssize(*values) != count) refuse("its ", key, " must be ", count, " numbers");
    return *values;
  };
  std::array<std::int64_t, 5> size = {1, 1, 1, 1, 1};
  std::ranges::transform(numbers("DimSize", rank), size.begin(),
                         [](double side) { return static_cast<std::int64_t>(std::clamp(side, 0.0, 1e9)); });
  check_size({size[0], size[1], size[2]}, size[3] * size[4]);
  for (const char* key :
       {"ElementSpacing", "ElementSize", "Offset", "Position", "Origin", "CenterOfRotation"}) {
    if (header.has(key)) numbers(key, rank);
  }
  for (const char* key : {"TransformMatrix", "Rotation", "Orientation"}) {
    if (header.has(key)) numbers(key, rank * rank);
  }
  if (!header.text("ElementType").starts_with("MET_")) refuse("its header has no ElementType");
  if (header.text("ElementDataFile").empty()) refuse("its header is cut short; copy it again");
  if ((header.has("BinaryData") && !header.is_true("BinaryData")) ||
      names_several_files(header.text("ElementDataFile"))) {
    refuse("its voxels are text, or spread over several files; save it as one .mha or NIfTI file");
  }
}

}  // namespace

StoredArray open_nrrd(const fs::path& path) {
  const TextHeader header = read_text_header(InputFile(path), Format::nrrd);
  StoredArray array = open_with_itk(path, Format::nrrd);
  array.fields = header.fields;
  const std::string space = lower(header.text("space"));
  if (!header.has("spacedirections") && !header.has("spacings")) {
    array.world_from_index.reset();
  } else if (space.find("superior") == std::string::npos && space != "ras" && space != "las" &&
             space != "lps") {
    warn(array.notes,
         "it names no patient space, so its axes were taken as LPS; left and right may be swapped");
  }
  scale_nrrd_to_mm(header, array);

  const std::string encoding = lower(header.text("encoding"));
  const std::string data = header.text("datafile");
  const bool gzip = encoding == "gzip" || encoding == "gz";
  const std::int64_t skip = header.count("byteskip");
  const bool layers_first = array.layers == 1 || header.text("spacedirections").starts_with("none");
  if ((!gzip && encoding != "raw") || (gzip && skip < 0) || header.count("lineskip") != 0 ||
      names_several_files(data) || !layers_first) {
    return array;
  }
  array.type.big_endian = lower(header.text("endian")) == "big";
  const Compression compression = gzip ? Compression::zlib : Compression::none;
  array.stream = data.empty() ? stream_after_header(array, {path, header.length, compression}, skip)
                              : stream_detached(array, {path.parent_path() / data, 0, compression}, skip);
  return array;
}

StoredArray open_metaimage(const fs::path& path) {
  const TextHeader header = read_text_header(InputFile(path), Format::metaimage);
  check_metaimage(header);
  StoredArray array = open_with_itk(path, Format::metaimage);
  if (!header.has("ElementSpacing") && !header.has("ElementSize")) array.world_from_index.reset();
  // MetaImage's MET_LONG has four bytes, and ITK reports it as the machine's long.
  if (header.text("ElementType") == "MET_LONG" || header.text("ElementType") == "MET_ULONG")
    array.type.bytes = 4;
  array.type.big_endian = header.is_true("BinaryDataByteOrderMSB") || header.is_true("ElementByteOrderMSB");
  const Compression compression = header.is_true("CompressedData") ? Compression::zlib : Compression::none;
  const std::string data = header.text("ElementDataFile");
  const bool local = lower(data) == "local";
  // A HeaderSize counts from the start of the file.
  const std::int64_t start = header.count("HeaderSize");
  const std::uint64_t offset = start > 0 ? start : local ? header.length : 0;
  const std::int64_t skip = start < 0 && compression == Compression::none ? -1 : 0;
  array.stream = local ? stream_after_header(array, {path, offset, compression}, skip)
                       : stream_detached(array, {path.parent_path() / data, offset, compression}, skip);
  return array;
}

}  // namespace drrkit::io
