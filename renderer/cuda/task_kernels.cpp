#include "renderer/cuda/task_kernels.hpp"

#include <cxxabi.h>

#include <cstdlib>
#include <deque>

#include "support/message.hpp"
#include "support/parallel.hpp"

namespace drrkit {
namespace {

std::deque<cuda::Kernel>& declared_kernels() {
  static auto* const kernels = new std::deque<cuda::Kernel>;
  return *kernels;
}

}  // namespace

cuda::Kernel* cuda::declare_kernel(const char* entry, const std::type_info& task, std::size_t parameters) {
  const std::unique_ptr<char, decltype(&std::free)> type(
      abi::__cxa_demangle(task.name(), nullptr, nullptr, nullptr), std::free);
  const std::string name = message("drrkit::kernels::", entry, "<", type.get(), ">");
  RawSource source{{}, {"--std=c++20", "--fmad=false"}, {name}, embedded_headers()};
  for (const auto& header : source.headers) source.code += message("#include \"", header.first, "\"\n");
  return &declared_kernels().emplace_back(std::make_shared<const RawSource>(std::move(source)), name,
                                          parameters);
}

std::vector<std::string> precompile_kernels(int architecture) {
  const std::deque<cuda::Kernel>& kernels = declared_kernels();
  std::vector<std::string> names(kernels.size());
  parallel_for(kernels.size(), [&](std::size_t i) {
    RawModule(*kernels[i].source()).compile(architecture);
    names[i] = kernels[i].name();
  });
  return names;
}

}  // namespace drrkit
