// The bank's correlation, against the sum that it stands for.
#include <numbers>

#include "registration/src/arena.hpp"
#include "registration/src/bank/fourier.cuh"
#include "tests/renderer/scenes.hpp"

namespace drrkit::test {
namespace {

using namespace kernels;

FOR_EACH_DEVICE(Correlating);

TEST_P(Correlating, ThePeakIsTheHighestSumOverBothTemplatesAndAllShifts) {
  Random random(2);
  std::vector<float> tiles(4UL * kTileFloats);  // a view's two channels, and then a pair's
  for (std::size_t at = 0; at < tiles.size(); ++at)
    tiles[at] = at < 2UL * kTileFloats && at % kTileFloats >= kTilePixels
                    ? 0
                    : static_cast<float>(random.uniform(-1, 1));
  const float *view = tiles.data(), *pair = view + 2L * kTileFloats;
  double highest = 0;
  int where = 0;
  for (int choice = 0; choice < 2 * kTilePixels; ++choice) {
    double sum = 0;
    for (int pixel = 0; pixel < kTilePixels; ++pixel) {
      const int shifted =
          (pixel / kTileSide + choice / kTileSide) % kTileSide * kTileSide + (pixel + choice) % kTileSide;
      const int own = choice / kTilePixels * kTilePixels + pixel;
      sum += pair[own] * view[shifted] + pair[kTileFloats + own] * view[kTileFloats + shifted];
    }
    if (sum > highest) std::tie(highest, where) = std::pair(sum, choice);
  }

  const Queue queue(device());
  registration::Arena arena;
  LineTransform transform{};
  for (int n = 0; n < kTileSide; ++n)
    transform.cosines[n] = static_cast<float>(std::cos(2 * std::numbers::pi * n / kTileSide));
  float *spectra = arena.upload(queue, tiles), *scratch = arena.take<float>(queue, tiles.size());
  FixedPointSum* peak = arena.upload(queue, std::vector<FixedPointSum>(1));
  const int items = kTileSide / (queue.on_gpu() ? 1 : kCpuLanes);
  queue.for_cells(TransformRows{transform, spectra, scratch}, items, 4, 1);
  queue.for_cells(TransformRows{transform, scratch, spectra}, items, 4, 1);
  queue.for_cells(MultiplySpectra{transform, 1, spectra, spectra + 2L * kTileFloats, scratch}, items, 1, 1);
  queue.for_cells(FindPeaks{transform, 1, 0, 1, 1, scratch, peak}, items, 1, 1);
  FixedPointSum found{};
  queue.copy_out(&found, peak, sizeof found);
  EXPECT_EQ(found.value & 0xffffffffU, where);
  EXPECT_NEAR(float_of(static_cast<unsigned>(found.value >> 32)) / kTilePixels, highest, 1e-2);
}

}  // namespace
}  // namespace drrkit::test
