// The settings of Physics, Detector and Display, and their checks. Python takes each tuple's settings in
// their order, and pickles them so: add a new one at the end.
#pragma once

#include <span>

#include "drrkit/renderer/physics.hpp"
#include "support/require.hpp"
#include "support/setting.hpp"

namespace drrkit {

inline void parse_choice(std::string_view word, Signal& signal) {
  signal = parse_signal(word);
}

inline void parse_choice(std::string_view word, DisplayStyle& style) {
  style = parse_display_style(word);
}

inline void parse_choice(std::string_view word, ScatterModel& model) {
  model = parse_scatter_model(word);
}

inline constexpr std::tuple kPhysicsSettings{
    Setting(
        "photons", &Physics::photons, "N", "The mean count in the open central pixel; it turns noise on",
        {.least = kFewestPhotons, .most = kMostPhotons, .drawn = true, .subject = "the number of photons"}),
    Setting("scatter", &Physics::scatter, "", "Add an estimate of scatter", {.drawn = true}),
    Setting("grid_factor", &Physics::grid_factor, "F", "The share of the scatter that passes a grid",
            {.least = 0, .most = 1, .needs = {"scatter"}, .varies = true, .subject = "the grid factor"}),
    Setting("signal", &Physics::signal, "line_integral|transmission|counts", "What a pixel holds"),
    Setting("exposure", &Physics::exposure, "COUNTS",
            "In place of photons: the dose is set for this median count in the middle half of the image",
            {.least = kFewestPhotons, .most = kMostPhotons, .excludes = {"photons"}, .varies = true}),
    Setting("focal_spot", &Physics::focal_spot, "MM",
            "The side of the focal spot, which blurs by magnification",
            {.least = 0, .most = 20, .varies = true}),
    Setting("bone_contrast", &Physics::bone_contrast, "F",
            "A factor on the bone's part of the attenuation; 1 is the CT's own",
            {.least = 0, .most = 20, .varies = true}),
    Setting("scatter_model", &Physics::scatter_model, "kernel|monte-carlo", "How scatter is estimated",
            {.needs = {"scatter"}}),
    Setting("histories", &Physics::histories, "N",
            "The photons that Monte Carlo follows for each view, in place of 3e6",
            {.least = 1000, .most = 1e10, .needs = {"scatter"}}),
    Setting("grid_ratio", &Physics::grid_ratio, "R",
            "For Monte Carlo, the ratio of a focused grid: its strips' height over their gaps",
            {.least = 1, .most = 50, .needs = {"scatter"}, .varies = true})};

inline constexpr std::tuple kDetectorSettings{
    Setting("photon_counting", &Detector::photon_counting, "", "Count photons, and not their energy",
            {.drawn = true}),
    Setting("csi", &Detector::csi, "MM", "Millimetres of caesium iodide, in place of an ideal absorber",
            {.least = 1e-3, .most = 100, .drawn = true, .subject = "the caesium iodide's thickness in mm"}),
    Setting("electronic_noise", &Detector::electronic_noise, "COUNTS",
            "The read-out's standard deviation, in counts",
            {.least = 0, .most = kMostPhotons, .varies = true, .subject = "electronic noise"}),
    Setting("blur", &Detector::blur, "PIXELS", "A Gaussian's standard deviation, in pixels",
            {.least = 0, .most = 100, .varies = true}),
    Setting(
        "collimation", &Detector::collimation, "L,T,R,B",
        "The blades' reach from left, top, right and bottom, as fractions of the image",
        {.least = 0, .most = 1, .varies = true, .broadcasts = true, .subject = "a collimator blade's reach"}),
    Setting("falloff", &Detector::falloff, "", "Weaken the beam with distance and angle",
            {.least = 0, .most = 1, .varies = true}),
    Setting("supersampling", &Detector::supersampling, "N", "Rays along each side of a pixel",
            {.least = 1, .most = 16}),
    Setting("antialias", &Detector::antialias, "",
            "Tools cover a pixel by area, so that thin ones are unbroken"),
    Setting("blade_angle", &Detector::blade_angle, "DEG", "The blades' turn, clockwise in the image",
            {.least = -360, .most = 360, .varies = true}),
    Setting("blade_distance", &Detector::blade_distance, "MM",
            "From the source to the blades, for their penumbra", {.least = 1, .most = 1e4, .varies = true}),
    Setting("round_field", &Detector::round_field, "F",
            "A round field's diameter, as a fraction of the image's shorter side",
            {.least = 0.01, .most = 10, .varies = true}),
    Setting("vignetting", &Detector::vignetting, "F",
            "The share of the signal that is lost at the field's rim",
            {.least = 0, .most = 0.99, .varies = true})};

inline constexpr std::tuple kDisplaySettings{
    Setting("style", &Display::style, "radiograph|fluoroscopy",
            "Process the image into greys from 0 to 1, as a machine does",
            {.least = 0, .most = 1, .varies = true, .flag = "display"}),
    Setting("detail", &Display::detail, "F", "A factor on the contrast equalisation",
            {.least = 0, .most = 10, .varies = true}),
    Setting("edges", &Display::edges, "F", "A factor on the edge enhancement",
            {.least = 0, .most = 10, .varies = true}),
    Setting("window", &Display::window, "BLACK,WHITE",
            "The greys that become black and white, in place of 0 and 1",
            {.least = -10, .most = 10, .varies = true}),
    Setting("gamma", &Display::gamma, "G",
            "The power that each grey is raised to, which darkens if it is over 1",
            {.least = 0.1, .most = 10, .varies = true}),
    Setting("invert", &Display::invert, "", "Swap black and white", {.least = 0, .most = 1, .varies = true}),
    Setting("bands", &Display::bands, "FINE,MIDDLE,COARSE",
            "Factors on the contrast of fine, middle and coarse detail",
            {.least = 0, .most = 10, .varies = true, .broadcasts = true}),
    Setting("shading", &Display::shading, "RIGHT,DOWN,OUT",
            "Uneven density, in widths of the window: across the image, down it, and towards its corners",
            {.least = -10, .most = 10, .varies = true, .broadcasts = true}),
    Setting("shutter", &Display::shutter, "L,T,R,B",
            "Black borders from left, top, right and bottom, as fractions of the image",
            {.least = 0, .most = 1, .varies = true, .broadcasts = true, .subject = "a shutter's reach"})};

/// Of the factors in Body::densities.
inline constexpr SettingRules kDensityRules{.least = 0, .most = 20, .varies = true};

inline void check_blades(std::span<const double> reach) {
  require_that(reach[0] + reach[2] < 1 && reach[1] + reach[3] < 1,
               "the collimator's blades close the whole field");
}

inline void check_shutter(std::span<const double> reach) {
  require_that(reach[0] + reach[2] < 1 && reach[1] + reach[3] < 1, "the shutter hides the whole image");
}

inline void check_window(std::span<const double> greys) {
  require_that(greys[0] < greys[1], "the window's black, ", greys[0], ", must be less than its white, ",
               greys[1], "; to swap them, invert");
}

inline void check_display(const Display& display) {
  check_ranges(kDisplaySettings, display);
  check_window(display.window);
  check_shutter(display.shutter);
  to_string(display.style);  // throws for a value that is no enumerator
}

/// The detector that sees one of the spectra.
inline Detector detector_of(const Physics& physics, std::size_t spectrum) {
  Detector detector = physics.detector;
  if (physics.absorbers.empty()) return detector;
  detector.photon_counting = physics.absorbers[spectrum].photon_counting;
  detector.csi = physics.absorbers[spectrum].csi;
  return detector;
}

/// Throws InvalidArgument if a setting is in counts, and neither the physics nor the views give photons.
inline void check_photons(const Physics& physics, bool views_have_photons = false) {
  if (physics.photons || physics.exposure || views_have_photons) return;
  if (physics.signal == Signal::counts) throw InvalidArgument("the signal 'counts' needs photons");
  if (physics.detector.electronic_noise > 0) throw InvalidArgument("electronic noise needs photons");
}

}  // namespace drrkit
