// What a prepared volume will hold, decided before any of it is built.
#pragma once

#include <cstddef>
#include <optional>

#include "drrkit/renderer/projector.hpp"
#include "renderer/device/queue.hpp"
#include "renderer/projector/stacks.cuh"

namespace drrkit {

struct Plan {
  /// Without handles or a hull, and with every stack open to every ray. Absent where a float32
  /// copy is to be kept instead.
  std::optional<kernels::StackTable> table{};
  std::size_t bytes = 0;
  bool lacks_memory = false;  ///< more would have fitted the budget than the device has room for
};

kernels::Hull find_hull(const Volume& volume, const kernels::Transfer& transfer);

/// Few rays run along an axis with coarse spacing, and its planes are thick already.
bool is_coarse(const Grid& grid, int axis);

/// 12 bytes a voxel for each channel.
std::size_t default_budget(const Grid& grid, int channels);

/// As many stacks as fit in `memory`, or else in the default budget, and in the bytes that are `available` on
/// the device. Where `memory` has no room for three, it has the one of the slices, which may still be too
/// large.
Plan plan_stacks(const Queue& queue, const Volume& volume, const kernels::Transfer& transfer, Quality quality,
                 std::optional<std::size_t> memory, std::size_t available);

/// The bytes of a volume that is not too sharp for stacks: at the least, and without a budget.
struct Needs {
  std::size_t least, usual;
};
Needs needs_of(const Queue& queue, const Volume& volume, const kernels::Transfer& transfer, Quality quality);

/// Throws InvalidArgument if what took the least that it could has more `bytes` than its budget.
void require_within_budget(std::string_view what, std::size_t bytes, std::optional<std::size_t> memory);

/// The stacks that a pass with derivatives may use. A thick layer keeps a ray's sum but not its slopes:
/// beyond two planes, their noise passes 2% of a pose gradient.
kernels::StackTable for_derivatives(kernels::StackTable table, Quality quality);

}  // namespace drrkit
