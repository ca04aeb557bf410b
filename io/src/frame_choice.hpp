#pragma once

#include <optional>

#include "io/common/refusal.hpp"
#include "io/src/notes.hpp"

namespace drrkit::io {

/// The frame that was asked for; or the first, with a warning if there are others.
inline std::size_t choose_frame(std::optional<int> wanted, int count, Notes& notes) {
  if (!wanted && count > 1)
    warn(notes, "it has ", count, " frames, and the first was read; choose with --frame");
  const int frame = wanted.value_or(0);
  if (frame < 0 || frame >= count)
    refuse("it has no frame ", frame, "; --frame can be from 0 to ", count - 1);
  return frame;
}

}  // namespace drrkit::io
