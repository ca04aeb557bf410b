#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "drrkit/geometry/point.hpp"
#include "io/src/dicom/pixels.hpp"
#include "io/src/notes.hpp"

namespace drrkit::io {

/// The attributes that may tell a series' phases apart, the most telling first.
constexpr std::array kPhaseTags = {
    tag::kTemporalIndex,     tag::kTemporalPosition,       tag::kCardiacPhase, tag::kRespiratoryPhase,
    tag::kAcquisitionNumber, tag::kFrameAcquisitionNumber, tag::kTriggerTime,  tag::kKvp,
    tag::kAcquisitionTime};

/// A frame with its place in the patient.
struct Slice {
  Frame frame;
  std::string name;  ///< for messages
  Point3D position;  ///< of the first pixel's centre
  Vector3D step_i;   ///< from one column to the next
  Vector3D step_j;   ///< from one row to the next
  double thickness = 0;
  double slope = 1;
  double intercept = 0;
  std::optional<Padding> padding;
  std::array<double, 2> order = {0, 0};  ///< the acquisition and instance numbers
  std::array<double, kPhaseTags.size()> phase = {};
  std::string not_hu;  ///< why its tags rule out HU, if they do

  Vector3D normal() const { return step_i.cross(step_j).normalized(); }
  double height(const Vector3D& up) const { return (position - Point3D{}).dot(up); }
  /// Whether both lie in one plane.
  bool is_level_with(const Slice& other) const;
  /// Whether both have one size, spacing and orientation.
  bool stacks_with(const Slice& other) const;
  /// Whether its padding would show as matter.
  bool pads_above_air() const;
  /// Decodes it to HU, with padding as air.
  void read(std::span<float> values) const;
};

/// Refuses the two directions of the attribute `key` unless they are perpendicular unit vectors.
void check_orientation(const Tag& key, const Vector3D& along_row, const Vector3D& down_column);

/// Frame `f` of a file, with only its place. Refuses a file that does not say where it lies.
Slice place_frame(const DicomFile& file, std::size_t f);

/// A file's frames, but for localisers. Refuses a file that does not say where they lie.
std::vector<Slice> slices_of(const DicomFile& file, const std::string& name, Notes& notes);

}  // namespace drrkit::io
