// Small meshes, for the corpus of damaged files.
#pragma once

#include <vector>

#include "tests/io/samples/corpus.hpp"

namespace drrkit::test {

void add_meshes(std::vector<Sample>& samples);

}  // namespace drrkit::test
