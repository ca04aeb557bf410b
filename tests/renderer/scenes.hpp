// Volumes, cameras and fixtures for the renderer's tests.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "drrkit/geometry/carm.hpp"
#include "drrkit/renderer/projector.hpp"
#include "tests/renderer/gpu.hpp"

namespace drrkit::test {

/// One test body for both back ends.
class OnEachDevice : public ::testing::TestWithParam<Device> {
 protected:
  void SetUp() override {
    if (device().is_cuda()) need_gpu();
  }
  static Device device() { return GetParam(); }
};

// NOLINTBEGIN(bugprone-macro-parentheses): it declares a class.
#define FOR_EACH_DEVICE(Suite)                                                        \
  class Suite : public OnEachDevice {};                                               \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::Values(Device::cpu(), Device::cuda()), \
                           [](const auto& each) { return each.param.is_cuda() ? "gpu" : "cpu"; })

// NOLINTEND(bugprone-macro-parentheses)

constexpr Quality kQualities[] = {Quality::exact, Quality::standard, Quality::fast};

inline double bound_of(Quality quality) {
  return quality == Quality::fast ? 5e-3 : 1e-3;
}

/// `field` at each voxel's centre.
inline Volume sample_field(const Grid& grid, const std::function<double(const Point3D&)>& field,
                           Unit unit = Unit::attenuation) {
  std::vector<float> voxels;
  const auto [ni, nj, nk] = grid.size();
  const Point3D origin = grid.to_world({0, 0, 0});
  const Vector3D di = grid.to_world({1, 0, 0}) - origin, dj = grid.to_world({0, 1, 0}) - origin,
                 dk = grid.to_world({0, 0, 1}) - origin;
  for (int k = 0; k < nk; ++k) {
    for (int j = 0; j < nj; ++j) {
      for (int i = 0; i < ni; ++i)
        voxels.push_back(static_cast<float>(field(origin + i * di + j * dj + k * dk)));
    }
  }
  return {grid, std::move(voxels), unit};
}

inline Volume uniform(const Grid& grid, float value, Unit unit = Unit::attenuation) {
  return {grid, std::vector<float>(grid.voxel_count(), value), unit};
}

struct Bead {
  Point3D centre;
  double sigma, peak;

  double operator()(const Point3D& p) const {
    return peak * std::exp(-(p - centre).dot(p - centre) / (2 * sigma * sigma));
  }
};

/// The closed form of a Gaussian bead's X-ray.
inline Image image_of(const Bead& bead, const Camera& camera) {
  Image image{camera.width(), camera.height(), {}};
  for (int row = 0; row < image.height; ++row) {
    for (int column = 0; column < image.width; ++column) {
      const Vector3D along = (camera.back_project({1.0 * column, 1.0 * row}) - camera.source()).normalized();
      const Point3D nearest = camera.source() + along * (bead.centre - camera.source()).dot(along);
      image.pixels.push_back(static_cast<float>(bead(nearest) * bead.sigma * std::sqrt(2 * M_PI)));
    }
  }
  return image;
}

template <typename Values, typename Reference>
double relative_error(const Values& values, const Reference& reference) {
  double difference = 0;
  double norm = 0;
  for (std::size_t i = 0; i < reference.size(); ++i) {
    difference += std::pow(double{values[i]} - reference[i], 2);
    norm += std::pow(double{reference[i]}, 2);
  }
  return values.size() == reference.size() ? std::sqrt(difference / norm) : INFINITY;
}

/// A matrix's entries, row by row, appended to `values`.
template <typename T, typename Matrix>
void append(std::vector<T>& values, const Matrix& matrix) {
  for (int row = 0; row < matrix.rows(); ++row) {
    for (int column = 0; column < matrix.cols(); ++column)
      values.push_back(static_cast<T>(matrix(row, column)));
  }
}

/// Cameras as arrays on a device, with room for their images.
template <typename T>
struct Batch {
  static std::vector<T> collect(std::span<const Camera> cameras, bool poses) {
    std::vector<T> values;
    for (const Camera& camera : cameras) {
      poses ? append(values, camera.world_from_camera().matrix()) : append(values, camera.intrinsics());
    }
    return values;
  }

  Batch(Device device, const std::vector<Camera>& cameras, CUcontext context = nullptr)
      : count(static_cast<int>(cameras.size())),
        poses(device, {count, 4, 4}, collect(cameras, true), context),
        intrinsics(device, {count, 3, 3}, collect(cameras, false), context),
        images(device, {count, 1, cameras[0].height(), cameras[0].width()}, {}, context),
        views{poses.array(), intrinsics.array(), cameras[0].width(), cameras[0].height(), cameras[0].sdd()} {}

  int count;
  Tensor<T> poses, intrinsics, images;
  Views views;
};

}  // namespace drrkit::test
