// Checks of arguments. Where a message's parts are slow to compute, throw InvalidArgument(message(...)) under
// an `if`.
#pragma once

#include "drrkit/error.hpp"
#include "support/message.hpp"

namespace drrkit {

/// Throws InvalidArgument with the message of `parts`, unless the condition holds. A NaN fails a comparison.
template <typename... Parts>
void require_that(bool holds, const Parts&... parts) {
  if (!holds) throw InvalidArgument(message(parts...));
}

}  // namespace drrkit
