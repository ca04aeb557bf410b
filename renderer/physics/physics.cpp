#include "drrkit/renderer/physics.hpp"

#include "drrkit/error.hpp"
#include "support/message.hpp"

namespace drrkit {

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
