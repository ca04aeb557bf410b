#include "drrkit/geometry/hounsfield.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "support/message.hpp"

namespace drrkit {
namespace {

constexpr std::size_t kInteriorSamples = 16384;
constexpr int kSamplesPerEdge = 64;
/// A smaller volume has no histogram to speak of.
constexpr std::size_t kFewestVoxels = 512;
/// Lung is above this, and air below it even in a poorly calibrated cone-beam CT's lowest voxel.
constexpr float kHighestAir = -800;
/// Cortical bone exceeds this, so a scan that is cut off below it has lost contrast.
constexpr float kDenseBone = 1000;

/// Some of a volume's values.
struct VoxelSample {
  std::vector<float> values;

  /// The fraction of them from `low` to `high`, both included.
  double fraction(float low, float high) const {
    const auto count = std::ranges::count_if(values, [&](float v) { return v >= low && v <= high; });
    return static_cast<double>(count) / static_cast<double>(values.size());
  }
  double fraction(float value) const { return fraction(value, value); }
};

/// Along the twelve edges of the grid, which lie outside the patient unless the scan is cropped.
VoxelSample sample_edges(const Volume& volume) {
  VoxelSample sample;
  const std::array<int, 3>& size = volume.grid().size();
  for (int edge = 0; edge < 12; ++edge) {
    const int along = edge / 4, u = (along + 1) % 3, v = (along + 2) % 3;
    std::array<int, 3> index{};
    index[u] = edge % 2 * (size[u] - 1);
    index[v] = edge / 2 % 2 * (size[v] - 1);
    for (int n = 0; n < kSamplesPerEdge; ++n) {
      index[along] = (2 * n + 1) * size[along] / (2 * kSamplesPerEdge);
      sample.values.push_back(volume.at(index[0], index[1], index[2]));
    }
  }
  return sample;
}

struct VolumeStatistics {
  VoxelSample edges, interior;
  float background = 0;  ///< the median along the edges
  /// Whether most voxels but the background's differ from the next, as a scan's do and a drawn phantom's do
  /// not.
  bool is_noisy = false;

  explicit VolumeStatistics(const Volume& volume) : edges(sample_edges(volume)) {
    const auto middle = edges.values.begin() + std::ssize(edges.values) / 2;
    std::ranges::nth_element(edges.values, middle);
    background = *middle;
    const std::span<const float> voxels = volume.voxels();
    int balance = 0;
    for (std::size_t n = 0; n < kInteriorSamples; ++n) {
      // Steps of the golden ratio never fall into step with the rows or the slices.
      const double position = static_cast<double>(n) * std::numbers::phi;
      const auto at = static_cast<std::size_t>((position - std::floor(position)) *
                                               static_cast<double>(voxels.size() - 1));
      const float value = interior.values.emplace_back(voxels[at]);
      if (value != background && value != volume.min() && value != volume.max())
        balance += value == voxels[at + 1] ? -1 : 1;
    }
    is_noisy = balance > 0;
  }

  /// Whether a histogram's tail runs up to `limit` and piles up there. `inwards` is 1 at its low end, else
  /// -1.
  bool is_clipped_at(float limit, float inwards, double least_fraction) const {
    constexpr float kTail = 50;  // HU
    const double pile = interior.fraction(limit);
    const float inner = limit + inwards * kTail;
    const double tail = interior.fraction(std::min(limit, inner), std::max(limit, inner)) - pile;
    return is_noisy && pile > least_fraction && tail > pile / 100;
  }

  /// Air near 0 and a narrow peak of soft tissue near 1000, with neither air nor fat where they belong.
  bool lacks_offset() const {
    const double tissue = interior.fraction(880, 1150);
    return background <= 30 && interior.fraction(-1100, -70) < 0.01 && interior.fraction(-70, 70) > 0.05 &&
           tissue > 0.03 && tissue > interior.fraction(300, HUGE_VALF) / 2;
  }
};

std::string why_implausible(const Volume& volume) {
  const VolumeStatistics statistics(volume);
  const float background = statistics.background;
  const bool is_filled = statistics.edges.fraction(background) > 0.75;
  if (statistics.lacks_offset()) {
    return "its air seems to be at 0 and its soft tissue near 1000, so air will render as water; subtract "
           "the offset, which is usually 1024";
  }
  if ((is_filled && background > kDenseBone) || statistics.interior.fraction(30000, HUGE_VALF) > 0.05) {
    return message(
        "it is padded with values of ", is_filled ? background : volume.max(),
        ", which will render as a dense shell; a negative padding may have wrapped round, so set it "
        "to -1000");
  }
  // Resampling pads with 0, and often on some sides only.
  if ((is_filled && background == 0) || (statistics.is_noisy && statistics.edges.fraction(0) > 0.3)) {
    return "much of its border is exactly 0, which is water and will render as a block; if it was masked or "
           "padded, fill with -1000";
  }
  const float low = volume.min(), high = volume.max();
  if (low > kHighestAir && ((is_filled && background == low) || statistics.is_clipped_at(low, 1, 0.02))) {
    return message("its values seem clipped to a window from ", low, " to ", high,
                   ", so air will render as tissue; use the scan from before it was windowed");
  }
  if (is_filled && background > kHighestAir && statistics.is_noisy) {
    return message("its border is filled with ", background,
                   ", which is not air and will render as a block; fill with -1000");
  }
  if (high > kHighestAir && high <= kDenseBone && statistics.is_clipped_at(high, -1, 0.002)) {
    return message("its values seem clipped at ", high,
                   ", so bone will be too faint; use the scan from before it was windowed");
  }
  return "";
}

bool is_label_map(const Volume& volume) {
  constexpr float kHighestUsualLabel = 500;
  if (volume.min() < 0 || volume.max() > kHighestUsualLabel) return false;
  const VolumeStatistics statistics(volume);
  return (!statistics.is_noisy || volume.voxels().size() < kFewestVoxels) &&
         std::ranges::all_of(statistics.interior.values, [](float v) { return v == std::round(v); });
}

}  // namespace

std::optional<HounsfieldProblem> check_hounsfield(const Volume& volume) {
  using enum HounsfieldProblem::Kind;
  // Any scan holds air or fat, and most hold bone.
  if (volume.min() >= 0 || (volume.min() > -20 && volume.max() < 50)) {
    return HounsfieldProblem{
        is_label_map(volume) ? label_map : not_hu,
        message("its values run from ", volume.min(), " to ", volume.max(),
                volume.max() > 255 ? ", with none negative (is an offset of -1024 missing?)"
                                   : ", as in a normalised picture or a label map")};
  }
  if (volume.voxels().size() < kFewestVoxels || volume.min() == volume.max()) return std::nullopt;
  const std::string cause = why_implausible(volume);
  return cause.empty() ? std::nullopt : std::optional(HounsfieldProblem{implausible, cause});
}

}  // namespace drrkit
