// Each command adds itself to the program, and does its work in its callback. It throws drrkit::Error for
// bad input (exit 1) and CLI::ValidationError for a wrong call (exit 2).
#pragma once

#include <CLI/CLI.hpp>

namespace drrkit::app {

void add_render_command(CLI::App& program);
void add_batch_command(CLI::App& program);
void add_register_command(CLI::App& program);
void add_info_command(CLI::App& program);
void add_convert_command(CLI::App& program);
void add_phantom_command(CLI::App& program);
void add_doctor_command(CLI::App& program);

}  // namespace drrkit::app
