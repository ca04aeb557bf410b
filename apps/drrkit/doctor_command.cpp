#include <iomanip>
#include <iostream>

#include "apps/drrkit/commands.hpp"
#include "drrkit/renderer/diagnosis.hpp"

namespace drrkit::app {

void add_doctor_command(CLI::App& program) {
  program
      .add_subcommand("doctor", "Check the driver, the GPUs, NVRTC and the kernel cache, and try a render")
      ->footer("Exits 1 if something does not fit together. Having no GPU is no fault.")
      ->callback([] {
        bool is_sound = true;
        for (const Finding& finding : diagnose()) {
          std::cout << std::left << std::setw(16) << finding.subject
                    << (finding.is_problem ? "PROBLEM: " : "") << finding.text << '\n';
          is_sound = is_sound && !finding.is_problem;
        }
        if (!is_sound) throw CLI::RuntimeError();
      });
}

}  // namespace drrkit::app
