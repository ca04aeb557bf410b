// Frames that follow one another.
#pragma once

#include "registration/src/fit.hpp"

namespace drrkit::registration {

/// A frame with nothing before it.
Registration solve_first(const PreparedBodies& prepared, std::span<const Xray> xrays,
                         std::span<const Pose> start, const RegistrationOptions& options);

Registration solve_next(const PreparedBodies& prepared, std::span<const Xray> xrays,
                        const Registration& previous, const RegistrationOptions& options);

}  // namespace drrkit::registration
