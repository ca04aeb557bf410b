// Blocks of a medium's cells, each with a mixture that attenuates at least as much as any of them. Photons
// cross a block in one step, and so metal or air in one place costs nothing in another.
#pragma once

#include "renderer/scatter/medium.cuh"

namespace drrkit::kernels {

/// A block's side, in cells: about a mean free path in a patient.
constexpr int kMajorantSide = 6;
/// For a medium of any shape.
constexpr int kMostBlocks = Media::kMostCells / 5;

DRRKIT_SHARED Vec3<int> block_count(const Vec3<int>& cells) {
  return {(cells.x + kMajorantSide - 1) / kMajorantSide, (cells.y + kMajorantSide - 1) / kMajorantSide,
          (cells.z + kMajorantSide - 1) / kMajorantSide};
}

/// For each of kMostBlocks in each view.
struct FindMajorants {
  DRRKIT_TASK();
  Media media;
  int envelope;           ///< the material that attenuates as the strongest of the others does at each energy
  MediumCell* majorants;  ///< [view, kMostBlocks]

  DRRKIT_SHARED void operator()(Index item) const {
    const auto local = static_cast<int>(item / kMostBlocks), number = static_cast<int>(item % kMostBlocks);
    const Vec3<int> size = media.views[local].size, count = block_count(size);
    if (number >= count.x * count.y * count.z) return;
    const Vec3<int> first{number % count.x * kMajorantSide, number / count.x % count.y * kMajorantSide,
                          number / count.x / count.y * kMajorantSide};
    const MediumCell* cells = media.cells + Index{local} * Media::kMostCells;
    MediumCell most{};
    for (int k = first.z; k < smaller(first.z + kMajorantSide, size.z); ++k) {
      for (int j = first.y; j < smaller(first.y + kMajorantSide, size.y); ++j) {
        DRRKIT_UNROLL(6)
        for (int i = first.x; i < first.x + kMajorantSide; ++i)
          include(most, cells[(k * size.y + j) * size.x + smaller(i, size.x - 1)]);
      }
    }
    majorants[item] = most;
  }

  DRRKIT_SHARED void include(MediumCell& most, const MediumCell cell) const {
    most.water = larger(most.water, cell.water);
    most.bone = larger(most.bone, cell.bone);
    if (cell.other == 0) return;
    const bool is_alike = most.other == 0 || most.other_material == cell.other_material;
    most.other_material = is_alike ? cell.other_material : static_cast<unsigned short>(envelope);
    most.other = larger(most.other, cell.other);
  }
};

}  // namespace drrkit::kernels
