// The materials that have names.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "drrkit/renderer/material.hpp"

namespace drrkit::catalogue {

/// By a name or symbol, spelt just so. Null if there is none.
const Material* find(std::string_view name);
/// The same, whatever its case, spaces and hyphens.
const Material* find_loosely(std::string_view name);
/// The name that was probably meant, or none.
std::string_view nearest(std::string_view name);

/// One for each material that is no element.
std::vector<std::string> compound_names();

}  // namespace drrkit::catalogue
