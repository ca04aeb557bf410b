#include "jobs/src/output/masks.hpp"

#include <algorithm>

namespace drrkit::jobs {

Json Masks::box(int target) const {
  int left = width, top = height, right = -1, bottom = -1;
  for (int at = 0; const std::uint8_t flag : of(target)) {
    if (flag != 0) {
      left = std::min(left, at % width);
      right = std::max(right, at % width);
      top = std::min(top, at / width);
      bottom = at / width;
    }
    ++at;
  }
  return right < 0 ? Json() : Json{left, top, right + 1 - left, bottom + 1 - top};
}

std::vector<std::uint8_t> Masks::label_image() const {
  std::vector<std::uint8_t> labels(of(0).size());
  for (std::size_t at = 0; at < flags.size(); ++at) {
    std::uint8_t& label = labels[at % labels.size()];
    if (label == 0 && flags[at] != 0) label = static_cast<std::uint8_t>(1 + at / labels.size());
  }
  return labels;
}

Json Masks::annotation(int target, std::int64_t image) const {
  // Runs go down the columns, and the first is of the background.
  const std::span<const std::uint8_t> mask = of(target);
  std::vector<int> runs{0};
  for (int column = 0; column < width; ++column) {
    for (int row = 0; row < height; ++row) {
      if ((mask[static_cast<std::size_t>(row) * width + column] != 0) != (runs.size() % 2 == 0))
        runs.push_back(0);
      ++runs.back();
    }
  }
  return {{"image_id", image},   {"category_id", target + 1},
          {"bbox", box(target)}, {"area", std::ssize(mask) - std::ranges::count(mask, 0)},
          {"iscrowd", 0},        {"segmentation", {{"size", {height, width}}, {"counts", runs}}}};
}

}  // namespace drrkit::jobs
