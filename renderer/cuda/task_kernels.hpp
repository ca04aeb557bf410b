// The GPU kernel of each task, compiled from the headers in renderer/kernels.
#pragma once

#include <map>
#include <string>
#include <typeinfo>

#include "renderer/cuda/kernel.hpp"

namespace drrkit::cuda {

/// Those headers, by the name under which they are included. The build generates this function.
std::map<std::string, std::string> embedded_headers();

/// The kernel `entry<task>`, which precompile_kernels then knows too. Nothing is compiled or opened yet.
Kernel* declare_kernel(const char* entry, const std::type_info& task, std::size_t parameters);

enum class Entry { for_items, for_cells, for_rays, sum_chunks, finish_sums };
inline constexpr const char* kEntryNames[] = {"for_items", "for_cells", "for_rays", "sum_chunks",
                                              "finish_sums"};

/// Every use instantiates one of these as the library loads, so the list of variants cannot fall behind.
template <Entry kEntry, typename Task, std::size_t kParameters>
inline Kernel* const task_kernel = declare_kernel(kEntryNames[static_cast<int>(kEntry)], typeid(Task),
                                                  kParameters);

}  // namespace drrkit::cuda
