// Kernels' views of strided arrays that they do not own.
#pragma once

#include "renderer/device/math.cuh"

namespace drrkit::kernels {

/// `array + offset`, in a GPU's global memory. It hides how `array` was made, or the compiler would add up
/// its parts again for every element.
template <typename T>
DRRKIT_SHARED T* advanced(T* array, int offset) {
#ifdef __CUDACC_RTC__
  T* element;
  asm("mad.wide.s32 %0, %1, %2, %3;" : "=l"(element) : "r"(offset), "n"(sizeof(T)), "l"(array));
  __builtin_assume(__isGlobal(element));
  return element;
#else
  return array + offset;
#endif
}

/// The size of a batch of images, and offsets in a dense array [image, row, column].
struct ImageBatch {
  int count, width, height;

  DRRKIT_SHARED Index pixels() const { return static_cast<Index>(width) * height; }
  DRRKIT_SHARED Index offset(int column, int row, Index image) const {
    return (image * height + row) * width + column;
  }
};

/// One value for each view, in the caller's memory, which may be absent.
template <typename T>
struct PerView {
  const T* data;
  Index stride;

  DRRKIT_SHARED T at(int view, T otherwise) const {
    return data != nullptr ? data[view * stride] : otherwise;
  }
};

/// A number that each view may have its own of.
template <typename T>
struct Varying {
  PerView<T> own;
  T common;

  DRRKIT_SHARED T operator()(int view) const { return own.at(view, common); }
};

/// One matrix for each view, in the caller's memory. A view stride of 0 shares one among all.
template <typename T>
struct Matrices {
  const T* data;
  Index view_stride, row_stride, column_stride;

  DRRKIT_SHARED T at(Index view, int row, int column) const {
    return data[view * view_stride + row * row_stride + column * column_stride];
  }
  DRRKIT_SHARED Vec3<T> column(Index view, int c) const {
    return {at(view, 0, c), at(view, 1, c), at(view, 2, c)};
  }
  DRRKIT_SHARED Affine<T> affine(Index view) const {
    return {{column(view, 0), column(view, 1), column(view, 2)}, column(view, 3)};
  }
  DRRKIT_SHARED Affine<T> affine_or_zero(Index view) const {
    return data != nullptr ? affine(view) : Affine<T>{};
  }
  /// Whether the last row is (0, ..., 0, 1), which a transposed matrix's is not. The margin lets a
  /// finite-difference check nudge these entries, which are otherwise unused.
  DRRKIT_SHARED bool ends_in_unit_row(Index view, int size) const {
    T off = abs(at(view, size - 1, size - 1) - 1);
    for (int c = 0; c < size - 1; ++c) off += abs(at(view, size - 1, c));
    return off < T(0.05);
  }
};

/// The gradient of a loss by the images, [view, channel, row, column], with any strides.
template <typename T>
struct ImageGradient {
  const T* data;
  Index view_stride, channel_stride, row_stride, column_stride;

  DRRKIT_SHARED T at(Index view, int channel, int row, int column) const {
    return data[view * view_stride + channel * channel_stride + row * row_stride + column * column_stride];
  }
};

/// Voxels in memory that is not ours. Sizes and strides are along (i, j, k).
template <typename Voxel>
struct Voxels {
  Voxel* data;
  Vec3<int> size;
  Vec3<Index> strides;
};

/// Volumes [volume, channel, k, j, i]. Each is seen by `views_each` views, which follow one another.
template <typename Voxel>
struct VolumeBatch {
  Voxels<Voxel> first;
  int channels = 1;
  Index channel_stride = 0;
  int count = 1, views_each = 1 << 30;
  Index volume_stride = 0;

  DRRKIT_SHARED Voxels<Voxel> at(int volume, int channel) const {
    return {first.data + volume * volume_stride + channel * channel_stride, first.size, first.strides};
  }
  DRRKIT_SHARED Voxels<Voxel> seen_by(int view, int channel) const { return at(view / views_each, channel); }
  DRRKIT_SHARED Index voxel_count() const {
    return static_cast<Index>(count) * channels * first.size.x * first.size.y * first.size.z;
  }
};

/// The index in [0, size) that `n` stands for, in an image that is mirrored at its edges.
DRRKIT_SHARED int mirrored(int n, int size) {
  while (n < 0 || n >= size) n = n < 0 ? -1 - n : 2 * size - 1 - n;
  return n;
}

}  // namespace drrkit::kernels
