#pragma once

#include <functional>

#include "drrkit/renderer/projector.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/projector/probes.cuh"
#include "renderer/projector/sheared.cuh"

namespace drrkit {

using RenderStacks =
    std::function<void(const kernels::StackTable&, const kernels::ProbeRays&, float* images)>;

/// Sets how oblique a ray each thick stack may serve. The error of a thick layer depends on how sharp the
/// volume is, which no rule about its spacing can know, so it is measured: probe beams of rising slope
/// pass through each stack, and are compared with the same beams through every plane. On a GPU they
/// also show whether the texture unit's own weights are fine enough.
void calibrate(const Queue& queue, kernels::StackTable& table, int channels, Quality quality,
               const RenderStacks& render);

/// A ray that has nothing but its axes and its slopes.
kernels::AxisRay<double> probe_ray(const kernels::StackTable& table, int axis, const Eigen::Array2d& slopes);

/// How far along u and along v, up to `farthest`, a ray's slope may be from the `slopes` of a sheared tile
/// across `axis`. It is 0 if the tile is too blurred even for its own slopes.
Eigen::Array2d shear_tolerance(const Queue& queue, kernels::StackTable table, int channels, Quality quality,
                               int axis, const Eigen::Array2d& slopes, double farthest,
                               const RenderStacks& plain, const RenderStacks& sheared);

}  // namespace drrkit
