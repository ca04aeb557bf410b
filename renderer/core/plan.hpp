// What a prepared volume will hold, decided before any of it is built.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>

#include "drrkit/renderer/projector.hpp"
#include "renderer/kernels/stacks.hpp"

namespace drrkit {

/// One channel: the attenuation at 70 keV.
kernels::Transfer attenuation_transfer(const Volume& volume);

/// The bytes of a stack of (u, v, layers) texels, or nothing if the device cannot hold such a one.
using StackCost = std::function<std::optional<std::size_t>(int u, int v, int layers)>;

struct Plan {
  kernels::StackTable table;  ///< without handles, and with every stack open to every ray
  std::size_t bytes;
};

/// As many stacks as fit in 12 bytes a voxel for each channel; nothing if even the three thin ones do not.
std::optional<Plan> plan_stacks(const Volume& volume, const kernels::Transfer& transfer, Quality quality,
                                const StackCost& cost);

}  // namespace drrkit
