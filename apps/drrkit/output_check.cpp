#include "apps/drrkit/output_check.hpp"

#include <CLI/CLI.hpp>

#include "support/message.hpp"

namespace drrkit::app {

void protect_inputs(const Paths& inputs, const Paths& outputs) {
  for (const std::filesystem::path& output : outputs) {
    for (const std::filesystem::path& input : inputs) {
      if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
        throw CLI::ValidationError(message("writing ", output.string(), " would replace the input ",
                                           input.string(), "; give the output another name"));
      }
    }
  }
}

}  // namespace drrkit::app
