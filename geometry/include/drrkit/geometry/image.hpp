#pragma once

#include <cstddef>
#include <vector>

namespace drrkit {

/// One picture in host memory, stored [row, column].
struct Image {
  int width = 0;
  int height = 0;
  std::vector<float> pixels;

  float at(int row, int column) const { return pixels[static_cast<std::size_t>(row) * width + column]; }
};

}  // namespace drrkit
