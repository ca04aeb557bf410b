// How a reader says what it chose, changed or guessed.
#pragma once

#include <vector>

#include "drrkit/io/note.hpp"
#include "support/message.hpp"

namespace drrkit::io {

using Notes = std::vector<Note>;

template <typename... Parts>
void inform(Notes& notes, const Parts&... parts) {
  notes.push_back({Note::Level::info, message(parts...)});
}

template <typename... Parts>
void warn(Notes& notes, const Parts&... parts) {
  notes.push_back({Note::Level::warning, message(parts...)});
}

}  // namespace drrkit::io
