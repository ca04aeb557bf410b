#include "drrkit/renderer/physics.hpp"

#include <cmath>

#include "drrkit/error.hpp"
#include "renderer/physics/exposure.hpp"
#include "support/limits.hpp"
#include "support/message.hpp"

namespace drrkit {

void check_physics(const Physics& physics) {
  if (physics.spectra.empty()) throw InvalidArgument("the physics needs at least one spectrum");
  if (physics.photons)
    require_within("the number of photons", *physics.photons, kFewestPhotons, kMostPhotons);
  const Detector& detector = physics.detector;
  if (detector.csi) require_within("the caesium iodide's thickness in mm", *detector.csi, 1e-3, 100);
  require_within("electronic noise", detector.electronic_noise, 0, kMostPhotons);
  require_within("blur", detector.blur, 0, 100);
  require_within("supersampling", detector.supersampling, 1, 16);
  require_within("the grid factor", physics.grid_factor, 0, 1);
  const auto [left, top, right, bottom] = detector.collimation;
  for (const double blade : detector.collimation) require_within("a collimator blade's reach", blade, 0, 1);
  if (left + right >= 1 || top + bottom >= 1)
    throw InvalidArgument("the collimator's blades close the whole field");
  to_string(physics.signal);  // throws for a value that is no enumerator
}

void check_exposure(const Physics& physics, int view, std::int64_t spectrum, std::optional<double> photons) {
  if (spectrum < 0 || spectrum >= std::ssize(physics.spectra)) {
    throw InvalidArgument(message("view ", view, " asks for spectrum ", spectrum, ", but the physics has ",
                                  physics.spectra.size()));
  }
  if (photons && !(*photons > 0 && std::isfinite(*photons))) {
    throw InvalidArgument(message("view ", view, " needs a positive number of photons, not ", *photons));
  }
}

std::string_view to_string(Signal signal) {
  switch (signal) {
    case Signal::line_integral:
      return "line_integral";
    case Signal::transmission:
      return "transmission";
    case Signal::counts:
      return "counts";
  }
  throw InvalidArgument(message("there is no signal ", static_cast<int>(signal)));
}

Signal parse_signal(std::string_view name) {
  for (const Signal signal : {Signal::line_integral, Signal::transmission, Signal::counts}) {
    if (name == to_string(signal)) return signal;
  }
  throw InvalidArgument(
      message("the signal must be line_integral, transmission or counts, not '", name, "'"));
}

}  // namespace drrkit
