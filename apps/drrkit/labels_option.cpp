#include "apps/drrkit/labels_option.hpp"

#include "apps/drrkit/input_files.hpp"

namespace drrkit::app {

CLI::Option* LabelsOption::add_to(CLI::App& command, const std::string& group) {
  CLI::Option* labels =
      command.add_option("--labels", file_, "A label map, a DICOM SEG or RTSTRUCT, or a folder of masks")
          ->option_text("LABELS")
          ->group(group);
  command.add_option("--label-names", names_, "A table of the labels' ids and names")
      ->option_text("TABLE")
      ->group(group)
      ->needs(labels);
  return labels;
}

std::optional<Labels> LabelsOption::read(const Grid& grid) const {
  if (file_.empty()) return std::nullopt;
  const LoadedLabels loaded = read_labels(file_, {names_, grid});
  print_notes(file_, loaded.notes);
  return loaded.labels;
}

}  // namespace drrkit::app
