#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "apps/drrkit/output_check.hpp"
#include "drrkit/io/label_file.hpp"

namespace drrkit::app {

/// --labels and --label-names
class LabelsOption {
 public:
  CLI::Option* add_to(CLI::App& command, const std::string& group);
  Paths files() const { return {file_, names_}; }
  /// Reads them onto the CT's grid, if they were given, and prints their warnings.
  std::optional<Labels> read(const Grid& grid) const;

 private:
  std::string file_, names_;
};

}  // namespace drrkit::app
