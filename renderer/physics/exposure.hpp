#pragma once

#include <cstdint>
#include <optional>

#include "drrkit/renderer/physics.hpp"

namespace drrkit {

/// Throws InvalidArgument unless a view may choose this spectrum and number of photons.
void check_exposure(const Physics& physics, int view, std::int64_t spectrum, std::optional<double> photons);

}  // namespace drrkit
