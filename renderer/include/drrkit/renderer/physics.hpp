#pragma once

#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "drrkit/api.hpp"
#include "drrkit/renderer/display.hpp"
#include "drrkit/renderer/spectrum.hpp"

namespace drrkit {

/// By default it is ideal: it absorbs every photon, and adds up their energy.
struct Detector {
  /// Every photon counts the same, whatever its energy.
  bool photon_counting = false;
  /// Millimetres of caesium iodide; photons that pass through it are lost.
  std::optional<double> csi = std::nullopt;
  /// The standard deviation of the read-out, in counts. It needs Physics::photons.
  double electronic_noise = 0;
  /// The standard deviation of a Gaussian blur, in pixels.
  double blur = 0;
  /// How far the collimator's blades reach in from {left, top, right, bottom}, as fractions of the image.
  std::array<double, 4> collimation{};
  /// The beam weakens towards the edges, with distance and angle.
  bool falloff = false;
  /// Rays along each side of a pixel.
  int supersampling = 1;
  /// Tools cover a pixel by area, so that one finer than a pixel is unbroken.
  bool antialias = false;
  /// The degrees by which the blades are turned, clockwise in the image.
  double blade_angle = 0;
  /// Millimetres from the source to the blades. With a focal spot, that sets their penumbra.
  double blade_distance = 250;
  /// The diameter of a round field, as a fraction of the image's shorter side.
  std::optional<double> round_field = std::nullopt;
  /// The share of the signal that is lost at that field's rim, or without one at the shorter side's ends.
  double vignetting = 0;
};

/// The two settings of a Detector that decide how it sees a spectrum.
struct Absorber {
  bool photon_counting = false;
  std::optional<double> csi = std::nullopt;
};

/// What a pixel holds.
enum class Signal {
  line_integral,  ///< -ln(I / I0)
  transmission,   ///< I / I0
  counts,         ///< photons * I / I0
};

/// The enumerator's name, and back. parse_signal throws InvalidArgument for another name.
DRRKIT_API std::string_view to_string(Signal signal);
DRRKIT_API Signal parse_signal(std::string_view name);

enum class ScatterModel {
  kernel,       ///< a quick superposition of kernels, which has a gradient
  monte_carlo,  ///< photons are followed through the scene
};

/// "kernel" or "monte-carlo", and back. parse_scatter_model throws InvalidArgument for another name.
DRRKIT_API std::string_view to_string(ScatterModel model);
DRRKIT_API ScatterModel parse_scatter_model(std::string_view name);

/// All that lies between path lengths and an image. By default that is the line integral at 70 keV.
struct Physics {
  /// Each view chooses one of these; by default the first.
  std::vector<Spectrum> spectra{Spectrum::monochromatic(70)};
  /// The mean unattenuated count in the central pixel. It turns quantum noise on.
  std::optional<double> photons = std::nullopt;
  Detector detector{};
  bool scatter = false;
  /// The share of the scatter that passes an anti-scatter grid, relative to the primary beam's.
  double grid_factor = 1;
  Signal signal = Signal::line_integral;
  /// In place of `photons`: each view's dose is set so that the median count is this, over the middle half of
  /// its rows and columns.
  std::optional<double> exposure = std::nullopt;
  /// The side of a square focal spot, in millimetres. It turns Detector::antialias on.
  std::optional<double> focal_spot = std::nullopt;
  /// A factor on the part of the bodies' attenuation that is bone's.
  std::optional<double> bone_contrast = std::nullopt;
  /// With one, the pixels are greys from 0 to 1. It needs the signal `line_integral`.
  std::optional<Display> display = std::nullopt;
  ScatterModel scatter_model = ScatterModel::kernel;
  /// The photons that Monte Carlo follows for each view.
  std::optional<double> histories = std::nullopt;
  static constexpr double kUsualHistories = 3e6;
  /// For Monte Carlo: a focused grid's strips are this many times as high as their gaps are wide.
  std::optional<double> grid_ratio = std::nullopt;
  /// For each spectrum, or for none: in place of the detector's own. A view so chooses both at once.
  std::vector<Absorber> absorbers{};
};

/// Throws what a Simulator would for a value out of range, so that a caller can fail before its slow work.
DRRKIT_API void check_physics(const Physics& physics);

}  // namespace drrkit
