#pragma once

#include <span>
#include <vector>

#include "drrkit/geometry/volume.hpp"

namespace drrkit::registration {

/// That of 2500 HU, which is above any bone and below where scanners clip.
inline constexpr double kLeastMetalAttenuation = 3.5 * kWaterAttenuation;

/// The mean over the mass, and not over the volume, so that air does not count.
double typical_attenuation(std::span<const float> mu);

/// Takes the metal out of `mu`, which is the volume's attenuation, and leaves what surrounds it in its place.
/// The result is empty if there is no metal, and `mu` is if there is nothing else.
std::vector<float> take_metal(const Volume& volume, std::vector<float>& mu);

}  // namespace drrkit::registration
