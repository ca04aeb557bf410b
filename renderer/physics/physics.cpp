#include "drrkit/renderer/physics.hpp"

#include "renderer/physics/settings.hpp"
#include "support/require.hpp"

namespace drrkit {

void check_physics(const Physics& physics) {
  require_that(!physics.spectra.empty(), "the physics needs at least one spectrum");
  check_ranges(kPhysicsSettings, physics);
  check_ranges(kDetectorSettings, physics.detector);
  require_that(physics.absorbers.empty() || physics.absorbers.size() == physics.spectra.size(), "there are ",
               physics.absorbers.size(), " absorbers for ", physics.spectra.size(),
               " spectra; give one for each");
  for (std::size_t n = 0; n < physics.absorbers.size(); ++n)
    check_ranges(kDetectorSettings, detector_of(physics, n));
  check_blades(physics.detector.collimation);
  require_that(!physics.photons || !physics.exposure, "exposure sets the dose, and so excludes photons");
  to_string(physics.scatter_model);  // throws for a value that is no enumerator
  const bool is_monte_carlo = physics.scatter_model == ScatterModel::monte_carlo;
  require_that(physics.scatter || !is_monte_carlo, "the scatter model needs scatter to be on");
  require_that(is_monte_carlo || (!physics.histories && !physics.grid_ratio),
               physics.histories ? "histories" : "a grid's ratio", " is for the scatter model monte-carlo",
               physics.histories ? "" : "; the kernel takes a grid factor");
  if (physics.display) {
    check_display(*physics.display);
    require_that(physics.signal == Signal::line_integral,
                 "a display gives greys, and so excludes the signal '", to_string(physics.signal), "'");
  }
  to_string(physics.signal);  // throws for a value that is no enumerator
}

std::string_view to_string(Signal signal) {
  if (signal == Signal::line_integral) return "line_integral";
  if (signal == Signal::transmission) return "transmission";
  require_that(signal == Signal::counts, "there is no signal ", static_cast<int>(signal));
  return "counts";
}

Signal parse_signal(std::string_view name) {
  for (const Signal signal : {Signal::line_integral, Signal::transmission, Signal::counts}) {
    if (name == to_string(signal)) return signal;
  }
  throw InvalidArgument(
      message("the signal must be line_integral, transmission or counts, not '", name, "'"));
}

std::string_view to_string(ScatterModel model) {
  if (model == ScatterModel::kernel) return "kernel";
  require_that(model == ScatterModel::monte_carlo, "there is no scatter model ", static_cast<int>(model));
  return "monte-carlo";
}

ScatterModel parse_scatter_model(std::string_view name) {
  if (name == "monte-carlo" || name == "monte_carlo") return ScatterModel::monte_carlo;
  require_that(name == "kernel", "the scatter model must be kernel or monte-carlo, not '", name, "'");
  return ScatterModel::kernel;
}

std::string_view to_string(DisplayStyle style) {
  if (style == DisplayStyle::radiograph) return "radiograph";
  require_that(style == DisplayStyle::fluoroscopy, "there is no display style ", static_cast<int>(style));
  return "fluoroscopy";
}

DisplayStyle parse_display_style(std::string_view name) {
  for (const DisplayStyle style : {DisplayStyle::radiograph, DisplayStyle::fluoroscopy}) {
    if (name == to_string(style)) return style;
  }
  throw InvalidArgument(message("the display must be radiograph or fluoroscopy, not '", name, "'"));
}

}  // namespace drrkit
