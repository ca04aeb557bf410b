#include "registration/src/level.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace drrkit::registration {
namespace {

/// Small enough that scatter and beam hardening are nearly a gain and an offset within one patch.
constexpr int kPatchSide = 8;
/// A pixel that is partly masked is the mean of another area than the DRR's. So its weight rises from 0 to 1
/// only as its unmasked share goes from kMinUnmasked to that plus kUnmaskedRamp.
constexpr float kMinUnmasked = 0.6F, kUnmaskedRamp = 0.39F;
/// Pixels about the bodies' projection, which leave room to move and for patches across the outline.
constexpr double kMarginPixels = 6;
/// A smaller reduction would blur the X-ray and save little.
constexpr double kMinReduction = 1.15;
/// The least blur of a reduced X-ray, in its own pixels, against aliasing.
constexpr double kMinBlur = 0.4;
/// A patch is flat if it varies by less than these shares: of the X-ray's roughness, and of what the densest
/// body attenuates over a pixel's width. Without a floor, its correlation would be that of rounding errors.
constexpr double kXrayFlatness = 0.02, kDrrFlatness = 0.1;

/// They overlap by half.
kernels::PatchAxis patches_along(int side, Similarity similarity) {
  const int size = similarity == Similarity::ncc ? side : std::min(side, kPatchSide);
  const int step = kPatchSide / 2;
  return {(side - size + step - 1) / step + 1, size, side - size};
}

/// Filters the X-ray as FindFeatures does the DRR.
FilteredXray filter(const WeightedImage& full, const FilteredXray::Recipe& recipe) {
  const WeightedImage image = full.resampled(recipe.window, recipe.width, recipe.height, recipe.blur);
  FilteredXray level{.recipe = recipe, .roughness = image.roughness()};
  level.features.resize(image.values.size() * recipe.channels);
  level.weights.assign(image.values.size(), 1);
  const bool is_masked =
      std::ranges::any_of(image.weights, [](float each) { return each < kMinUnmasked + kUnmaskedRamp; });
  const int width = image.width(), height = image.height();
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      const std::size_t pixel = static_cast<std::size_t>(row) * width + column;
      const kernels::Neighbours around(column, row, width, height);
      float features[2];
      around.filter(image.values.data(), recipe.channels, features);
      level.features[pixel * recipe.channels] = features[0];
      if (recipe.channels == 2) level.features[2 * pixel + 1] = features[1];
      if (!is_masked) continue;
      float share = 1;
      for (const int line : around.rows) {
        for (const int at : around.columns) share = std::min(share, image.weights[line + at]);
      }
      level.weights[pixel] = std::clamp((share - kMinUnmasked) / kUnmaskedRamp, 0.0F, 1.0F);
    }
  }
  return level;
}

std::shared_ptr<const FilteredXray> filtered(const WeightedImage& full, const FilteredXray::Recipe& recipe) {
  constexpr std::size_t kMostKept = 12;
  for (const auto& each : full.filtered) {
    if (each->recipe == recipe) return each;
  }
  if (full.filtered.size() == kMostKept) full.filtered.erase(full.filtered.begin());
  return full.filtered.emplace_back(std::make_shared<const FilteredXray>(filter(full, recipe)));
}

/// The pixels of `given` on which the bodies of any candidate fall, and `margin` more on each side.
Window projected_window(const FitInputs& inputs, int view, const Camera& given,
                        std::span<const Candidate> candidates, double margin) {
  const Window whole{0, 0, given.width(), given.height()};
  constexpr double kFar = std::numeric_limits<double>::infinity();
  Pixel low{kFar, kFar}, high{-kFar, -kFar};
  for (const Candidate& candidate : candidates) {
    const Camera camera = with_intrinsics(given, candidate.intrinsics[view]);
    for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
      for (const Point3D& corner : inputs.bodies[body]->grid().corners()) {
        const Pixel pixel = camera.project(candidate.motions[body] * corner);
        if (std::isnan(pixel.column)) return whole;
        low = {std::min(low.column, pixel.column), std::min(low.row, pixel.row)};
        high = {std::max(high.column, pixel.column), std::max(high.row, pixel.row)};
      }
    }
  }
  // Bodies beside the image still get a strip of it, so that no level is empty.
  const auto range = [&](double from, double to, int side) {
    const int least = std::min(side, static_cast<int>(std::min(margin, 1e6)) + 1);
    const int first = static_cast<int>(std::clamp<double>(from - margin, 0, side - least));
    return std::pair(first,
                     static_cast<int>(std::clamp<double>(to + margin + 1, first + least, side)) - first);
  };
  const auto [column, width] = range(low.column, high.column, whole.width);
  const auto [row, height] = range(low.row, high.row, whole.height);
  return {column, row, width, height};
}

}  // namespace

double footprint_at(const Camera& camera, const Point3D& point) {
  const double distance = std::max((point - camera.source()).norm(), camera.sdd() / kMaxMagnification);
  return distance / camera.sdd() * std::sqrt(camera.pixel_width() * camera.pixel_height());
}

float drr_floor(const FitInputs& inputs, double footprint) {
  double attenuation = 0;
  for (const RigidBody* body : inputs.bodies) {
    if (body->tissue() || !inputs.has_tissue())
      attenuation = std::max(attenuation, body->bulk().attenuation());
  }
  return static_cast<float>(std::pow(kDrrFlatness * attenuation * footprint + 1e-15, 2));
}

Camera with_intrinsics(const Camera& camera, const kernels::IntrinsicsChange& change) {
  Eigen::Matrix3d matrix;
  matrix << change.scale, 0, change.x, 0, change.scale, change.y, 0, 0, 1;
  return {camera.width(), camera.height(), camera.sdd() * change.scale, camera.intrinsics() * matrix,
          camera.world_from_camera()};
}

Camera camera_for_unmoved(const Camera& camera, const Pose& motion) {
  return camera.with_pose(motion.inverse() * camera.world_from_camera());
}

LevelView make_level(const FitInputs& inputs, int view, std::span<const Candidate> candidates,
                     double footprint) {
  const WeightedImage& full = inputs.xrays[view];
  const RigidBody& body = *inputs.bodies.front();
  const double own = footprint_at(full.camera, candidates.front().motions.front() * body.centre());
  const double ratio = std::max(footprint / own, 1.0);
  const Window window = projected_window(inputs, view, full.camera, candidates, kMarginPixels * ratio);

  const double aspect = std::sqrt(full.camera.pixel_width() / full.camera.pixel_height());
  const auto reduced = [](int side, double by) {
    return by < kMinReduction ? side
                              : std::clamp(static_cast<int>(std::lround(side / by)), std::min(side, 4), side);
  };
  const int width = reduced(window.width, ratio / aspect), height = reduced(window.height, ratio * aspect);
  // The X-ray gets the blur that the volume's level has.
  const bool is_whole = width == window.width && height == window.height;
  const double blur = is_whole ? 0 : std::max(body.bulk().level_for(footprint).blur / footprint, kMinBlur);
  constexpr double kBlurSteps = 32;  // so that levels that are all but the same share their X-ray
  const int channels = inputs.similarity == Similarity::gradient_ncc ? 2 : 1;
  const auto xray = filtered(full, {window, width, height, channels,
                                    static_cast<float>(std::round(blur * kBlurSteps) / kBlurSteps)});
  return {full.camera.cropped(window.column, window.row, window.width, window.height).resized(width, height),
          channels,
          xray,
          patches_along(width, inputs.similarity),
          patches_along(height, inputs.similarity),
          static_cast<float>(std::pow(kXrayFlatness * xray->roughness + 1e-7, 2)),
          drr_floor(inputs, own * ratio)};
}

LevelView cropped(const LevelView& level, const FitInputs& inputs, int view,
                  std::span<const Candidate> candidates) {
  if (inputs.similarity == Similarity::ncc) return level;
  const Window window = projected_window(inputs, view, level.camera, candidates, kMarginPixels);
  // It begins and ends with a patch of the whole, so that batches have the same patches to within a pixel.
  const auto span_of = [](const kernels::PatchAxis& axis, int first, int count) {
    int low = 0, high = axis.count - 1;
    while (low < high && axis.first(low + 1) <= first) ++low;
    while (high > low && axis.first(high - 1) + axis.size >= first + count) --high;
    return std::pair(axis.first(low),
                     kernels::PatchAxis{high - low + 1, axis.size, axis.first(high) - axis.first(low)});
  };
  const auto [left, across] = span_of(level.across, window.column, window.width);
  const auto [top, down] = span_of(level.down, window.row, window.height);
  const auto xray = std::make_shared<FilteredXray>();
  LevelView part{
      level.camera.cropped(left, top, across.last_start + across.size, down.last_start + down.size),
      level.channels,
      xray,
      across,
      down,
      level.xray_floor,
      level.drr_floor};
  for (int row = top; row < top + part.camera.height(); ++row) {
    const auto append = [&](const std::vector<float>& from, std::ptrdiff_t channels, std::vector<float>& to) {
      const auto first = from.begin() + channels * (row * level.camera.width() + left);
      to.insert(to.end(), first, first + channels * part.camera.width());
    };
    append(level.xray->features, level.channels, xray->features);
    append(level.xray->weights, 1, xray->weights);
  }
  return part;
}

}  // namespace drrkit::registration
