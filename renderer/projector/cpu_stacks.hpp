// Stacks of layers in host memory.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "renderer/projector/live.cuh"
#include "renderer/projector/sheared.cuh"

namespace drrkit::cpu {

/// Zeros, in huge pages where the system has them: each step of a ray is in another small page.
std::shared_ptr<void> allocate_zeros(std::size_t bytes);

/// The same for either order of u and v, so that a plan never swaps them. Nothing if a plane is too large.
std::optional<std::size_t> stack_bytes(int u, int v, int layers, int channels);

/// Builds the table's stacks, sets their handles, and returns their memory.
std::vector<std::shared_ptr<void>> build_stacks(const kernels::Voxels<const float>& voxels,
                                                const kernels::Transfer& transfer,
                                                kernels::StackTable& table);

/// Fills a sheared stack, whose memory is zero, from the table's thin stack across `axis`.
void fill_sheared(const kernels::StackTable& table, int axis, int channels,
                  const kernels::ShearedStack& stack);

}  // namespace drrkit::cpu
