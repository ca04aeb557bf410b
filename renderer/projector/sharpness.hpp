#pragma once

#include "drrkit/renderer/projector.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/projector/stacks.cuh"

namespace drrkit {

/// The largest relative error that an image may have.
constexpr double error_bound(Quality quality) {
  return quality == Quality::fast ? 5e-3 : 1e-3;
}

/// How far one sample for each plane is from a quality's bound on a volume. By default it is enough for any
/// ray.
struct Sharpness {
  kernels::SteppingError for_steps{}, for_layers{};  ///< as in StackTable
  bool needs_cells = false;                          ///< no steps through float16 layers would be enough

  /// The error of the most oblique ray in a field of that class, over the bound.
  float worst(int field) const;
  /// How many of the field classes, from the narrowest on, need finer steps for most oblique rays.
  int sharp_field_classes() const;
  bool is_sharp() const { return sharp_field_classes() == kernels::kFieldClasses; }
};

/// `voxels` are the volume's, on the queue's device, and `ramp` gives their attenuation in any unit.
Sharpness measure_sharpness(const Queue& queue, const Volume& volume,
                            const kernels::Voxels<const float>& voxels, const kernels::Ramp& ramp,
                            const kernels::Hull& hull, Quality quality);

}  // namespace drrkit
