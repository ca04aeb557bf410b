#include "io/src/dicom/slice.hpp"

#include <algorithm>
#include <cmath>

#include "drrkit/geometry/volume.hpp"
#include "support/text.hpp"

namespace drrkit::io {
namespace {

std::vector<double> required(const DicomFile& file, const Tag& key, std::size_t frame, std::size_t count) {
  std::vector<double> values = file.numbers(key, frame);
  if (values.size() != count ||
      std::ranges::any_of(values, [](double v) { return std::abs(v) > kFarthestPosition; })) {
    refuse("it has no usable ", key, ", so its place is unknown; export the original series");
  }
  return values;
}

/// For optional attributes, where a malformed value should not stop the reading.
double number_or_zero(const DicomFile& file, const Tag& key, std::size_t frame) {
  try {
    return file.number(key, frame).value_or(0);
  } catch (const InvalidArgument&) {
    return 0;
  }
}

/// Why a frame's tags rule out HU, or nothing.
std::string why_tags_are_not_hu(const DicomFile& file, std::size_t f) {
  // US stands for "unspecified", which many converters write for any CT.
  const std::string unit = lower(file.text(tag::kRescaleType, f));
  if (!unit.empty() && unit != "us" && unit != "hu" && unit != "h.u." && !unit.starts_with("houns") &&
      !unit.starts_with("unspec")) {
    return message("its ", tag::kRescaleType, " is ", printable(file.text(tag::kRescaleType, f)));
  }
  // The maps of a multi-energy CT: PS3.3 C.8.2.1.1.1.
  const std::string type = file.tags.text(tag::kImageType) + file.text(tag::kFrameType, f);
  for (const char* map : {"MAT_SPECIFIC", "MAT_FRACTIONAL", "EFF_ATOMIC_NUM", "ELECTRON_DENSITY"}) {
    if (unit != "hu" && type.find(map) != std::string::npos)
      return message("its ", tag::kImageType, " is ", map);
  }
  if (!file.tags.items(tag::kModalityLut).empty() && !file.number(tag::kSlope, f)) {
    return message("its values are the input of a ", tag::kModalityLut, ", which is not applied");
  }
  return "";
}

/// Each frame's distance from the first along the normal, in a file that gives only the first one's position.
std::vector<double> frame_offsets(const DicomFile& file, std::size_t count, Notes& notes) {
  for (const Tag& key : {tag::kFrameOffsets, tag::kSliceLocations}) {
    std::vector<double> offsets = file.tags.numbers(key);
    if (offsets.size() != count) continue;
    const double first = offsets[0];
    for (double& offset : offsets) offset -= first;
    inform(notes, "its frames were placed along their normal by ", key);
    return offsets;
  }
  double step = number_or_zero(file, tag::kSliceSpacing, 0);
  if (step != 0) {
    inform(notes, "its frames were placed along their normal by ", tag::kSliceSpacing, ": ", step);
  } else if ((step = number_or_zero(file, tag::kSliceThickness, 0)) > 0) {
    warn(notes, "it has no ", tag::kSliceSpacing, "; guessed that its frames are ", tag::kSliceThickness,
         ", ", step, " mm, apart");
  } else {
    refuse("it has ", count, " frames, and neither a position for each nor ", tag::kSliceSpacing,
           "; export it with one slice in each file");
  }
  std::vector<double> offsets(count);
  for (std::size_t f = 0; f < count; ++f) offsets[f] = step * static_cast<double>(f);
  return offsets;
}

}  // namespace

bool Slice::is_level_with(const Slice& other) const {
  return std::abs((other.position - position).dot(normal())) <= std::min(0.01, 0.05 * step_i.norm());
}

bool Slice::stacks_with(const Slice& other) const {
  const auto close = [](const Vector3D& a, const Vector3D& b) { return (a - b).norm() <= 1e-3 * a.norm(); };
  return frame.width == other.frame.width && frame.height == other.frame.height &&
         close(step_i, other.step_i) && close(step_j, other.step_j);
}

bool Slice::pads_above_air() const {
  return padding &&
         std::max(padding->from * slope, padding->to * slope) + intercept > air_value(Unit::hounsfield);
}

void Slice::read(std::span<float> values) const {
  reading(frame.path, [&] { decode_frame(frame, values); });
  std::vector<bool> outside;
  constexpr double kDensestTissue = 3000;  // HU
  if (pads_above_air())
    outside = padding->find(values, frame.width, padding->from * slope + intercept < kDensestTissue);
  for (float& value : values) value = static_cast<float>(value * slope + intercept);
  for (std::size_t at = 0; at < outside.size(); ++at) {
    if (outside[at]) values[at] = air_value(Unit::hounsfield);
  }
}

void check_orientation(const Tag& key, const Vector3D& along_row, const Vector3D& down_column) {
  constexpr double kTolerance = 0.02;  // enough for cosines with two decimals
  if (!(std::max({std::abs(along_row.norm() - 1), std::abs(down_column.norm() - 1),
                  std::abs(along_row.dot(down_column))}) <= kTolerance)) {
    refuse("its ", key, " is not two perpendicular unit vectors");
  }
}

Slice place_frame(const DicomFile& file, std::size_t f) {
  const std::vector<double> p = required(file, tag::kImagePosition, f, 3);
  const std::vector<double> o = required(file, tag::kImageOrientation, f, 6);
  const std::vector<double> spacing = required(file, tag::kPixelSpacing, f, 2);
  const Vector3D along_row{o[0], o[1], o[2]};
  const Vector3D down_column{o[3], o[4], o[5]};
  check_orientation(tag::kImageOrientation, along_row, down_column);
  if (std::min(spacing[0], spacing[1]) < 1e-6) refuse("its ", tag::kPixelSpacing, " is not positive");
  Slice slice;
  slice.position = {p[0], p[1], p[2]};
  slice.step_i = along_row.normalized() * spacing[1];  // the tag gives the distance between rows first
  slice.step_j = down_column.normalized() * spacing[0];
  slice.thickness = number_or_zero(file, tag::kSliceThickness, f);
  return slice;
}

std::vector<Slice> slices_of(const DicomFile& file, const std::string& name, Notes& notes) {
  std::vector<Frame> frames = frames_of(file);
  if (frames[0].colour != Colour::grey)
    refuse("it is a colour picture, such as a screenshot; export the original image");
  const std::size_t groups = file.tags.items(tag::kFrameGroups).size();
  if (frames.size() > 1 && groups > 0 && groups != frames.size()) {
    refuse("it has ", frames.size(), " frames and ", groups, " items in ", tag::kFrameGroups);
  }
  const bool has_one_position = frames.size() > 1 && &file.data_set_for(tag::kImagePosition, 0) ==
                                                         &file.data_set_for(tag::kImagePosition, 1);
  const std::vector<double> offsets =
      has_one_position ? frame_offsets(file, frames.size(), notes) : std::vector<double>();
  std::vector<Slice> slices;
  for (std::size_t f = 0; f < frames.size(); ++f) {
    if (file.text(tag::kFrameType, f).find("LOCALIZER") != std::string::npos) continue;
    Slice& slice = slices.emplace_back(place_frame(file, f));
    slice.frame = std::move(frames[f]);
    slice.name = frames.size() > 1 ? message("frame ", f, " of ", name) : name;
    if (has_one_position) {
      if (!(std::abs(offsets[f]) <= kFarthestPosition))
        refuse("its frame ", f, " lies ", offsets[f], " mm from the first");
      slice.position = slice.position + offsets[f] * slice.normal();
    }
    slice.slope = file.number(tag::kSlope, f).value_or(1);
    slice.intercept = file.number(tag::kIntercept, f).value_or(0);
    if (slice.slope == 0) refuse("its ", tag::kSlope, " is zero");
    slice.order = {number_or_zero(file, tag::kAcquisitionNumber, f),
                   number_or_zero(file, tag::kInstanceNumber, f)};
    for (std::size_t t = 0; t < kPhaseTags.size(); ++t)
      slice.phase[t] = number_or_zero(file, kPhaseTags[t], f);
    slice.padding = Padding::of(file, slice.frame);
    slice.not_hu = why_tags_are_not_hu(file, f);
  }
  return slices;
}

}  // namespace drrkit::io
