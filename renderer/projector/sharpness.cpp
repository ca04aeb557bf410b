// Probe rays measure the error of plane stepping over the whole volume, which is what a wide view of it has.
// They may miss a small sharp part, and say nothing of a narrow view. A model covers those: a ray of slope s
// meets s kinks for each plane, each s times a second difference d, and the trapezoid rule misses a kink by
// an amount whose variance is its square over 720. So the variance of a ray's error is s^3 sum(d^2) / 720.
#include "renderer/projector/sharpness.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "renderer/projector/sharpness.cuh"

namespace drrkit {
namespace {

using kernels::BlockSums, kernels::kBlockSide, kernels::kFieldClasses, kernels::ProbeStepping;

/// A single view's error is up to this many times the model's, since the kinks of a straight edge line up.
constexpr double kModelMargin = 2.5;
/// The same beside the probes' mean. Edges count for more in a sharper volume, so the margin rises from the
/// first of these to the second as the probes' error does.
constexpr double kSmoothMargin = 1.1, kSharpMargin = 3, kMarginPerError = 1400;
/// That margin for ordinary tissue, by field class. Its worst field is an extreme among thousands, and a wide
/// view shows enough of it to have the probes' error.
constexpr double kTissueMargins[kFieldClasses] = {kModelMargin, 1.25, 0, 0};
/// With a larger error than this, a ray has so few samples in the volume that neither their errors nor
/// float16's average out.
constexpr double kThinError = 1e-2;
/// A second difference beyond this many times the volume's typical value is more than bone gives, and may be
/// metal that the probes missed.
constexpr float kOutlierRatio = 4;
/// A field whose line integrals are under this share of those in the volume's dense parts counts as having
/// that much. Otherwise noise in the air, where any error is large beside the value, would rule every scan.
constexpr double kFaintestField = 0.25;
constexpr double kDensePercentile = 0.9;

/// The value that half of the volume's attenuation is below, from a sample of its voxels.
float typical_value(const Volume& volume, const kernels::Ramp& ramp) {
  constexpr std::size_t kSample = 4096;
  const std::span<const float> voxels = volume.voxels();
  std::vector<double> values(kSample), running(kSample);
  for (std::size_t n = 0; n < kSample; ++n)
    values[n] = std::abs(ramp(voxels[n * 2654435761U % voxels.size()]));
  std::ranges::sort(values);
  std::partial_sum(values.begin(), values.end(), running.begin());
  return static_cast<float>(values[std::ranges::lower_bound(running, running.back() / 2) - running.begin()]);
}

/// Sums over the rays along one axis, in a square field. Line integrals are in mm times the voxels' unit.
struct FieldSums {
  double squares = 0;  ///< of the line integrals
  Eigen::Array3d kinks = Eigen::Array3d::Zero(), outliers = Eigen::Array3d::Zero();

  void operator+=(const FieldSums& other) {
    squares += other.squares;
    kinks += other.kinks;
    outliers += other.outliers;
  }
};

/// The fields that look along one axis, one about each column of blocks.
class Fields {
 public:
  /// Each one block wide.
  Fields(std::span<const BlockSums> blocks, const kernels::Vec3<int>& counts, int axis, double spacing)
      : counts_(counts),
        u_(kernels::u_axis_of(axis)),
        v_(kernels::v_axis_of(axis)),
        fields_(std::size_t{1} * counts[u_] * counts[v_]) {
    for (int block = 0; block < std::ssize(blocks); ++block) {
      FieldSums& field = fields_[column_of(block)];
      field += {blocks[block].values * spacing,
                Eigen::Array3f(blocks[block].kinks).cast<double>() * spacing * spacing,
                Eigen::Array3f(blocks[block].outliers).cast<double>() * spacing * spacing};
    }
    // As if each ray had the mean, which is the least that their squares can come to.
    for (FieldSums& field : fields_) field.squares *= field.squares / (kBlockSide * kBlockSide);
  }

  /// The same columns' fields, `side` blocks wide.
  Fields widened(int side) const {
    Fields wide = *this;
    const int width = counts_[u_], height = counts_[v_];
    for (int n = 0; n < width * height; ++n) {
      const int left = n % width - side / 2, top = n / width - side / 2;
      FieldSums& sum = wide.fields_[n] = {};
      for (int y = std::max(top, 0); y < std::min(top + side, height); ++y) {
        for (int x = std::max(left, 0); x < std::min(left + side, width); ++x) sum += fields_[y * width + x];
      }
    }
    return wide;
  }

  const FieldSums& about(int block) const { return fields_[column_of(block)]; }

 private:
  int column_of(int block) const {
    const kernels::Vec3<int> at{block % counts_.x, block / counts_.x % counts_.y,
                                block / counts_.x / counts_.y};
    return at[v_] * counts_[u_] + at[u_];
  }

  kernels::Vec3<int> counts_;
  int u_, v_;
  std::vector<FieldSums> fields_;
};

/// Relative errors at a slope of 1, [main axis, axis of the slope].
struct ModelErrors {
  Eigen::Array33d of_all = Eigen::Array33d::Zero(), of_outliers = Eigen::Array33d::Zero();
};

/// In the worst field about any block.
ModelErrors worst_field(std::span<const BlockSums> blocks, const std::array<Fields, 3>& fields) {
  // A plate is dense to rays along it and faint to oblique ones, so a block counts as faint as it is from any
  // side.
  std::vector<double> squares, occupied;
  for (int block = 0; block < std::ssize(blocks); ++block) {
    squares.push_back(std::min(
        {fields[0].about(block).squares, fields[1].about(block).squares, fields[2].about(block).squares}));
    if (blocks[block].values != 0) occupied.push_back(squares.back());
  }
  double faintest = std::numeric_limits<double>::min();
  if (!occupied.empty()) {
    const auto dense = occupied.begin() +
                       static_cast<std::ptrdiff_t>(kDensePercentile * static_cast<double>(occupied.size()));
    std::ranges::nth_element(occupied, dense);
    faintest += kFaintestField * kFaintestField * *dense;
  }
  ModelErrors worst;
  for (int block = 0; block < std::ssize(blocks); ++block) {
    const double scale = 1 / (720 * std::max(squares[block], faintest));
    for (int axis = 0; axis < 3; ++axis) {
      const FieldSums& field = fields[axis].about(block);
      worst.of_all.row(axis) = worst.of_all.row(axis).max(field.kinks.transpose() * scale);
      worst.of_outliers.row(axis) = worst.of_outliers.row(axis).max(field.outliers.transpose() * scale);
    }
  }
  return {worst.of_all.sqrt(), worst.of_outliers.sqrt()};
}

/// At a slope of 1; 0 if every probe missed.
double probed_error(std::span<const kernels::ProbeResult> probes) {
  double errors = 0, integrals = 0;
  for (const auto& [slope, integral, error] : probes) {
    errors += std::pow(double{error}, 2);
    integrals += std::pow(double{integral} * slope, 2);
  }
  return integrals > 0 ? std::sqrt(errors / integrals) : 0;
}

/// A further margin where few probes carry the weight, as on one vessel in air, and so may have been lucky.
double sparseness_margin(std::span<const kernels::ProbeResult> probes) {
  constexpr double kEnoughProbes = 96, kGreatest = 2;
  double squares = 0, fourth_powers = 0;
  for (const kernels::ProbeResult& probe : probes) {
    squares += std::pow(double{probe.integral}, 2);
    fourth_powers += std::pow(double{probe.integral}, 4);
  }
  return squares > 0 ? std::clamp(std::sqrt(kEnoughProbes * fourth_powers) / squares, 1.0, kGreatest) : 1;
}

}  // namespace

float Sharpness::worst(int field) const {
  return Eigen::Matrix3f::Map(&for_steps.per_slope[field][0][0]).colwise().norm().maxCoeff();
}

int Sharpness::sharp_field_classes() const {
  constexpr float kSharp = 2;  // rays then need finer steps from half the greatest slope on
  int count = kFieldClasses;
  while (count > 0 && worst(count - 1) <= kSharp) --count;
  return count;
}

Sharpness measure_sharpness(const Queue& queue, const Volume& volume,
                            const kernels::Voxels<const float>& voxels, const kernels::Ramp& ramp,
                            const kernels::Hull& hull, Quality quality) {
  // The blocks begin one voxel before the grid and end beyond it, where its faces have their outer kinks.
  const auto blocks_along = [&](int axis) { return (voxels.size[axis] + 1) / kBlockSide + 1; };
  const kernels::Vec3<int> counts{blocks_along(0), blocks_along(1), blocks_along(2)};
  const int count = counts.x * counts.y * counts.z, rows = kBlockSide * kBlockSide;
  std::vector<BlockSums> blocks(count);
  std::vector<kernels::ProbeResult> probes(std::size_t{9} * ProbeStepping::kRays);
  const Buffer<BlockSums> block_sums = queue.allocate<BlockSums>(blocks.size());
  const Buffer<double> partial =
      queue.allocate<double>(Queue::partial_count<kernels::SumBlocks>(count, rows));
  const Buffer<kernels::ProbeResult> results = queue.upload<kernels::ProbeResult>(probes);
  queue.sum(
      kernels::SumBlocks{voxels, ramp, kOutlierRatio * typical_value(volume, ramp), counts, block_sums.get()},
      count, rows, partial.get());
  queue.for_cells(ProbeStepping{voxels, ramp, hull, results.get()}, ProbeStepping::kRays, 3, 3);
  queue.copy_out(blocks.data(), block_sums.get(), std::span(blocks).size_bytes());
  queue.copy_out(probes.data(), results.get(), std::span(probes).size_bytes());

  const auto along = [&](int axis) {
    return Fields(blocks, counts, axis, volume.grid().spacing().eigen()[axis]);
  };
  const std::array narrowest{along(0), along(1), along(2)};
  const double bound = error_bound(quality);
  Sharpness sharpness;
  for (int field = 0; field < kFieldClasses; ++field) {
    const int side = 1 << field;
    const ModelErrors model = worst_field(
        blocks, {narrowest[0].widened(side), narrowest[1].widened(side), narrowest[2].widened(side)});
    for (int axis = 0; axis < 3; ++axis) {
      for (const int across : {kernels::u_axis_of(axis), kernels::v_axis_of(axis)}) {
        const auto along_slope = std::span(probes).subspan(
            std::size_t{ProbeStepping::kRays} * (3 * axis + across), ProbeStepping::kRays);
        const double probed = probed_error(along_slope);
        const double modelled = std::max(kTissueMargins[field] * model.of_all(axis, across),
                                         kModelMargin * model.of_outliers(axis, across));
        const double measured =
            probed * std::clamp(probed * kMarginPerError, kSmoothMargin * sparseness_margin(along_slope),
                                kSharpMargin);
        sharpness.needs_cells |= probed > kThinError;
        constexpr double kHopeless = 1e6;  // keeps the result finite
        sharpness.for_layers.per_slope[field][axis][across] =
            static_cast<float>(std::min(modelled / bound, kHopeless));
        sharpness.for_steps.per_slope[field][axis][across] =
            static_cast<float>(std::min(std::max(modelled, measured) / bound, kHopeless));
      }
    }
  }
  sharpness.needs_cells |= !(sharpness.worst(0) <= kernels::kMaxSteps * kernels::kMaxSteps);
  return sharpness;
}

}  // namespace drrkit
