// What other tools take in place of a sample's masks.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "jobs/src/output/json.hpp"

namespace drrkit::jobs {

/// Flags [target, row, column].
struct Masks {
  std::span<const std::uint8_t> flags;
  int width, height;

  std::span<const std::uint8_t> of(int target) const {
    const std::size_t pixels = static_cast<std::size_t>(width) * height;
    return flags.subspan(target * pixels, pixels);
  }

  /// The first column and row, the width and the height; null for an empty mask.
  Json box(int target) const;
  /// For each pixel, 1 more than the number of the first target that has it, or 0.
  std::vector<std::uint8_t> label_image() const;
  /// COCO's, for a mask that is not empty. It lacks its own id.
  Json annotation(int target, std::int64_t image) const;
};

}  // namespace drrkit::jobs
