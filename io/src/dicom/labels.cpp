#include "io/src/dicom/labels.hpp"

#include "io/src/arrays/stored_array.hpp"

namespace drrkit::io {

LoadedLabels read_dicom_labels(const fs::path& path, const std::optional<Grid>& volume,
                               std::vector<std::string>& outside) {
  const DicomFile file = parse_dicom(path);
  if (!file.damage.empty()) refuse(file.damage);
  if (!file.is_labels()) {
    refuse("it is DICOM of the modality '", printable(file.tags.text(tag::kModality)),
           "', and labels must be SEG or RTSTRUCT");
  }
  return file.is_segmentation() ? read_segmentation(file, volume) : read_structure_set(file, volume, outside);
}

std::optional<fs::path> find_dicom_labels(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::path& path : list_files(folder, false)) {
    const auto is_labels = [&] { return format_of(path) == Format::dicom && parse_dicom(path).is_labels(); };
    if (!is_hidden(path) && reading(path, is_labels)) names.push_back(path.filename());
  }
  if (names.size() > 1)
    refuse("it holds ", names.size(), " SEG or RTSTRUCT files; give one of them: ", list_names(names));
  return names.empty() ? std::nullopt : std::optional(folder / names[0]);
}

}  // namespace drrkit::io
