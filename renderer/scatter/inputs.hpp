#pragma once

#include "renderer/detector/detector.cuh"
#include "renderer/displacement/displacement.cuh"
#include "renderer/physics/view_settings.hpp"

namespace drrkit {

/// What either estimate of scatter takes from a call.
template <typename T>
struct ScatterInputs {
  const kernels::Primary<T>& primary;
  const kernels::DetectorModel<T>& detector;
  const kernels::PinholeRays<T>& rays;  ///< with the first object's motions, if there are any
  kernels::Index object_stride;         ///< among the motions
  kernels::PerView<kernels::Index> spectrum;
  const ViewSettings<T>& settings;
  kernels::VolumeBatch<const T> fractions;
  const kernels::Displacements<T>& fields;
};

}  // namespace drrkit
