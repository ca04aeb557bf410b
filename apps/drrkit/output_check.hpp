#pragma once

#include <filesystem>
#include <vector>

namespace drrkit::app {

using Paths = std::vector<std::filesystem::path>;

/// Throws CLI::ValidationError if an output is one of the inputs, under any name. Empty paths do not count.
void protect_inputs(const Paths& inputs, const Paths& outputs);

}  // namespace drrkit::app
