// From rendered images and their Jacobians to what a similarity compares, and its derivatives.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

/// A body's parameters are a translation and a rotation about its pivot, along the world's axes. A view's
/// are those of its IntrinsicsChange.
constexpr int kMotionParameters = 6;
constexpr int kIntrinsicParameters = 3;
constexpr int kAllParameters = kMotionParameters + kIntrinsicParameters;

/// K becomes K [[scale, 0, x], [0, scale, y], [0, 0, 1]], which means the same at every resolution.
struct IntrinsicsChange {
  double scale = 1, x = 0, y = 0;
};

/// One body in one view from one start: what the projector reads, and what converts its Jacobian.
struct BodyCamera {
  float body_from_camera[16];
  float intrinsics[9];
  float sdd;
  Mat3<float> ray_from_pixel;  ///< the inverse of the intrinsics
  Mat3<float> world_from_camera;
  Vec3<float> pivot;  ///< in the camera's frame
};

/// The 3x3 pixels about one, with the image's edge repeated.
struct Neighbours {
  int columns[3], rows[3];

  DRRKIT_SHARED Neighbours(int column, int row, int width, int height)
      : columns{larger(column - 1, 0), column, smaller(column + 1, width - 1)},
        rows{larger(row - 1, 0) * width, row * width, smaller(row + 1, height - 1) * width} {}

  /// One channel is the smoothed image; two are its gradient, by Sobel's filter.
  DRRKIT_SHARED void filter(const float* plane, int channels, float (&out)[2]) const {
    float smooth[3], slope[3];
    for (int i = 0; i < 3; ++i) {
      const float* line = plane + rows[i];
      smooth[i] = line[columns[0]] + 2 * line[columns[1]] + line[columns[2]];
      slope[i] = line[columns[2]] - line[columns[0]];
    }
    out[0] = channels == 1 ? (smooth[0] + 2 * smooth[1] + smooth[2]) / 16 : (smooth[2] - smooth[0]) / 8;
    out[1] = (slope[0] + 2 * slope[1] + slope[2]) / 8;
  }
};

/// For each (column, row, start).
template <int kParameters>
struct FindFeatures {
  DRRKIT_TASK();
  static constexpr int kValues = 1 + kParameters;

  int width, height, channels, bodies, starts;
  const BodyCamera* body_cameras;  ///< [body, start]
  const float* images;             ///< [body, start, row, column]
  const float* jacobians;          ///< [body, start, 6, row, column]
  float* drr;                      ///< [start, row, column, channel]: of all bodies together
  float* features;  ///< [body, start, row, column, channel, kValues]: a body's own, and its derivatives

  DRRKIT_SHARED void operator()(int column, int row, int start) const {
    const Neighbours around(column, row, width, height);
    const Index pixels = static_cast<Index>(width) * height;
    const Index pixel = around.rows[1] + column;
    float total[2] = {};
    for (int body = 0; body < bodies; ++body) {
      const Index image = static_cast<Index>(body) * starts + start;
      const BodyCamera& camera = body_cameras[image];
      float own[2], by[kMotionParameters][2];
      around.filter(images + image * pixels, channels, own);
      if (!kIsGpu && own[0] == 0 && own[1] == 0 && images[image * pixels + pixel] == 0) {
        for (int n = 0; n < channels * kValues; ++n)
          features[(image * pixels + pixel) * channels * kValues + n] = 0;
        continue;
      }
      for (int p = 0; p < kMotionParameters; ++p)
        around.filter(jacobians + (image * kMotionParameters + p) * pixels, channels, by[p]);

      for (int c = 0; c < 2 && c < channels; ++c) {
        float* out = features + ((image * pixels + pixel) * channels + c) * kValues;
        total[c] += own[c];
        out[0] = own[c];
        // The projector moves the camera about its source. Here the body moves the other way, about its
        // pivot.
        const Vec3<float> by_shift{by[0][c], by[1][c], by[2][c]}, by_turn{by[3][c], by[4][c], by[5][c]};
        const Vec3<float> shift = camera.world_from_camera * by_shift;
        const Vec3<float> turn = camera.world_from_camera * (by_turn + cross(by_shift, camera.pivot));
        for (int a = 0; a < 3; ++a) {
          out[1 + a] = -shift[a];
          out[4 + a] = -turn[a];
        }
        if constexpr (kParameters == kAllParameters) {
          // Changing K only turns each ray about the source, so its derivatives follow from the rotation's.
          const Vec3<float> ray =
              camera.ray_from_pixel * Vec3<float>{static_cast<float>(column), static_cast<float>(row), 1};
          const Vec3<float> by_ray = cross(by_turn, ray) * (1 / dot(ray, ray));
          out[7] = -(by_ray.x * ray.x + by_ray.y * ray.y);
          out[8] = -by_ray.x;
          out[9] = -by_ray.y;
        }
      }
    }
    for (int c = 0; c < 2 && c < channels; ++c) drr[(start * pixels + pixel) * channels + c] = total[c];
  }
};

}  // namespace drrkit::kernels
