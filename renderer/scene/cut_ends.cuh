// Where a scan ends within the patient. A ray that leaves through such a face, or passes where the body would
// go on beyond it, lacks tissue.
#pragma once

#include "renderer/displacement/displacement.cuh"
#include "renderer/projector/march.cuh"
#include "renderer/rays/pinhole.cuh"

namespace drrkit::kernels {

/// Its index space has the faces' cells along x and y, and the two faces at z = -0.5 and 0.5.
struct CutFaces {
  const unsigned char* tissue;  ///< flags [face, y, x]
  int width, height;

  template <typename T>
  DRRKIT_SHARED bool cuts(const Vec3<T>& source, const Vec3<T>& direction) const {
    for (int face = 0; face < 2; ++face) {
      Interval<T> span{0, 1};
      span.clip(source.z, direction.z, face == 0 ? T(-1e9) : T(0.5), face == 0 ? T(-0.5) : T(1e9));
      span.clip(source.x, direction.x, T(-0.5), static_cast<T>(width) - T(0.5));
      span.clip(source.y, direction.y, T(-0.5), static_cast<T>(height) - T(0.5));
      if (!(span.low < span.high)) continue;
      const T cells = (span.high - span.low) * larger(abs(direction.x), abs(direction.y));
      const int steps = 1 + static_cast<int>(at_most(static_cast<T>(width + height), cells));
      for (int step = 0; step <= steps; ++step) {
        const Vec3<T> at =
            mad(direction, span.low + (span.high - span.low) * static_cast<T>(step) / static_cast<T>(steps),
                source);
        const int x = clamp(saturated(at.x + T(0.5)), 0, width - 1),
                  y = clamp(saturated(at.y + T(0.5)), 0, height - 1);
        if (tissue[(face * height + y) * width + x] != 0) return true;
      }
    }
    return false;
  }
};

/// For each (column, row, view).
template <typename T>
struct MarkCutRays {
  DRRKIT_TASK();
  PinholeRays<T> rays;
  CutFaces faces;
  Displacements<T> fields;
  unsigned char* cut;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Ray<T> ray = load_view<T>(rays, view).ray(column, row);
    cut[rays.offset(column, row, view)] =
        (fields.is_on() ? cuts_bent(ray, view) : faces.cuts(ray.source, ray.direction)) ? 1 : 0;
  }

  DRRKIT_SHARED bool cuts_bent(const Ray<T>& ray, int view) const {
    constexpr int kPieces = 128;
    const Displacement<T, T> field = fields.template of_view<T>(view);
    const Affine<T>& grid = rays.fixed_world_from_index;
    const Mat3<T> index_from_world = grid.linear.inverse();
    Vec3<T> last{};
    for (int knot = 0; knot <= kPieces; ++knot) {
      const Vec3<T> straight = mad(ray.direction, static_cast<T>(knot) / kPieces, ray.source);
      const Vec3<T> next = straight + index_from_world * field.in_world(grid * straight);
      if (knot > 0 && faces.cuts(last, next - last)) return true;
      last = next;
    }
    return false;
  }
};

}  // namespace drrkit::kernels
