#include "io/src/cameras/xray_tags.hpp"

#include <algorithm>

namespace drrkit::io {

std::optional<double> XrayTags::number(const Tag& key) const {
  const std::optional<double> value = file.number(key, frame);
  if (value) inform(notes, "read ", key, ": ", *value);
  return value;
}

std::optional<double> XrayTags::length(const Tag& key) const {
  return file.number(key, frame).value_or(0) > 0 ? number(key) : std::nullopt;
}

Panel XrayTags::panel(const Frame& image, const Tag& pixel_tag, const Tag& sdd_tag) const {
  std::optional<std::array<double, 2>> pixel = options.pixel;
  for (const Tag& key : {pixel_tag, tag::kImagerPixelSpacing, tag::kPixelSpacing}) {
    if (pixel) break;
    const std::vector<double> values = file.numbers(key, frame);
    if (values.empty() || std::ranges::min(values) <= 0) continue;
    pixel = {values.back(), values.front()};  // the tags give the distance between rows first
    if (key.id != tag::kPixelSpacing.id) {
      inform(notes, "read ", key, ": ", (*pixel)[0], " wide, ", (*pixel)[1], " high");
    } else {
      warn(notes, "it has no ", pixel_tag, "; guessed that ", key, ", ", (*pixel)[0],
           " mm, is measured on the detector and not in the patient (--pixel)");
    }
  }
  std::optional<double> sdd = options.sdd ? options.sdd : length(sdd_tag);
  if (!sdd) sdd = length(tag::kSourceToDetector);
  std::vector<std::string> missing;
  if (!pixel) missing.push_back(message("no ", pixel_tag, " or ", tag::kPixelSpacing, ": give --pixel"));
  if (!sdd) missing.push_back(message("no ", sdd_tag, ": give --sdd"));
  if (!missing.empty()) refuse("it has ", list_names(missing), ", in mm");
  return {image.width, image.height, (*pixel)[0], (*pixel)[1], *sdd};
}

Point3D XrayTags::default_isocentre() const {
  if (!options.volume) {
    warn(notes, "the isocentre was put at the world's origin; to put it at a CT's centre, give --volume");
    return {};
  }
  inform(notes, "guessed that the isocentre is the centre of the CT");
  return options.volume->centre();
}

double XrayTags::depth_beyond(const Point3D& point, const Vector3D& direction) const {
  constexpr double kHalfLargePatient = 200;  // mm
  if (!options.volume) return kHalfLargePatient;
  // Interpolation carries the outermost voxels up to the centres of the next ones.
  const std::array<int, 3> size = options.volume->size();
  double depth = 0;
  for (int c = 0; c < 8; ++c) {
    const auto edge = [&](int axis) { return (c >> axis & 1) != 0 ? size[axis] : -1.0; };
    depth = std::max(depth, (options.volume->to_world({edge(0), edge(1), edge(2)}) - point).dot(direction));
  }
  return depth;
}

void XrayTags::left_out(const Tag& key, const std::string& value, std::string_view remedy) const {
  warn(notes, "its ", key, ", ", printable(value), ", was left out; ", remedy);
}

}  // namespace drrkit::io
