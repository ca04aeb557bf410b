#include "io/src/dicom/entry.hpp"

#include <algorithm>

#include "io/src/arrays/stored_array.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

// SOP classes, as DicomFile::has_class takes them.
constexpr const char* kDicomdirClass = "1.3.10";
constexpr const char* kCtClass = "5.1.4.1.1.2";
constexpr const char* kMrClass = "5.1.4.1.1.4";
constexpr const char* kScreenshotClass = "5.1.4.1.1.7";   // Secondary Capture
constexpr const char* kConeBeamClass = "5.1.4.1.1.13.1";  // X-Ray 3D
constexpr const char* kReportClass = "5.1.4.1.1.88";
constexpr const char* kDocumentClass = "5.1.4.1.1.104";

/// The series' description, unless it holds the patient's name or id.
std::string anonymous_description(const DataSet& tags) {
  const std::string description = tags.text(tag::kSeriesDescription);
  const std::string identity = lower(tags.text(tag::kPatientName) + '^' + tags.text(tag::kPatientId));
  for (std::size_t at = 0, end = 0; at < identity.size(); at = end + 1) {
    end = std::min(identity.find_first_of("^= ,_-", at), identity.size());
    if (end > at + 1 && lower(description).find(identity.substr(at, end - at)) != std::string::npos)
      return "";
  }
  return printable(description);
}

/// What a DICOM file is, if it is not meant as a slice. A file that is cut short may no longer say.
std::string non_slice_kind(const DicomFile& file) {
  const std::string sop_class = file.sop_class();
  const auto is = [&](const char* ending) { return file.has_class(ending); };
  if (is(kDicomdirClass)) return "a DICOMDIR";
  if (file.tags.text(tag::kImageType).find("LOCALIZER") != std::string::npos) return "a localiser";
  if (file.is_xray()) return "an X-ray";
  // A fractional SEG can be rendered as a density.
  if (file.is_labels() && file.tags.integer(tag::kBitsAllocated, 1) == 1)
    return "a file of labels (--labels)";
  if (is(kCtClass) || is(kMrClass) || is(kConeBeamClass)) return "";
  if (is(kReportClass) || is(kDocumentClass)) return "a report";
  if (sop_class.empty() && file.pixels.empty()) return "";
  if (file.text(tag::kImagePosition, 0).empty() && (file.damage.empty() || !sop_class.empty()))
    return "not a slice";
  const bool is_grey = file.tags.integer(tag::kSamplesPerPixel, 1) == 1 &&
                       !file.tags.text(tag::kPhotometric).starts_with("PALETTE");
  return is_grey ? "" : "a colour picture";
}

bool is_screenshot(const DicomFile& file) {
  const std::string type = file.tags.text(tag::kImageType);
  return file.has_class(kScreenshotClass) ||
         std::ranges::any_of(std::array{"SCREEN", "SURVIEW", "DOSE_INFO", "CT_SOM5 PROT"},
                             [&](const char* word) { return type.find(word) != std::string::npos; });
}

}  // namespace

Entry inspect_entry(const fs::path& path, const fs::path& folder) {
  Entry entry;
  entry.path = path;
  entry.name = printable(path.lexically_relative(folder).string(), 200);
  try {
    std::error_code unknown;
    if (fs::is_other(path, unknown) || format_of(path) != Format::dicom) {
      entry.ignored = "not DICOM";
      return entry;
    }
    const DicomFile file = parse_dicom(path);
    if (file.start == 0 && file.sop_class().empty() && file.pixels.empty()) {
      entry.ignored = "not DICOM";
      return entry;
    }
    entry.is_dicom = true;
    entry.uid = file.tags.text(tag::kSeriesUid);
    entry.number = printable(file.tags.text(tag::kSeriesNumber), 12);
    entry.modality = printable(file.tags.text(tag::kModality), 12);
    entry.description = anonymous_description(file.tags);
    entry.is_screenshot = is_screenshot(file);
    entry.part = file.concatenation_part();
    entry.ignored = non_slice_kind(file);
    if (entry.ignored.empty()) entry.slices = slices_of(file, entry.name, entry.notes);
    if (entry.ignored.empty() && entry.slices.empty()) entry.ignored = "a localiser";
  } catch (const InvalidArgument& error) {
    entry.error = error.what();
  }
  return entry;
}

}  // namespace drrkit::io
