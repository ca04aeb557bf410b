// Many structures' lengths in one march through a map of their labels.
#pragma once

#include "renderer/projector/live.cuh"
#include "renderer/projector/texel.cuh"
#include "renderer/rays/pinhole.cuh"

namespace drrkit::kernels {

/// Labels count from 1, in a box whose sides are multiples of kBlock, with kPadding voxels of 0 around them.
struct LabelVoxels {
  static constexpr int kBlock = 4, kPadding = 8;
  static constexpr unsigned char kMixed = 255;
  static constexpr unsigned short kPartly = 256;

  Vec3<int> size;
  unsigned char* i_fastest;
  unsigned char* j_fastest;  ///< for rays along i, whose neighbours are then neighbours in memory
  /// For each block: the one label that the samples of kBlock planes find if their middle is in it, or kMixed
  /// for several. It has kPartly added unless all of them find that label, as is so for 0.
  unsigned short* blocks;

  DRRKIT_SHARED Vec3<int> strides(bool along_i) const {
    return {along_i ? size.y : 1, along_i ? 1 : size.x, size.x * size.y};
  }
  DRRKIT_SHARED Vec3<int> block_strides() const {
    return {1, size.x / kBlock, size.x / kBlock * (size.y / kBlock)};
  }
};

/// For each block: fills `blocks` and `j_fastest`.
struct IndexLabels {
  DRRKIT_TASK();
  LabelVoxels map;

  static DRRKIT_SHARED int offset_of(const Vec3<int>& at, const Vec3<int>& strides) {
    return at.x * strides.x + at.y * strides.y + at.z * strides.z;
  }

  DRRKIT_SHARED void operator()(int x, int y, int z) const {
    constexpr int kBlock = LabelVoxels::kBlock, kBefore = kBlock / 2, kAfter = kBlock + kBlock / 2;
    const Vec3<int> corner = Vec3<int>{x, y, z} * kBlock, strides = map.strides(false);
    // `below` is one less than the least label, since 0 wraps round.
    unsigned char least = 255, most = 0, below = 255;
    for (int k = larger(0, corner.z - kBefore); k <= smaller(map.size.z - 1, corner.z + kAfter); ++k) {
      for (int j = larger(0, corner.y - kBefore); j <= smaller(map.size.y - 1, corner.y + kAfter); ++j) {
        for (int i = larger(0, corner.x - kBefore); i <= smaller(map.size.x - 1, corner.x + kAfter); ++i) {
          const unsigned char label = map.i_fastest[offset_of({i, j, k}, strides)];
          least = smaller(least, label);
          most = larger(most, label);
          below = smaller(below, static_cast<unsigned char>(label - 1));
        }
      }
    }
    map.blocks[offset_of({x, y, z}, map.block_strides())] =
        least == most ? most : LabelVoxels::kPartly + (below + 1 == most ? most : LabelVoxels::kMixed);
    for (int n = 0; n < kBlock * kBlock * kBlock; ++n) {
      const Vec3<int> at = corner + Vec3<int>{n / kBlock % kBlock, n % kBlock, n / (kBlock * kBlock)};
      map.j_fastest[offset_of(at, map.strides(true))] = map.i_fastest[offset_of(at, strides)];
    }
  }
};

/// For each (column, row, view): Joseph's method on each label's mask, into the first of its two channels. A
/// length is exact only up to `enough`, since a ray that has so much of a label skips that label's edges.
template <typename T>
struct MarchLabels {
  DRRKIT_TASK();
  PinholeRays<T> rays;
  LabelVoxels map;
  const int* first_channels;  ///< of each label, from 1 on, among `paths`
  int label_count;
  T enough;  ///< in mm
  T* paths;

  /// One pixel's lengths. A ray stays in a label for many planes, so it adds those up before it stores them.
  struct Lengths {
    T* pixel;
    const int* first_channels;
    Index channel_size;
    T step;
    /// Adding this and taking it away rounds to about 2^-14 steps. Sums of such terms are exact up to 512
    /// steps, and so the same in any order.
    T round = float_of(bits_of(static_cast<float>(step)) & 0x7f800000U) * (sizeof(T) == 4 ? 0x3p8F : 0x3p37F);
    int label = 0;
    T mm = 0;

    DRRKIT_SHARED T* of(int which) const { return pixel + first_channels[which - 1] * channel_size; }
    DRRKIT_SHARED void store() const {
      if (label == 0) return;
#ifdef __CUDACC_RTC__
      atomicAdd(of(label), mm);
#else
      *of(label) += mm;
#endif
    }
    DRRKIT_SHARED void add(int which, T planes) {
      if (which == 0) return;
      if (which != label) {
        store();
        label = which;
        mm = 0;
      }
      mm += mad(planes, step, round) - round;
    }
  };

  /// What `map.blocks` says where the ray is in that block of planes; 0 after the `last`, and at the
  /// padding's rim.
  DRRKIT_SHARED int label_of_block(const AxisRay<T>& ray, int block, int last) const {
    constexpr int kBlock = LabelVoxels::kBlock;
    const T middle = static_cast<T>(block * kBlock) + T(kBlock - 1) / 2;
    const int u = InnerCell<T>(mad(middle, ray.du, ray.u) / kBlock).index,
              v = InnerCell<T>(mad(middle, ray.dv, ray.v) / kBlock).index;
    const Vec3<int> strides = map.block_strides();
    const bool is_inside = block <= last && u >= 1 && u < map.size[ray.u_axis] / kBlock - 1 && v >= 1 &&
                           v < map.size[ray.v_axis] / kBlock - 1;
    return is_inside
               ? map.blocks[block * strides[ray.axis] + u * strides[ray.u_axis] + v * strides[ray.v_axis]]
               : 0;
  }

  DRRKIT_SHARED void add_block(const AxisRay<T>& ray, int first, bool is_cut, Lengths& lengths) const {
    const Vec3<int> strides = map.strides(ray.axis == 0);
    const unsigned char* voxels = ray.axis == 0 ? map.j_fastest : map.i_fastest;
    const int u_stride = strides[ray.u_axis], v_stride = strides[ray.v_axis];
    // All are read before one is used, or a GPU would wait for each in turn.
    int labels[LabelVoxels::kBlock][4];
    T along_u[LabelVoxels::kBlock], along_v[LabelVoxels::kBlock];
    DRRKIT_UNROLL(4)
    for (int n = 0; n < LabelVoxels::kBlock; ++n) {
      const auto place = static_cast<T>(first + n);
      const InnerCell<T> u(mad(place, ray.du, ray.u)), v(mad(place, ray.dv, ray.v));
      const int at = (first + n) * strides[ray.axis] + u.index * u_stride + v.index * v_stride;
      for (int corner = 0; corner < 4; ++corner)
        labels[n][corner] = voxels[at + corner % 2 * u_stride + corner / 2 * v_stride];
      along_u[n] = u.fraction;
      along_v[n] = v.fraction;
    }
    DRRKIT_UNROLL(4)
    for (int n = 0; n < LabelVoxels::kBlock; ++n) {
      const auto& [a, b, c, d] = labels[n];
      if ((a | b | c | d) == 0) continue;
      const T share = is_cut ? share_between(ray.low(), ray.high(), static_cast<T>(first + n)) : 1;
      if (a == b && a == c && a == d) {
        lengths.add(a, share);
        continue;
      }
      const T far = share * along_v[n], near = share - far;
      lengths.add(a, near * (1 - along_u[n]));
      lengths.add(b, near * along_u[n]);
      lengths.add(c, far * (1 - along_u[n]));
      lengths.add(d, far * along_u[n]);
    }
  }

  DRRKIT_SHARED T* pixel_of(int column, int row, int index) const {
    return paths + rays.offset(column, row, Index{index} * kMaxChannels);
  }

  DRRKIT_SHARED void clear(const PinholeView<T>& view, T* pixel) const {
    for (int n = 0; n < label_count; ++n)
      pixel[first_channels[n] * (rays.count * rays.pixels())] = view.is_valid() ? 0 : not_a_number();
  }

  DRRKIT_SHARED void operator()(int column, int row, int index) const {
    const PinholeView<T> view = load_view<T>(rays, index);
    clear(view, pixel_of(column, row, index));
    if (view.is_valid()) add_part(along_main_axis(view.ray(column, row)), pixel_of(column, row, index), 0, 1);
  }

  /// One of `parts` shares of a ray's blocks.
  DRRKIT_SHARED void add_part(const AxisRay<T>& ray, T* pixel, int part, int parts) const {
    constexpr int kBlock = LabelVoxels::kBlock, kEdge = LabelVoxels::kPadding - 1;
    Lengths lengths{pixel, first_channels, rays.count * rays.pixels(), ray.step};
    Interval<T> span{kEdge, static_cast<T>(map.size[ray.axis] - 1 - kEdge)};
    span.clip(ray.u, ray.du, kEdge, static_cast<T>(map.size[ray.u_axis] - 1 - kEdge));
    span.clip(ray.v, ray.dv, kEdge, static_cast<T>(map.size[ray.v_axis] - 1 - kEdge));
    const Walk<T> walk = walk_planes(ray, span, map.size[ray.axis]);
    if (walk.last < walk.first) return;
    // Several blocks are read before one is used, and packed so that no array is indexed.
    constexpr int kAtOnce = 8;
    for (int group = walk.first / kBlock + part * kAtOnce; group <= walk.last / kBlock;
         group += parts * kAtOnce) {
      unsigned long long labels = 0;
      unsigned are_partly = 0;
      DRRKIT_UNROLL(8)
      for (int n = 0; n < kAtOnce; ++n) {
        const unsigned block = label_of_block(ray, group + n, walk.last / kBlock);
        labels |= static_cast<unsigned long long>(block % LabelVoxels::kPartly) << 8 * n;
        are_partly |= block / LabelVoxels::kPartly << n;
      }
      DRRKIT_UNROLL(1)
      for (int first = group * kBlock; labels != 0; first += kBlock, labels >>= 8, are_partly >>= 1) {
        const auto label = static_cast<int>(labels & 255);
        if (label == 0 || (label == lengths.label && lengths.mm > enough)) continue;
        const bool is_cut = walk.is_cut && (static_cast<T>(first - 1) < ray.low() ||
                                            static_cast<T>(first + kBlock) > ray.high());
        if ((are_partly & 1) != 0 || is_cut) {
          add_block(ray, first, is_cut, lengths);
        } else {
          lengths.add(label, kBlock);
        }
      }
    }
    lengths.store();
  }
};

/// The same bits, for too few rays to fill a GPU. A block has a tile of pixels, and each of its warps a part
/// of their rays.
template <typename T>
struct MarchLabelsInParts {
  DRRKIT_TASK();
  static constexpr int kParts = 4, kWidth = 8, kHeight = 4;
  static constexpr int kThreads = kParts * kWidth * kHeight, kMinBlocks = 0;
  struct Shared {};

  MarchLabels<T> march;

  DRRKIT_SHARED int across() const { return (march.rays.width + kWidth - 1) / kWidth; }
  DRRKIT_SHARED int down() const { return (march.rays.height + kHeight - 1) / kHeight; }
  DRRKIT_SHARED int blocks() const { return across() * down() * march.rays.count; }

#ifdef __CUDACC_RTC__
  DRRKIT_SHARED void operator()(int block, Shared&) const {
    const int column = block % across() * kWidth + threadIdx.x % kWidth;
    const int row = block / across() % down() * kHeight + threadIdx.x / kWidth % kHeight;
    const int index = block / across() / down(), part = threadIdx.x / (kWidth * kHeight);
    const bool is_inside = column < march.rays.width && row < march.rays.height;
    const PinholeView<T> view = load_view<T>(march.rays, index);
    if (is_inside && part == 0) march.clear(view, march.pixel_of(column, row, index));
    __syncthreads();
    if (is_inside && view.is_valid())
      march.add_part(along_main_axis(view.ray(column, row)), march.pixel_of(column, row, index), part,
                     kParts);
  }
#endif
};

}  // namespace drrkit::kernels
