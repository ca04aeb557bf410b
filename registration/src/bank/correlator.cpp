#include "registration/src/bank/correlator.hpp"

#include <Eigen/Geometry>
#include <numbers>

#include "drrkit/interrupt.hpp"
#include "registration/src/kernel_types.hpp"

namespace drrkit::registration {
namespace {

using kernels::kTileFloats;
using kernels::kTilePixels;
using kernels::kTileSide;

/// Templates are resampled from a copy of the X-ray with twice their resolution. It is blurred by this many
/// of its own pixels, which is about the blur of the volume's level.
constexpr double kSourceBlur = 1.1;
/// A place is flat if it varies by less than this share of that copy's roughness, so that noise in the air is
/// not amplified. Metal has an image's strongest edges, so for bodies of metal alone the share is higher.
constexpr double kTemplateFlatness = 0.3, kMetalFlatness = 1.5;
/// The views that are rendered at once, and the pairs that are multiplied with them at once. Their products
/// stay in a CPU's cache, and about fill a GPU.
constexpr int kGpuViews = 256, kCpuViewsPerThread = 8, kPairsAtOnce = 8;

Eigen::Matrix3d tile_intrinsics(double focal) {
  return Eigen::Matrix3d{{focal, 0, kTileSide / 2.0}, {0, focal, kTileSide / 2.0}, {0, 0, 1}};
}

/// The correlation is circular, so the later half of each side holds the negative shifts.
Eigen::Vector2d shift_at(int column, int row) {
  return {(column + kTileSide / 2) % kTileSide - kTileSide / 2,
          (row + kTileSide / 2) % kTileSide - kTileSide / 2};
}

}  // namespace

Eigen::Matrix3d turn_towards(const Eigen::Vector3d& direction) {
  const Eigen::Vector3d unit = direction.normalized();
  if (unit.z() < -1 + 1e-9) return Eigen::Vector3d(1, -1, -1).asDiagonal();
  return Eigen::Quaterniond(1 + unit.z(), -unit.y(), unit.x(), 0).normalized().toRotationMatrix();
}

Correlator::Correlator(const Queue& queue, Arena& arena, const FitInputs& inputs, const Candidate& placed,
                       double footprint, double distance, std::span<const Template> templates)
    : queue_(queue),
      arena_(arena),
      inputs_(inputs),
      placed_(placed),
      footprint_(footprint),
      distance_(distance),
      templates_(templates) {
  arena.reset();
  for (int n = 0; n < kTileSide; ++n)
    line_transform_.cosines[n] = static_cast<float>(std::cos(2 * std::numbers::pi * n / kTileSide));

  const WeightedImage& full = inputs.xrays.front();
  const auto reduced = [&](int side, double pixel_mm) {
    return std::max(4, static_cast<int>(side * pixel_mm * distance / full.camera.sdd() / (footprint / 2)));
  };
  const WeightedImage xray =
      full.resampled({0, 0, full.width(), full.height()}, reduced(full.width(), full.camera.pixel_width()),
                     reduced(full.height(), full.camera.pixel_height()), kSourceBlur);
  std::vector<kernels::Mat3<float>> homographies;
  for (const Template& each : templates) {
    const Eigen::Matrix3d homography = xray.camera.intrinsics() * each.camera_from_template *
                                       tile_intrinsics(each.distance / footprint).inverse();
    homographies.push_back(to_kernel(homography).as<float>());
  }
  const auto count = static_cast<int>(templates.size());
  const kernels::ResampleXray resample{.width = xray.width(),
                                       .height = xray.height(),
                                       .xray = arena.upload(queue, xray.values),
                                       .xray_weights = arena.upload(queue, xray.weights),
                                       .xray_from_tile = arena.upload(queue, homographies),
                                       .values = arena.take<float>(queue, templates.size() * kTilePixels),
                                       .weights = arena.take<float>(queue, templates.size() * kTilePixels)};
  queue.for_cells(resample, kTileSide, kTileSide, count);
  const Tiles tiles = take_tiles(count, true);
  compute_descriptors(
      {count, 1, resample.values, resample.weights, tiles.gradients},
      static_cast<float>(
          std::pow((inputs.has_tissue() ? kTemplateFlatness : kMetalFlatness) * xray.roughness() + 1e-7, 2)),
      true, tiles);
  transform(tiles, count);
  pair_spectra_ = tiles.spectra;
}

Correlator::Tiles Correlator::take_tiles(std::size_t count, bool is_paired) const {
  const std::size_t floats = count * (is_paired ? 1 : 2) * kTileFloats;
  return {arena_.take<kernels::Vec3<float>>(queue_, count * kTilePixels), arena_.take<float>(queue_, floats),
          arena_.take<float>(queue_, floats)};
}

void Correlator::compute_descriptors(const kernels::FindGradients& find, float floor, bool is_paired,
                                     const Tiles& tiles) const {
  queue_.for_cells(find, kTileSide, kTileSide, find.tiles);
  queue_.for_cells(kernels::NormaliseGradients{tiles.gradients, floor, is_paired, tiles.spectra}, kTileSide,
                   kTileSide, find.tiles);
}

void Correlator::transform(const Tiles& tiles, int count) const {
  queue_.for_cells(kernels::TransformRows{line_transform_, tiles.spectra, tiles.scratch}, items_per_tile(),
                   count, 1);
  queue_.for_cells(kernels::TransformRows{line_transform_, tiles.scratch, tiles.spectra}, items_per_tile(),
                   count, 1);
}

void Correlator::render_descriptors(std::span<const Pose> views, const DrrStage& drrs,
                                    const Tiles& tiles) const {
  using ByRows4 = Eigen::Matrix<float, 4, 4, Eigen::RowMajor>;
  using ByRows3 = Eigen::Matrix<float, 3, 3, Eigen::RowMajor>;
  std::vector<kernels::BodyCamera> cameras;
  for (const Pose& motion : placed_.motions) {
    for (const Pose& view : views) {
      kernels::BodyCamera& camera = cameras.emplace_back();
      ByRows4::Map(camera.body_from_camera) = (motion.inverse() * view).matrix().cast<float>();
      ByRows3::Map(camera.intrinsics) = tile_intrinsics(distance_ / footprint_).cast<float>();
      camera.sdd = static_cast<float>(2 * distance_);
    }
  }
  const auto count = static_cast<int>(views.size());
  drrs.render(arena_.upload(queue_, cameras), count, kTileSide, kTileSide);
  compute_descriptors(
      {count, static_cast<int>(inputs_.bodies.size()), drrs.images(), nullptr, tiles.gradients},
      drr_floor(inputs_, footprint_), false, tiles);
}

std::vector<Peak> Correlator::best_peaks(std::span<const Pose> views, int groups) {
  const int at_once = queue_.on_gpu() ? kGpuViews : kCpuViewsPerThread * thread_count();
  const auto pairs = static_cast<int>(templates_.size() / 2);
  const DrrStage drrs(queue_, arena_, inputs_, footprint_, at_once, kTilePixels, false);
  const Tiles tiles = take_tiles(at_once, false);
  auto* products = arena_.take<float>(queue_, static_cast<std::size_t>(at_once) * kPairsAtOnce * kTileFloats);
  // Each view's peaks, and then each one's energy.
  std::vector<kernels::FixedPointSum> found(views.size() * (groups + 1));
  kernels::FixedPointSum *peaks = arena_.upload(queue_, found), *energies = peaks + views.size() * groups;
  for (std::size_t first = 0; first < views.size(); first += at_once) {
    InterruptCheck::poll();
    const int count = std::min(at_once, static_cast<int>(views.size() - first));
    render_descriptors(views.subspan(first, count), drrs, tiles);
    queue_.for_items(kernels::SumEnergies{tiles.spectra, energies + first},
                     kernels::Index{count} * kTileSide);
    transform(tiles, 2 * count);
    for (int pair = 0; pair < pairs; pair += kPairsAtOnce) {
      const int some = std::min(kPairsAtOnce, pairs - pair);
      queue_.for_cells(
          kernels::MultiplySpectra{line_transform_, count, tiles.spectra,
                                   pair_spectra_ + kernels::Index{pair} * 2 * kTileFloats, products},
          items_per_tile(), count, some);
      queue_.for_cells(kernels::FindPeaks{line_transform_, count, pair, pairs / groups, groups, products,
                                          peaks + first * groups},
                       items_per_tile(), count, some);
    }
  }
  queue_.copy_out(found.data(), peaks, std::span(found).size_bytes());
  std::vector<Peak> all;
  for (int at = 0; at < std::ssize(views) * groups; ++at) {
    const auto where = static_cast<int>(found[at].value & 0x7fffffffU);
    all.push_back({at / groups, where / kTilePixels,
                   shift_at(where % kTileSide, where / kTileSide % kTileSide),
                   kernels::float_of(static_cast<unsigned>(found[at].value >> 32)) / kTilePixels,
                   found[views.size() * groups + at / groups].get<double>()});
  }
  return all;
}

std::vector<Peak> Correlator::all_peaks(const Pose& view) {
  const DrrStage drrs(queue_, arena_, inputs_, footprint_, 1, kTilePixels, false);
  const Tiles tiles = take_tiles(1, false);
  render_descriptors({&view, 1}, drrs, tiles);
  transform(tiles, 2);
  queue_.for_cells(kernels::MultiplySpectra{line_transform_, 1, tiles.spectra, pair_spectra_, tiles.scratch},
                   items_per_tile(), 1, 1);
  queue_.for_cells(kernels::TransformRows{line_transform_, tiles.scratch, tiles.spectra}, items_per_tile(), 1,
                   1);
  std::vector<float> transposed(kTilePixels);
  queue_.copy_out(transposed.data(), tiles.spectra, std::span(transposed).size_bytes());
  const auto at = [&](int column, int row) {
    return transposed[(column + kTileSide) % kTileSide * kTileSide + (row + kTileSide) % kTileSide];
  };
  std::vector<Peak> peaks;
  for (int pixel = 0; pixel < kTilePixels; ++pixel) {
    const int column = pixel / kTileSide, row = pixel % kTileSide;
    bool is_peak = at(column, row) > 0;
    for (int n = 0; n < 9 && is_peak; ++n)
      is_peak = at(column + n % 3 - 1, row + n / 3 - 1) <= at(column, row);
    if (is_peak) peaks.push_back({0, 0, shift_at(column, row), at(column, row) / kTilePixels, 0});
  }
  return peaks;
}

Pose Correlator::motion_at(const Peak& peak, const Pose& view) const {
  // A shift in the picture is a turn about the source, and the template's scale a move along its middle ray.
  const Template& used = templates_[peak.template_index];
  const Eigen::Vector3d target(peak.shift.x() * footprint_, peak.shift.y() * footprint_, distance_);
  const Pose view_from_camera(turn_towards(target) * used.camera_from_template.transpose(),
                              Vector3D::from(target - target.normalized() * used.distance));
  return inputs_.xrays.front().camera.world_from_camera() * (view * view_from_camera).inverse();
}

}  // namespace drrkit::registration
