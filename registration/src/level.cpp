#include "registration/src/level.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace drrkit::registration {
namespace {

constexpr int kPatchSide = 8;

/// They overlap by half.
kernels::PatchRow patches_along(int side, Similarity similarity) {
  const int size = similarity == Similarity::ncc ? side : std::min(side, kPatchSide);
  const int step = kPatchSide / 2;
  return {(side - size + step - 1) / step + 1, size, side - size};
}

/// Filters the X-ray as FindFeatures does the DRR.
void find_features(const Picture& picture, LevelView& level) {
  level.features.reserve(picture.values.size() * level.channels);
  level.weights.reserve(picture.values.size());
  for (int row = 0; row < picture.height(); ++row) {
    for (int column = 0; column < picture.width(); ++column) {
      const kernels::Neighbours around(column, row, picture.width(), picture.height());
      float features[2];
      around.filter(picture.values.data(), level.channels, features);
      for (int c = 0; c < level.channels; ++c) level.features.push_back(features[c]);
      // A pixel that is partly masked is the mean of another area than the DRR's.
      float share = 1;
      for (const int line : around.rows) {
        for (const int at : around.columns) share = std::min(share, picture.weights[line + at]);
      }
      level.weights.push_back(std::clamp((share - 0.6F) / 0.39F, 0.0F, 1.0F));
    }
  }
}

/// The mean difference of neighbouring pixels.
double roughness(const Picture& picture) {
  double sum = 0, count = 1e-9;
  for (std::size_t i = 1; i < picture.values.size(); ++i) {
    const float weight = picture.weights[i] * picture.weights[i - 1];
    sum += weight * std::abs(picture.values[i] - picture.values[i - 1]);
    count += weight;
  }
  return sum / count;
}

}  // namespace

double footprint_at(const Camera& camera, const Point3D& point) {
  const double distance = std::max((point - camera.source()).norm(), camera.sdd() / 20);
  return distance / camera.sdd() * std::sqrt(camera.pixel_width() * camera.pixel_height());
}

Camera with_lens(const Camera& camera, const kernels::Lens& lens) {
  Eigen::Matrix3d change;
  change << lens.scale, 0, lens.x, 0, lens.scale, lens.y, 0, 0, 1;
  return {camera.width(), camera.height(), camera.sdd() * lens.scale, camera.intrinsics() * change,
          camera.world_from_camera()};
}

Window shadow(const Problem& problem, int view, std::span<const Candidate> candidates, double margin) {
  const Camera& given = problem.pictures[view].camera;
  const Window whole{0, 0, given.width(), given.height()};
  constexpr double kFar = std::numeric_limits<double>::infinity();
  Pixel low{kFar, kFar}, high{-kFar, -kFar};
  for (const Candidate& candidate : candidates) {
    const Camera camera = with_lens(given, candidate.lenses[view]);
    for (std::size_t body = 0; body < problem.bodies.size(); ++body) {
      for (const Point3D& corner : problem.bodies[body]->finest().projector.grid().corners()) {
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

LevelView make_level(const Problem& problem, int view, std::span<const Candidate> candidates,
                     double footprint) {
  const Picture& full = problem.pictures[view];
  const RigidBody& body = *problem.bodies.front();
  const double own = footprint_at(full.camera, candidates.front().motions.front() * body.centre());
  const double ratio = std::max(footprint / own, 1.0);
  const Window window = shadow(problem, view, candidates, 6 * ratio);

  const double aspect = std::sqrt(full.camera.pixel_width() / full.camera.pixel_height());
  const auto reduced = [](int side, double by) {
    return by < 1.15 ? side : std::clamp(static_cast<int>(std::lround(side / by)), std::min(side, 4), side);
  };
  const int width = reduced(window.width, ratio / aspect), height = reduced(window.height, ratio * aspect);
  // The X-ray gets the blur that the volume's level has.
  const bool is_whole = width == window.width && height == window.height;
  const double blur = is_whole ? 0 : std::max(body.level_for(footprint).blur / footprint, 0.4);
  const Picture picture = full.resampled(window, width, height, blur);

  double attenuation = 0;
  for (const RigidBody* each : problem.bodies) attenuation = std::max(attenuation, each->attenuation());
  const auto squared = [](double x) { return static_cast<float>(x * x); };
  LevelView level{picture.camera,
                  problem.similarity == Similarity::gradient_ncc ? 2 : 1,
                  {},
                  {},
                  patches_along(width, problem.similarity),
                  patches_along(height, problem.similarity),
                  squared(0.02 * roughness(picture) + 1e-7),
                  squared(0.1 * attenuation * own * ratio + 1e-15)};
  find_features(picture, level);
  return level;
}

}  // namespace drrkit::registration
