// The blur of a square focal spot. At depth z, an object's penumbra is (sdd - z) / z times the spot's size.
// Each object's paths are blurred by the width at its centre, along the rows and then the columns.
#pragma once

#include "renderer/rays/pinhole_backward.cuh"

namespace drrkit::kernels {

/// A box of any variance on a grid of pixels: `radius` whole pixels to each side, and a part of one more.
template <typename T>
struct BoxWeights {
  int radius;
  T variance, end, total;

  DRRKIT_SHARED explicit BoxWeights(T width) : variance(width * width / 12) {
    const T n = floor((sqrt(width * width + 1) - 1) / 2);
    radius = static_cast<int>(n);
    end = (2 * n + 1) * (variance - n * (n + 1) / 3) / (2 * ((n + 1) * (n + 1) - variance));
    total = 2 * n + 1 + 2 * end;
  }
  DRRKIT_SHARED T operator()(int step) const { return (step < -radius || step > radius ? end : 1) / total; }
};

/// One direction of one part's blur. Its planes are [view, channel, row, column].
template <typename T>
struct Penumbra {
  PinholeRays<T> rays;  ///< in the part's object
  Vec3<T> centre;       ///< there
  Varying<T> focal_spot;
  bool is_vertical;
  int channels;
  /// For each channel. It is the transmission that blurs, at this attenuation; null or 0 blurs the path
  /// itself.
  const float* attenuations;
  T *sharp, *blurred;

  DRRKIT_SHARED T depth(int view) const { return rays.depth_of(view, centre); }
  /// The spot's size times the focal length, in pixels.
  DRRKIT_SHARED T scale(int view) const {
    const int axis = is_vertical ? 1 : 0;
    return focal_spot(view) * abs(rays.intrinsics.at(view, axis, axis)) * static_cast<T>(rays.supersampling);
  }
  DRRKIT_SHARED int size() const { return is_vertical ? rays.height : rays.width; }
  /// In pixels.
  DRRKIT_SHARED T width(int view) const {
    const T z = depth(view);
    return z > 0 ? clamp(scale(view) * (1 / z - 1 / rays.sdd_of(view)), T(0), static_cast<T>(2 * size())) : 0;
  }

  DRRKIT_SHARED T attenuation(int image) const {
    return attenuations != nullptr ? attenuations[image % channels] : 0;
  }

  /// The pixel `step` further along, in an image that is mirrored at its edges.
  DRRKIT_SHARED Index neighbour(int column, int row, int image, int step) const {
    const int other = mirrored((is_vertical ? row : column) + step, size());
    return is_vertical ? rays.offset(column, other, image) : rays.offset(other, row, image);
  }
};

/// For each (column, row, view * channels + channel).
template <typename T>
struct BlurPaths : Penumbra<T> {
  DRRKIT_TASK();

  DRRKIT_SHARED void operator()(int column, int row, int image) const {
    const BoxWeights<T> weights(this->width(image / this->channels));
    const int reach = weights.radius + (weights.end > 0 ? 1 : 0);
    const auto path = [&](int step) { return this->sharp[this->neighbour(column, row, image, step)]; };
    T least = path(0), sum = 0;
    for (int step = -reach; step <= reach; ++step) least = smaller(least, path(step));
    const T mu = this->attenuation(image);
    for (int step = -reach; step <= reach; ++step)
      sum += weights(step) * (mu > 0 ? expm1(mu * (least - path(step))) : path(step) - least);
    this->blurred[this->rays.offset(column, row, image)] = least + (mu > 0 ? -log1p(sum) / mu : sum);
  }
};

/// The same.
template <typename T>
struct BlurPathsBackward : Penumbra<T> {
  DRRKIT_TASK();
  const T* by_blurred;
  T* by_sharp;

  DRRKIT_SHARED void operator()(int column, int row, int image) const {
    const BoxWeights<T> weights(this->width(image / this->channels));
    const int reach = weights.radius + (weights.end > 0 ? 1 : 0);
    const Index own = this->rays.offset(column, row, image);
    T sum = 0;
    for (int step = -reach; step <= reach; ++step) {
      const Index other = this->neighbour(column, row, image, step);
      sum += weights(step) * by_blurred[other] *
             exp(this->attenuation(image) * (this->blurred[other] - this->sharp[own]));
    }
    by_sharp[own] = sum;
  }
};

/// A sum over each view's pixels, for the blur's width, which follows the object's depth.
template <typename T>
struct PenumbraWidthBackward : Penumbra<T> {
  DRRKIT_TASK();
  using Real = T;
  static constexpr int kTerms = 1;
  const T* by_blurred;
  PinholeBackward<T> matrices;

  DRRKIT_SHARED void add(int view, int first, int end, int stride, T (&by_variance)[kTerms]) const {
    const BoxWeights<T> weights(this->width(view));
    if (weights.variance == 0) return;
    const int reach = weights.radius + 1;
    for (int image = view * this->channels; image < (view + 1) * this->channels; ++image) {
      const T mu = this->attenuation(image);
      for (int pixel = first; pixel < end; pixel += stride) {
        const int column = pixel % this->rays.width, row = pixel / this->rays.width;
        const Index own = this->rays.offset(column, row, image);
        const auto excess = [&](int step) {
          const T more = this->sharp[this->neighbour(column, row, image, step)] - this->blurred[own];
          return mu > 0 ? -expm1(-mu * more) / mu : more;
        };
        by_variance[0] += by_blurred[own] * (excess(-reach) + excess(reach)) /
                          (2 * (static_cast<T>(reach * reach) - weights.variance));
      }
    }
  }

  DRRKIT_SHARED void finish(int view, const double (&by_variance)[kTerms]) const {
    const double width = this->width(view), depth = this->depth(view);
    if (!(width > 0 && width < 2 * this->size())) return;
    const double by_depth = -by_variance[0] * width / 6 * this->scale(view) / (depth * depth);
    matrices.write_depth_gradient(this->rays, view, this->centre, by_depth);
  }
};

}  // namespace drrkit::kernels
