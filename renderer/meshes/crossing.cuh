// Where rays cross a closed mesh. Each triangle finds the pixels in its shadow, so there is no tree to build,
// and a ray's path inside is the sum of its exits less the sum of its entries.
#pragma once

#include "renderer/device/warp.cuh"
#include "renderer/rays/pinhole.cuh"

namespace drrkit::kernels {

/// One thread's share of a triangle: every `row_step`-th row of its shadow.
struct Facet {
  Vec3<float> corners[3];
  short first_row, row_step;
};

template <typename T>
struct Crossing {
  int column, row;
  T t;     ///< from the source (0) to the detector (1), and kept within them
  T sign;  ///< 1 where the ray leaves, and -1 where it enters
  Vec3<T> normal;

  /// The derivative of `factor * t`, in the mesh's frame.
  DRRKIT_SHARED RayDerivative<T> derivative(const Cone<T>& view, T factor) const {
    const T facing = dot(normal, view.index_from_pixel * view.pixel(column, row));
    if (!(t > 0 && t < 1) || facing == 0) return {};
    const Vec3<T> by_source = normal * (-factor / facing);
    return {by_source, by_source * t};
  }
};

/// Twice the area of the triangle of a, b and the origin, and the side of the edge that the origin is on.
template <typename T>
struct Edge {
  T area;
  bool is_left;
  bool is_point;  ///< a and b coincide, so it has no sides

  /// The side is exact. A ray right on the edge counts as moved by (e, e^2) for a tiny e, the same for all
  /// triangles, so none slips between two and none crosses both.
  DRRKIT_SHARED Edge(const Vec3<T>& a, const Vec3<T>& b) {
    const T product = a.x * b.y;
    area = product - a.y * b.x;
    T side = area;
    if (side == 0) side = fma(a.x, b.y, -product) - fma(a.y, b.x, -product);
    if (side == 0) side = a.y != b.y ? a.y - b.y : b.x - a.x;
    is_left = side > 0;
    is_point = side == 0;
  }
};

/// A view of a mesh, whose own coordinates stand in for the index space.
template <typename T>
class MeshView {
 public:
  DRRKIT_SHARED MeshView(const PinholeRays<T>& rays, int index)
      : view(load_view<T>(rays, index)),
        pixel_from_mesh_(view.index_from_pixel.inverse()),
        is_mirrored_(view.index_from_pixel.determinant() < 0) {}

  const PinholeView<T> view;

  /// Whether a ball may reach behind the source.
  DRRKIT_SHARED bool reaches_source(const Vec3<float>& centre, float radius) const {
    const Vec3<T> depth = pixel_from_mesh_.transposed().z;
    return dot(depth, centre.as<T>() - view.source) <= radius * sqrt(dot(depth, depth));
  }

  /// Calls `visit(crossing)` for each of the facet's.
  template <typename Visit>
  DRRKIT_SHARED void for_crossings(const Facet& facet, const Visit& visit) const {
    if (!view.is_valid()) return;
    Vec3<T> h[3];  // the corners as homogeneous pixels
    for (int i = 0; i < 3; ++i) h[i] = pixel_from_mesh_ * (facet.corners[i].as<T>() - view.source);
    if (larger(h[0].z, larger(h[1].z, h[2].z)) <= 0) return;
    const Range columns = shadow(h, 0, view.middle_column), rows = shadow(h, 1, view.middle_row);
    const Vec3<T> origin = facet.corners[0].as<T>();
    const Vec3<T> normal = cross(facet.corners[1].as<T>() - origin, facet.corners[2].as<T>() - origin);

    if (columns.first > columns.last) return;
    Crossing<T> next{columns.first, rows.first + facet.first_row, 0, 0, normal};
    const auto advance = [&] {
      if (++next.column <= columns.last) return;
      next.column = columns.first;
      next.row += facet.row_step;
    };
    // Each thread of a warp finds its next crossing first, so that they all make their visits at once.
    for (;; advance()) {
      const ActiveLanes lanes;
      while (next.row <= rows.last && !crosses(h, next)) advance();
      lanes.sync();
      if (next.row > rows.last) return;
      visit(next);
    }
  }

 private:
  /// Whether the ray of the crossing's pixel meets the triangle. If so, the crossing gets its t and sign.
  DRRKIT_SHARED bool crosses(const Vec3<T> (&h)[3], Crossing<T>& crossing) const {
    // Sheared so that the ray is the z axis. A corner rounds alike in all of its triangles.
    const Vec3<T> pixel = view.pixel(crossing.column, crossing.row);
    Vec3<T> p[3];
    for (int i = 0; i < 3; ++i) p[i] = {mad(-pixel.x, h[i].z, h[i].x), mad(-pixel.y, h[i].z, h[i].y), h[i].z};
    const Edge<T> a(p[1], p[2]), b(p[2], p[0]), c(p[0], p[1]);
    if (a.is_left != b.is_left || a.is_left != c.is_left || a.is_point || b.is_point || c.is_point)
      return false;
    const T area = a.area + b.area + c.area;
    const T t = p[0].z + (area != 0 ? (b.area * (p[1].z - p[0].z) + c.area * (p[2].z - p[0].z)) / area : 0);
    crossing.t = clamp(t, T(0), T(1));
    crossing.sign = a.is_left != is_mirrored_ ? 1 : -1;
    return true;
  }

  struct Range {
    int first, last;
  };

  /// The pixels along one axis that may be in a triangle's shadow, which has no bound if it is level with the
  /// source.
  static DRRKIT_SHARED Range shadow(const Vec3<T> (&h)[3], int axis, T middle) {
    T low = T(1e30), high = T(-1e30);
    for (const Vec3<T>& corner : h) {
      const T at = corner[axis] / corner.z + middle;
      low = corner.z > 0 ? smaller(low, at) : T(-1e30);
      high = corner.z > 0 ? larger(high, at) : T(1e30);
    }
    const T margin = T(0.01) + middle * T(1e-5);
    return {static_cast<int>(ceil(clamp(low - margin, T(0), 2 * middle + 1))),
            static_cast<int>(floor(clamp(high + margin, T(-1), 2 * middle)))};
  }

  Mat3<T> pixel_from_mesh_;
  bool is_mirrored_;
};

}  // namespace drrkit::kernels
