#pragma once

#include <string>

namespace drrkit {

/// Something that a reader chose, changed or guessed.
struct Note {
  enum class Level {
    info,     ///< the result is what the file says
    warning,  ///< the result rests on a guess, or differs from what is stored
  };

  Level level = Level::info;
  std::string text;

  bool operator==(const Note&) const = default;
};

}  // namespace drrkit
