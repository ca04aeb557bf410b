#pragma once

#include "registration/src/search.hpp"

namespace drrkit::registration {

/// As `search`, with no start. Bodies that are parts of one CT are found together, and others each by itself.
/// The first `ct_parts` bodies are such parts, and so is any background.
std::vector<Candidate> search_anywhere(Optimiser& optimiser, const FitInputs& inputs, std::size_t ct_parts,
                                       const RegistrationOptions& options);

}  // namespace drrkit::registration
