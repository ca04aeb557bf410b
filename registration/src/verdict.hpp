#pragma once

#include "registration/src/search.hpp"

namespace drrkit::registration {

/// The result of a search: its cameras and motions, how uncertain they are, and whether to trust them.
Registration judge(const Problem& problem, const Found& found, bool lenses);

}  // namespace drrkit::registration
