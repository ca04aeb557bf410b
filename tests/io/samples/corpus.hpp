#pragma once

#include <string>
#include <vector>

namespace drrkit::test {

struct Sample {
  std::string parser;  ///< which fuzz target starts from it
  std::string name;
  std::string bytes;
  bool declares_length = true;
};

/// A small, sound file of each kind that is read.
std::vector<Sample> corpus();

}  // namespace drrkit::test
