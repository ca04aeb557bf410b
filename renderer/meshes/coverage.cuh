// A mesh that covers pixels by area. Each triangle is clipped to each pixel in its shadow, which gives the
// pixel's mean path through the mesh and the share of it that the mesh covers. The clipping is in float64,
// since a path is a small difference of large depths.
#pragma once

#include "renderer/meshes/lengths.cuh"

namespace drrkit::kernels {

/// A part of a triangle. Its corners are (column, row, 1) times their depth, with pixels counted from the
/// middle of the image, and depths from the source (0) to the detector (1).
struct Fragment {
  static constexpr int kMostCorners = 8;
  Vec3<double> corners[kMostCorners];
  unsigned own_edges;  ///< bit n: the edge from corner n is the triangle's, and not the pixel's
  int count;

  /// The part in one row (axis 1) or one column (axis 0) of pixels, whose middle is at `middle`.
  DRRKIT_SHARED Fragment within(int axis, double middle) const {
    return beyond(axis, middle - 0.5, 1).beyond(axis, middle + 0.5, -1);
  }

  /// Sutherland and Hodgman's step.
  DRRKIT_SHARED Fragment beyond(int axis, double place, double side) const {
    Fragment part;
    part.own_edges = 0;
    part.count = 0;
    const auto add = [&](const Vec3<double>& corner, bool is_own) {
      if (part.count == kMostCorners) return;
      part.own_edges |= (is_own ? 1U : 0U) << part.count;
      part.corners[part.count++] = corner;
    };
    DRRKIT_UNROLL(1)
    for (int n = 0; n < count; ++n) {
      const Vec3<double>&from = corners[n], &to = corners[n + 1 < count ? n + 1 : 0];
      const double a = side * (from[axis] - place * from.z), b = side * (to[axis] - place * to.z);
      const bool is_own = (own_edges >> n & 1) != 0;
      if (a >= 0) add(from, is_own);
      if ((a >= 0) != (b >= 0)) add(mad(to - from, a / (a - b), from), is_own && b >= 0);
    }
    return part;
  }

  /// A corner as (column, row, 1 / depth), in which the triangle is flat.
  DRRKIT_SHARED Vec3<double> projected(int n) const {
    const Vec3<double>& corner = corners[n < count ? n : 0];
    const double scale = 1 / larger(1e-30, corner.z);
    return {corner.x * scale, corner.y * scale, scale};
  }
};

/// A fragment within one pixel.
struct Patch {
  int column, row;
  double area = 0;        ///< in pixels; positive if it turns from the columns' direction to the rows'
  Vec3<double> centroid;  ///< projected

  DRRKIT_SHARED Patch(const Fragment& fragment, int x, int y)
      : column(x), row(y), centroid(fragment.projected(0)) {
    Vec3<double> moment{0, 0, 0}, before = fragment.projected(1) - centroid;
    DRRKIT_UNROLL(1)
    for (int n = 2; n < fragment.count; ++n) {
      const Vec3<double> next = fragment.projected(n) - centroid;
      const double piece = (before.x * next.y - before.y * next.x) / 2;
      area += piece;
      moment = mad(before + next, piece / 3, moment);
      before = next;
    }
    if (area != 0) centroid = mad(moment, 1 / area, centroid);
  }

  DRRKIT_SHARED double depth() const { return clamp(1 / centroid.z, 0.0, 1.0); }
};

class CoveringView {
 public:
  template <typename T>
  DRRKIT_SHARED CoveringView(const PinholeRays<T>& rays, int index)
      : view(load_view<double>(rays, index)),
        pixel_from_mesh(view.index_from_pixel.inverse()),
        handedness_(view.index_from_pixel.determinant() < 0 ? -1 : 1) {}

  const PinholeView<double> view;
  const Mat3<double> pixel_from_mesh;

  /// A patch's area: positive where rays leave the mesh, and negative where they enter.
  DRRKIT_SHARED double signed_area(const Patch& patch) const { return handedness_ * patch.area; }

  /// Calls `visit(fragment, patch)` for each pixel of the facet's rows that the triangle has a part in.
  template <typename Visit>
  DRRKIT_SHARED void for_patches(const Facet& facet, const Visit& visit) const {
    if (!view.is_valid()) return;
    Fragment triangle;
    triangle.own_edges = 7;
    triangle.count = 3;
    for (int n = 0; n < 3; ++n)
      triangle.corners[n] = pixel_from_mesh * (facet.corners[n].as<double>() - view.source);
    const Span rows = shadow(triangle, 1, view.middle_row);
    for (int row = rows.first + facet.first_row; row <= rows.last; row += facet.row_step) {
      const Fragment strip = triangle.within(1, row - view.middle_row);
      const Span columns = shadow(strip, 0, view.middle_column);
      for (int column = columns.first; column <= columns.last; ++column) {
        const Fragment fragment = strip.within(0, column - view.middle_column);
        if (fragment.count < 3) continue;
        const Patch patch(fragment, column, row);
        if (patch.area != 0) visit(fragment, patch);
      }
    }
  }

 private:
  struct Span {
    int first, last;
  };

  /// The pixels along one axis that a fragment's shadow reaches, which has no bound if it is level with the
  /// source.
  static DRRKIT_SHARED Span shadow(const Fragment& fragment, int axis, double middle) {
    double low = 1e30, high = -1e30, deepest = 0, nearest = 1;
    DRRKIT_UNROLL(1)
    for (int n = 0; n < fragment.count; ++n) {
      const double at = fragment.projected(n)[axis] + middle;
      low = smaller(low, at);
      high = larger(high, at);
      deepest = larger(deepest, fragment.corners[n].z);
      nearest = smaller(nearest, fragment.corners[n].z);
    }
    if (deepest == 0) return {0, -1};
    if (nearest <= 0) return {0, static_cast<int>(2 * middle)};
    return {static_cast<int>(clamp(floor(low + 0.5), 0.0, 2 * middle + 1)),
            static_cast<int>(clamp(floor(high + 0.5), -1.0, 2 * middle))};
  }

  double handedness_;
};

/// For each facet of each view. Where rays leave the mesh more than once, its coverage counts each time.
template <typename T>
struct SumMeshCoverage {
  DRRKIT_TASK();
  MeshRays<T> mesh_rays;
  FixedPointSum* sums;  ///< [view, 2, row, column]: the mean length, and the coverage

  DRRKIT_SHARED void operator()(Index item) const {
    const auto index = static_cast<int>(item / mesh_rays.facet_count);
    const CoveringView mesh(mesh_rays.rays, index);
    mesh.for_patches(mesh_rays.facet(item), [&](const Fragment&, const Patch& patch) {
      const double area = mesh.signed_area(patch), length = mesh.view.ray(patch.column, patch.row).length;
      FixedPointSum* at = sums + mesh_rays.rays.offset(patch.column, patch.row, 2 * index);
      at->add(FixedPointSum::of(area * patch.depth() * length));
      if (area > 0) at[mesh_rays.rays.pixels()].add(FixedPointSum::of(area));
    });
  }
};

/// A sum over each view's facets, in the tool's frame. Unlike a ray's length, coverage has a gradient at the
/// silhouette.
template <typename T>
struct MeshCoverageBackward : PinholeBackward<T> {
  DRRKIT_TASK();
  MeshRays<T> mesh_rays;
  const T* by_paths;  ///< [view, 2, row, column]

  DRRKIT_SHARED void add(int index, int first, int end, int stride,
                         T (&sums)[PinholeBackward<T>::kTerms]) const {
    const CoveringView mesh(mesh_rays.rays, index);
    const PinholeView<T> view = load_view<T>(mesh_rays.rays, index);
    const Mat3<double> rows = mesh.pixel_from_mesh.transposed();
    // For something that changes by `by_point` as a ray's point at that depth moves through the mesh.
    const auto add_point = [&](const Vec3<double>& projected, T weight, const Vec3<double>& by_point,
                               double value) {
      const Vec3<T> pixel = Vec3<double>{projected.x, projected.y, 1}.as<T>();
      this->add_ray(view, pixel, weight, {by_point.as<T>(), (by_point * (1 / projected.z)).as<T>()},
                    static_cast<T>(value), sums);
    };
    for (int number = first; number < end; number += stride) {
      const Facet facet = mesh_rays.facet(index, number);
      const Vec3<double> origin = facet.corners[0].as<double>();
      const Vec3<double> normal =
          cross(facet.corners[1].as<double>() - origin, facet.corners[2].as<double>() - origin);
      mesh.for_patches(facet, [&](const Fragment& fragment, const Patch& patch) {
        const T* by = by_paths + mesh_rays.rays.offset(patch.column, patch.row, 2 * index);
        const double area = mesh.signed_area(patch),
                     length = area * mesh.view.ray(patch.column, patch.row).length;
        const double facing =
            dot(normal, mesh.view.index_from_pixel * Vec3<double>{patch.centroid.x, patch.centroid.y, 1});
        add_point(patch.centroid, by[0], normal * (patch.depth() < 1 && facing != 0 ? -length / facing : 0),
                  length * patch.depth());

        const T by_coverage = area > 0 ? by[mesh_rays.rays.pixels()] : 0;
        DRRKIT_UNROLL(1)
        for (int n = 0; n < fragment.count && by_coverage != 0; ++n) {
          if ((fragment.own_edges >> n & 1) == 0) continue;
          // An edge sweeps area at its outward speed in the image, which is against that of the rays.
          const Vec3<double> from = fragment.projected(n), to = fragment.projected(n + 1),
                             middle = (from + to) * 0.5;
          const Vec3<double> outwards =
              (rows.x - rows.z * middle.x) * (to.y - from.y) - (rows.y - rows.z * middle.y) * (to.x - from.x);
          add_point(middle, by_coverage, outwards * (patch.area > 0 ? -middle.z : middle.z), 0);
        }
      });
    }
  }
};

}  // namespace drrkit::kernels
