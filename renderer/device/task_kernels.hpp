// The GPU kernel of each task, compiled from the .cuh files that the libraries carry.
#pragma once

#include <span>
#include <typeinfo>

#include "renderer/device/kernel.hpp"

namespace drrkit::cuda {

/// Makes a header known to NVRTC, by the name under which it is included. The build generates the calls.
bool add_header(const char* name, const char* text);

/// The kernel `entry<task>`, which precompile_kernels then knows too. Nothing is compiled or opened yet.
/// `headers` are the paths of the files that define the task, as __FILE__ gives them.
Kernel* declare_kernel(const char* entry, const std::type_info& task, std::span<const char* const> headers,
                       std::size_t parameters);

enum class Entry {
  for_items,
  for_cells,
  for_cells_in_warps,
  for_thread_blocks,
  sum_chunks,
  finish_sums,
  sum_and_finish
};
inline constexpr const char* kEntryNames[] = {"for_items",         "for_cells",  "for_cells_in_warps",
                                              "for_thread_blocks", "sum_chunks", "finish_sums",
                                              "sum_and_finish"};

/// Every use instantiates one of these as its library loads, so the list of variants cannot fall behind.
template <Entry kEntry, typename Task, std::size_t kParameters>
inline Kernel* const task_kernel = declare_kernel(kEntryNames[static_cast<int>(kEntry)], typeid(Task),
                                                  Task::kHeaders, kParameters);

}  // namespace drrkit::cuda
