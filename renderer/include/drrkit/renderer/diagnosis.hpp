#pragma once

#include <string>
#include <vector>

#include "drrkit/api.hpp"

namespace drrkit {

/// One fact about this machine, in words for a person.
struct Finding {
  std::string subject;
  std::string text;
  bool is_problem = false;  ///< having no GPU is none; having one that cannot be used is
};

/// Looks at the CPU, the driver, the GPUs, NVRTC and the kernel cache, and renders on each device.
DRRKIT_API std::vector<Finding> diagnose();

}  // namespace drrkit
