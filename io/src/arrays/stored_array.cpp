#include "io/src/arrays/stored_array.hpp"

#include <algorithm>
#include <utility>

namespace drrkit::io {
namespace {

/// The last number in a file's name, or -1.
long long slice_number(const fs::path& path) {
  const std::string name = path.stem();
  const std::size_t end = name.find_last_of("0123456789") + 1;
  if (end == 0) return -1;
  const std::size_t start = name.find_last_not_of("0123456789", end - 1) + 1;
  return end - start > 15 ? -1 : std::stoll(name.substr(start, end - start));
}

StoredArray open_slice_folder(const fs::path& folder) {
  std::vector<fs::path> files = list_files(folder, false);
  std::erase_if(files, [](const fs::path& file) {
    return is_hidden(file) ||
           !(has_ending(file, ".tif") || has_ending(file, ".tiff") || has_ending(file, ".png"));
  });
  if (files.size() < 2) {
    refuse("it holds no DICOM series and no stack of TIFF slices; for another format, give the file itself");
  }
  const auto name = [&](std::size_t i) { return files[i].filename().string(); };
  const long long step = slice_number(files[1]) - slice_number(files[0]);
  for (std::size_t i = 1; i < files.size(); ++i) {
    if (step < 1 || slice_number(files[i]) - slice_number(files[i - 1]) != step) {
      refuse("its slices are not numbered evenly at ", name(i - 1), " and ", name(i),
             "; restore those that are missing, and move other pictures away");
    }
  }
  StoredArray stack = reading(files[0], [&] { return open_array(files[0]); });
  stack.stream = [files, size = stack.size](const Sink& sink) {
    for (const fs::path& file : files) {
      reading(file, [&] {
        const StoredArray slice = open_array(file);
        if (slice.size != size || size[2] != 1 || slice.layers != 1) {
          refuse("each file of a stack must be one slice of ", size[0], "x", size[1], " pixels");
        }
        slice.stream(sink);
      });
    }
  };
  stack.size[2] = static_cast<std::int64_t>(files.size());
  check_size(stack.size);
  inform(stack.notes, "stacked ", files.size(), " files, from ", printable(name(0)), " to ",
         printable(name(files.size() - 1)));
  return stack;
}

}  // namespace

Format format_of(const fs::path& path) {
  using namespace std::string_view_literals;
  const std::string head = InputFile(path).head(348);
  const auto has = [&](std::size_t at, std::string_view magic) {
    return head.size() >= at && std::string_view(head).substr(at).starts_with(magic);
  };
  // DICOM comes first: its preamble may be a TIFF header.
  if (has(128, "DICM")) return Format::dicom;
  if (has(0, "NRRD")) return Format::nrrd;
  if (has(0, "\x93NUMPY")) return Format::npy;
  if (has(0, "\x89PNG")) return Format::png;
  if (has(0, "II*\0"sv) || has(0, "MM\0*"sv) || has(0, "II+\0"sv) || has(0, "MM\0+"sv)) return Format::tiff;
  if (has(344, "n+1\0"sv) || has(4, "n+2\0"sv)) return Format::nifti;
  constexpr std::pair<std::string_view, Format> kEndings[] = {
      {".nii", Format::nifti},    {".nii.gz", Format::nifti},  {".hdr", Format::nifti},
      {".hdr.gz", Format::nifti}, {".mha", Format::metaimage}, {".mhd", Format::metaimage},
      {".nrrd", Format::nrrd},    {".nhdr", Format::nrrd},     {".npy", Format::npy},
      {".tif", Format::tiff},     {".tiff", Format::tiff},     {".png", Format::png},
      {".dcm", Format::dicom},    {".ima", Format::dicom}};
  for (const auto& [ending, format] : kEndings) {
    if (has_ending(path, ending)) return format;
  }
  // Old DICOM files have no preamble, and start with an early element of group 2 or 8.
  if (head.size() >= 8 && (has(0, "\x08\0"sv) || has(0, "\x02\0"sv)) && head[3] == 0) return Format::dicom;
  return Format::unknown;
}

StoredArray open_array(const fs::path& path) {
  if (std::error_code ignored; fs::is_directory(path, ignored)) return open_slice_folder(path);
  if (InputFile(path).size() == 0) refuse("it is empty");
  switch (format_of(path)) {
    case Format::nifti:
      return open_nifti(path);
    case Format::nrrd:
      return open_nrrd(path);
    case Format::metaimage:
      return open_metaimage(path);
    case Format::npy:
      return open_npy(path);
    case Format::tiff:
      return open_tiff(path);
    case Format::png:
      return open_png(path);
    case Format::dicom:
      refuse("it is DICOM, which is not read here; convert it to NIfTI or NRRD");
    case Format::unknown:
      break;
  }
  if (has_ending(path, ".raw") || has_ending(path, ".zraw") || has_ending(path, ".img")) {
    refuse("it holds values without a header; give the .mhd, .nhdr or .hdr file that belongs to it");
  }
  if (has_ending(path, ".zip") || has_ending(path, ".tar") || has_ending(path, ".gz")) {
    refuse("it is an archive; unpack it first");
  }
  refuse("it is not NIfTI, NRRD, MetaImage, DICOM, TIFF, PNG or NPY; convert it to one of these");
}

std::vector<float> read_values(const StoredArray& array) {
  std::vector<float> values = array.read_at_once ? array.read_at_once() : std::vector<float>();
  if (!values.empty()) return values;
  values = reserve_floats(array.count());
  array.stream([&](std::span<float> piece) { values.insert(values.end(), piece.begin(), piece.end()); });
  return values;
}

}  // namespace drrkit::io
