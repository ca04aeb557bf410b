#pragma once

#include <type_traits>

#include "renderer/device/dispatch.hpp"
#include "renderer/rays/free_rays.cuh"

namespace drrkit {

/// As with_channels. Only a scene has two channels, and it takes no free rays, which saves their kernels.
template <typename Kind, typename Body>
void with_channels_of(int channels, const Body& body) {
  if constexpr (std::is_same_v<Kind, kernels::FreeRays<float>> ||
                std::is_same_v<Kind, kernels::FreeRays<double>>) {
    body(std::integral_constant<int, 1>{});
  } else {
    with_channels(channels, body);
  }
}

}  // namespace drrkit
