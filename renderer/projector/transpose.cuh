// The transpose of ProjectLive and ProjectCells for the GPU. A block of threads owns a brick of voxels, finds
// the pixels in its shadow, and adds their rays' samples in shared memory. It adds in fixed point, so the
// result is the same from run to run.
#pragma once

#include "renderer/device/thread_block.cuh"
#include "renderer/projector/splat.cuh"
#include "renderer/rays/pinhole.cuh"

namespace drrkit::kernels {

/// A box of a volume's voxels.
struct Brick {
  Vec3<int> origin, size;
};

/// The pixels of one view whose rays may touch a brick.
template <typename T>
struct BrickShadow {
  Cone<T> cone;
  int first_column, first_row, columns, pixels;
  float most_for_a_voxel;  ///< no voxel is touched by more of them
  T longest_step;          ///< of their rays, in mm from plane to plane

  DRRKIT_SHARED void cast(const Cone<T>& view, const ImageBatch& images, const Brick& brick) {
    cone = view;
    const Mat3<T> h = view.index_from_pixel.template as<double>().inverse().template as<T>();
    // A voxel's weight reaches one voxel further.
    const Vec3<T> half = (brick.size + Vec3<int>{1, 1, 1}).as<T>() * T(0.5);
    const Vec3<T> centre = h * (brick.origin.as<T>() + half - Vec3<T>{1, 1, 1} - view.source);
    const Mat3<T> rows = h.transposed();
    const T nearest = abs(centre.z) - T(1.01) * dot(absolute(rows.z), half);
    most_for_a_voxel = 1;
    const auto range = [&](const Vec3<T>& row, T place, int count) -> Interval<int> {
      const auto last = static_cast<T>(count - 1);
      // Level with the source the shadow has no bound.
      if (!(nearest > 0)) {
        most_for_a_voxel *= static_cast<float>(count);
        return {0, count - 1};
      }
      constexpr T kRounding = 0.25;
      const T middle = place / centre.z;
      const T reach = dot(absolute(mad(rows.z, -middle, row)), half) / nearest + kRounding;
      const T across_a_voxel = dot(mad(absolute(rows.z), last / 2, absolute(row)), {2, 2, 2}) / nearest;
      most_for_a_voxel *= static_cast<float>(at_most(last, across_a_voxel) + 1);
      return {larger(0, saturated(ceil(middle + last / 2 - reach))),
              smaller(count - 1, saturated(floor(middle + last / 2 + reach)))};
    };
    const Interval<int> across = range(rows.x, centre.x, images.width),
                        down = range(rows.y, centre.y, images.height);
    const auto is_beside = [&](const Vec3<T>& row, T place, int count) {
      const T farthest = abs(centre.z) + dot(absolute(rows.z), half);
      return abs(place) - dot(absolute(row), half) > farthest * static_cast<T>(count + 1) / 2;
    };
    const bool is_seen = !is_beside(rows.x, centre.x, images.width) &&
                         !is_beside(rows.y, centre.y, images.height) && across.low <= across.high &&
                         down.low <= down.high;
    first_column = across.low;
    first_row = down.low;
    columns = is_seen ? across.high + 1 - across.low : 1;
    pixels = is_seen ? columns * (down.high + 1 - down.low) : 0;
    most_for_a_voxel = smaller(most_for_a_voxel, static_cast<float>(pixels));
    longest_step = step_bound(view.world_from_pixel * h, across, down);
  }

  /// A ray's step is its length over its run along its main axis. Both are extreme at the shadow's corners.
  DRRKIT_SHARED T step_bound(const Mat3<T>& axes, const Interval<int>& across,
                             const Interval<int>& down) const {
    T length = 0, run = 0;
    Interval<T> runs[3];
    DRRKIT_UNROLL(4)
    for (int n = 0; n < 4; ++n) {
      const Ray<T> ray = cone.ray(n % 2 == 0 ? across.low : across.high, n < 2 ? down.low : down.high);
      length = larger(length, ray.length);
      for (int a = 0; a < 3; ++a) {
        const T own = ray.direction[a];
        runs[a] = {n == 0 ? own : smaller(runs[a].low, own), n == 0 ? own : larger(runs[a].high, own)};
      }
    }
    for (const Interval<T>& each : runs) run = larger(run, larger(each.low, -each.high));
    return smaller(length / run,
                   sqrt(dot(axes.x, axes.x)) + sqrt(dot(axes.y, axes.y)) + sqrt(dot(axes.z, axes.z)));
  }
};

/// For each brick of each channel of each volume, in a for_thread_blocks launch.
template <typename T, bool kByCells>
struct BackprojectBricks {
  DRRKIT_TASK();
  static constexpr int kThreads = 256, kMinBlocks = kByCells || sizeof(T) > 4 ? 2 : 4;
  /// The largest brick, which with its rim fills a block's shared memory.
  static constexpr int kSide = sizeof(T) == 4 ? 32 : 16, kSlices = 8;
  /// These share one scale. More would leave fewer bits for each.
  static constexpr int kViewsAtOnce = 8;

  using Sum = decltype(bits_of(T{}));  ///< in two's complement
  /// Adding kRound leaves a term of up to kLargestTerm, rounded, in the low bits.
  static constexpr T kLargestTerm = sizeof(T) == 4 ? 0x1p21 : 0x1p50, kRound = 6 * kLargestTerm;
  static constexpr double kLargestSum = sizeof(T) == 4 ? 0x1p30 : 0x1p62;

  PinholeRays<T> rays;
  ImageGradient<T> gradient;
  VolumeBatch<T> volumes;
  Vec3<int> brick_size, bricks;

  /// With a rim of one voxel, which takes what belongs to other bricks. Odd rows spread over the banks.
  static constexpr int kRow = kSide + 3, kSlice = kRow * (kSide + 2);
  struct Shared {
    Sum sums[kSlice * (kSlices + 2)];
    BrickShadow<T> shadows[kViewsAtOnce];
    Sum largest;  ///< the bits of a bound on the weights
  };

  DRRKIT_SHARED void operator()(int block, Shared& shared) const {
    const Vec3<int> origin{block % bricks.x * brick_size.x, block / bricks.x % bricks.y * brick_size.y,
                           block / bricks.x / bricks.y % bricks.z * brick_size.z};
    const Vec3<int> rest = volumes.first.size - origin;
    const Brick brick{
        origin,
        {smaller(rest.x, brick_size.x), smaller(rest.y, brick_size.y), smaller(rest.z, brick_size.z)}};
    const int image = block / bricks.x / bricks.y / bricks.z;
    const int volume = image / volumes.channels, channel = image % volumes.channels;
    const int start = volume * volumes.views_each, end = smaller(rays.count, start + volumes.views_each);
    Sum* const sums = shared.sums + 1 + kRow + kSlice;
    for_voxels(brick, [&](const Vec3<int>& at) { sums[offset_of(at)] = 0; });

    for (int first = start; first < end; first += kViewsAtOnce) {
      const int count = smaller(kViewsAtOnce, end - first);
      if (ThreadBlock::rank() == 0) shared.largest = 0;
      ThreadBlock::sync();
      for (int n = ThreadBlock::rank(); n < count; n += ThreadBlock::size()) {
        const PinholeView<T> view = load_view<T>(rays, first + n);
        shared.shadows[n].cast(view, rays, brick);
        if (!view.is_valid()) ThreadBlock::maximise(shared.largest, bits_of(static_cast<T>(not_a_number())));
      }
      ThreadBlock::sync();
      Sum largest = 0;
      for_shadows(shared, first, count, channel, [&](const BrickShadow<T>& shadow, int, int, T value) {
        largest = larger(largest, bits_of(abs(value * shadow.longest_step)));
      });
      if (largest != 0) ThreadBlock::maximise(shared.largest, largest);
      ThreadBlock::sync();

      const double unit = unit_of(shared, count), per_unit = 1 / unit;
      const bool is_empty = shared.largest == 0;
      if (!is_empty && is_finite(unit)) {
        for_shadows(shared, first, count, channel,
                    [&](const BrickShadow<T>& shadow, int column, int row, T value) {
                      if (value == 0) return;
                      const AxisRay<T> ray = along_main_axis(shadow.cone.ray(column, row));
                      add_ray(ray, static_cast<T>(ray.step * value * per_unit), brick, sums);
                    });
      }
      ThreadBlock::sync();
      if (is_empty && first > start) continue;
      const Voxels<T> voxels = volumes.at(volume, channel);
      for_voxels(brick, [&](const Vec3<int>& at) {
        const Vec3<int> place = brick.origin + at;
        T& voxel =
            voxels.data[place.x * voxels.strides.x + place.y * voxels.strides.y + place.z * voxels.strides.z];
        voxel = (first == start ? 0 : voxel) + static_cast<T>(value_of(sums[offset_of(at)]) * unit);
        sums[offset_of(at)] = 0;
      });
    }
  }

  static DRRKIT_SHARED int offset_of(const Vec3<int>& at) { return at.x + at.y * kRow + at.z * kSlice; }
  static DRRKIT_SHARED double value_of(unsigned sum) { return static_cast<int>(sum); }
  static DRRKIT_SHARED double value_of(unsigned long long sum) {
    return static_cast<double>(static_cast<Index>(sum));
  }
  static DRRKIT_SHARED void add_product(Sum& sum, T a, T b) {
    ThreadBlock::add(sum, bits_of(mad(a, b, kRound)) - bits_of(kRound));
  }

  /// The smallest that lets no term and no sum overflow. A weight that is not finite makes the brick NaN.
  static DRRKIT_SHARED double unit_of(const Shared& shared, int count) {
    double terms = 0, largest = 0;
    for (int n = 0; n < count; ++n) terms += shared.shadows[n].most_for_a_voxel;
    if constexpr (sizeof(T) == 4) {
      largest = float_of(shared.largest);
    } else {
      largest = double_of(shared.largest);
    }
    const double unit = largest * larger(1.0 / kLargestTerm, terms / kLargestSum);
    return unit < 1e-300 ? 1e-300 : unit;
  }

  template <typename Visit>
  static DRRKIT_SHARED void for_voxels(const Brick& brick, const Visit& visit) {
    for (int n = ThreadBlock::rank(); n < kSide * kSide * brick.size.z; n += ThreadBlock::size()) {
      const Vec3<int> at{n % kSide, n / kSide % kSide, n / (kSide * kSide)};
      if (at.x < brick.size.x && at.y < brick.size.y) visit(at);
    }
  }

  /// Calls `visit(shadow, column, row, gradient)` for this thread's share of the pixels in the shadows.
  template <typename Visit>
  DRRKIT_SHARED void for_shadows(const Shared& shared, int first, int count, int channel,
                                 const Visit& visit) const {
    // Each view goes on with the thread at which the last one ended.
    unsigned pixel = ThreadBlock::rank();
    for (int n = 0; n < count; pixel -= shared.shadows[n++].pixels) {
      const BrickShadow<T>& shadow = shared.shadows[n];
      const unsigned columns = shadow.columns, pixels = shadow.pixels;
      DRRKIT_UNROLL(1)
      for (; pixel < pixels; pixel += ThreadBlock::size()) {
        const int column = shadow.first_column + static_cast<int>(pixel % columns),
                  row = shadow.first_row + static_cast<int>(pixel / columns);
        visit(shadow, column, row, gradient.at(first + n, channel, row, column));
      }
    }
  }

  static DRRKIT_SHARED void add_ray(AxisRay<T> ray, T weight, const Brick& brick, Sum* sums) {
    const Vec3<T> origin =
        Vec3<int>{brick.origin[ray.axis], brick.origin[ray.u_axis], brick.origin[ray.v_axis]}.as<T>();
    if constexpr (kByCells) {
      ray.source -= origin.x;
      ray.u = mad(origin.x, ray.du, ray.u) - origin.y;
      ray.v = mad(origin.x, ray.dv, ray.v) - origin.z;
      splat_cells(ray, Voxels<Sum>{sums, brick.size, {1, kRow, kSlice}}, RaySums<T>{.value = weight},
                  [](Sum& sum, T amount) { add_product(sum, amount, 1); });
    } else {
      const int planes = brick.origin[ray.axis] + brick.size[ray.axis];
      const T u_end = origin.y + static_cast<T>(brick.size[ray.u_axis]),
              v_end = origin.z + static_cast<T>(brick.size[ray.v_axis]);
      Interval<T> span{origin.x, static_cast<T>(planes - 1)};
      span.clip(ray.u, ray.du, origin.y - 1, u_end);
      span.clip(ray.v, ray.dv, origin.z - 1, v_end);
      Walk<T> walk = walk_planes(ray, span, planes);
      // The samples between two that are inside are inside too, however they round.
      const auto is_inside = [&](int plane) {
        const T u = walk.u_at(static_cast<T>(plane)) + 1, v = walk.v_at(static_cast<T>(plane)) + 1;
        return u >= origin.y && u < u_end + 1 && v >= origin.z && v < v_end + 1;
      };
      while (walk.first <= walk.last && !is_inside(walk.first)) ++walk.first;
      while (walk.first < walk.last && !is_inside(walk.last)) --walk.last;
      walk.is_cut ? add_planes<true>(ray, walk, weight, brick, sums)
                  : add_planes<false>(ray, walk, weight, brick, sums);
    }
  }

  /// The places are the forward march's own, to the bit.
  template <bool kIsCut>
  static DRRKIT_SHARED void add_planes(const AxisRay<T>& ray, const Walk<T>& walk, T weight,
                                       const Brick& brick, Sum* sums) {
    // In bytes, which spares a multiplication for each corner.
    constexpr int kBytes = sizeof(Sum);
    const Vec3<int> strides = Vec3<int>{1, kRow, kSlice} * kBytes;
    const auto at = [&](int offset) -> Sum& {
      return *reinterpret_cast<Sum*>(reinterpret_cast<char*>(sums) + offset);
    };
    const int stride = strides[ray.axis], u_stride = strides[ray.u_axis], v_stride = strides[ray.v_axis];
    int plane_offset = walk.first * stride - offset_of(brick.origin) * kBytes;
    auto place = static_cast<T>(walk.first);
    DRRKIT_UNROLL(2)
    for (int plane = walk.first; plane <= walk.last; ++plane, place += 1, plane_offset += stride) {
      const InnerCell<T> u(walk.u_at(place)), v(walk.v_at(place));
      const T whole = kIsCut ? weight * share_between(ray.low(), ray.high(), place) : weight;
      const T far = whole * v.fraction, near = whole - far;
      const int corner = plane_offset + u.index * u_stride + v.index * v_stride;
      add_product(at(corner), near, 1 - u.fraction);
      add_product(at(corner + u_stride), near, u.fraction);
      add_product(at(corner + v_stride), far, 1 - u.fraction);
      add_product(at(corner + v_stride + u_stride), far, u.fraction);
    }
  }

  /// Bricks are as large as they can be while there are enough to fill a GPU. They depend on the grid alone,
  /// so that a volume has the same bits in any batch.
  static DRRKIT_SHARED BackprojectBricks of(const PinholeRays<T>& rays, const ImageGradient<T>& gradient,
                                            const VolumeBatch<T>& volumes) {
    constexpr int kEnoughBricks = 512, kSmallestSide = 4;
    const Vec3<int>& grid = volumes.first.size;
    Vec3<int> size{kSide, kSide, kSlices};
    for (;;) {
      const Vec3<int> bricks{(grid.x - 1) / size.x + 1, (grid.y - 1) / size.y + 1, (grid.z - 1) / size.z + 1};
      int& longest = size.z >= size.x ? size.z : size.y >= size.x ? size.y : size.x;
      if (bricks.x * bricks.y * bricks.z >= kEnoughBricks || longest == kSmallestSide)
        return {rays, gradient, volumes, size, bricks};
      longest /= 2;
    }
  }
  DRRKIT_SHARED Index blocks() const {
    return Index{bricks.x} * bricks.y * bricks.z * volumes.channels * volumes.count;
  }
};

}  // namespace drrkit::kernels
