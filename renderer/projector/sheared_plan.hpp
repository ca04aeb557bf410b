#pragma once

#include "renderer/projector/calibrate.hpp"
#include "renderer/projector/sheared.hpp"

namespace drrkit {

/// The sheared stacks with the thickest layers that fit in `budget`, and with as many slopes as probes show
/// this volume to need. An axis gets none if the budget is too small or the volume too sharp. `plain` is
/// calibrated, and `render` marches through it.
ShearedStacks shear(const Queue& queue, const kernels::StackTable& plain, int channels, const Grid& grid,
                    Quality quality, std::size_t budget, const RenderStacks& render);

}  // namespace drrkit
