// What the cameras of a C-arm, a radiograph and a linac share.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "io/src/cameras/pinhole.hpp"
#include "io/src/dicom/pixels.hpp"

namespace drrkit::io {

/// One frame's attributes. Each one that is read is noted.
struct XrayTags {
  const DicomFile& file;
  std::size_t frame;
  const CameraOptions& options;
  Notes& notes;

  std::optional<double> number(const Tag& key) const;
  /// Files write 0 for a length that they do not know.
  std::optional<double> length(const Tag& key) const;
  /// The detector, from the options or else the tags. `pixel_tag` and `sdd_tag` are tried first.
  Panel panel(const Frame& image, const Tag& pixel_tag, const Tag& sdd_tag) const;
  /// For a file that does not say where in the CT its isocentre is.
  Point3D default_isocentre() const;
  /// How far the CT reaches beyond `point` along `direction`; without a CT, half of a large patient's width.
  double depth_beyond(const Point3D& point, const Vector3D& direction) const;
  /// Warns that the camera does not allow for an attribute.
  void left_out(const Tag& key, const std::string& value, std::string_view remedy) const;
};

/// Whether a patient who is centred at `sod` can hardly fit before the detector.
inline bool leaves_no_room(double sod, double sdd) {
  return sdd - sod < std::min(100.0, sdd / 10);
}

/// The beam's direction through the patient.
struct BeamAngles {
  double primary = 0, secondary = 0;  ///< a C-arm's, in degrees, for the detector's normal
  double angulation = 0;              ///< of the beam from that normal, towards the head
  bool is_frontal_radiograph = false;
};

BeamAngles read_beam_angles(const XrayTags& tags);
Pinhole pinhole_from_rt_image(const XrayTags& tags, const Frame& image);

}  // namespace drrkit::io
