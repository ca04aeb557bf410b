// One view's scene as one coarse grid, which photons cross cell by cell. Every object is resampled into it at
// its pose, so transport costs the same for any scene.
#pragma once

#include "renderer/displacement/displacement.cuh"
#include "renderer/primary/scaling.cuh"
#include "renderer/rays/pinhole.cuh"

namespace drrkit::kernels {

/// Densities are relative to each material's own. A cell holds water, bone and one other material.
struct alignas(8) MediumCell {
  static constexpr float kUnit = 1.0F / 2048;
  unsigned short water, bone, other;  ///< in that unit
  unsigned short other_material;
};
constexpr int kWaterMaterial = 0, kBoneMaterial = 1;

/// One material of one object, on a grid of its own.
struct MediumPart {
  Affine<float> object_from_index;
  Voxels<const float> densities;  ///< the live body's has only its size
  int object, material;
  int live_channel, density;  ///< as in Matter
  bool is_bone, displaces;
  bool deforms, is_added, by_compression;
  float attenuation;  ///< at 70 keV
};

/// Cell (i, j, k) spans [i, i + 1) and so on.
struct MediumView {
  Affine<float> cell_from_camera;
  Vec3<int> size;                 ///< all 0 for a view that is not valid
  int coarsening;                 ///< a cell is this many of the largest part's
  Mat3<float> camera_from_pixel;  ///< as in PinholeView
  float sdd;
};

/// The media of the views from `first_view` on.
struct Media {
  static constexpr int kMostCells = 400000;

  const MediumPart* parts;
  int part_count;
  int first_view;
  MediumView* views;
  Affine<float>* part_from_cell;  ///< [view, part]
  MediumCell* cells;              ///< [view, kMostCells]
};

/// The least and the greatest coordinates of some points.
struct Bounds {
  Vec3<float> low{1e30F, 1e30F, 1e30F}, high{-1e30F, -1e30F, -1e30F};

  /// Adds the corners of a block of voxels, with a margin of some more.
  DRRKIT_SHARED void add(const Affine<float>& from_index, const Vec3<int>& size, const Vec3<float>& margin) {
    for (int corner = 0; corner < 8; ++corner) {
      const auto side = [&](int axis) {
        return (corner >> axis & 1) != 0 ? static_cast<float>(size[axis]) - 0.5F + margin[axis]
                                         : -0.5F - margin[axis];
      };
      const Vec3<float> p = from_index * Vec3<float>{side(0), side(1), side(2)};
      low = {smaller(low.x, p.x), smaller(low.y, p.y), smaller(low.z, p.z)};
      high = {larger(high.x, p.x), larger(high.y, p.y), larger(high.z, p.z)};
    }
  }
};

/// For each view. The grid continues the largest part's own, so that part is copied without a blur.
template <typename T>
struct PlaceMedium {
  DRRKIT_TASK();
  Media media;
  PinholeRays<T> rays;
  Index object_stride;  ///< among the motions
  int largest_part;
  Affine<float> largest_cells;  ///< its grid, also if it is live and so has a finer one
  Displacements<T> fields;

  DRRKIT_SHARED Affine<float> camera_from_part(const MediumPart& part, int view) const {
    const PinholeRays<T> moved = rays.of_object(part.object, object_stride);
    return inverse_of(rays.world_from_camera.affine(view).template as<float>()) *
           (moved.template placement<float>(view) * part.object_from_index);
  }

  DRRKIT_SHARED void operator()(Index local) const {
    const int view = media.first_view + static_cast<int>(local);
    const PinholeView<float> pinhole = load_view<float>(rays, view);
    MediumPart largest = media.parts[largest_part];
    largest.object_from_index = largest_cells;
    const Affine<float> largest_from_camera = inverse_of(camera_from_part(largest, view));
    Bounds all;
    for (int n = 0; n < media.part_count; ++n) {
      const Affine<float> in_camera = camera_from_part(media.parts[n], view);
      const Vec3<float> margin = fields.is_on() && media.parts[n].deforms
                                     ? fields.reach(view, media.parts[n].object_from_index.linear.inverse())
                                     : Vec3<float>{};
      Bounds own;
      own.add(in_camera, media.parts[n].densities.size, margin);
      // What is behind the source, beyond the detector or far to the side sends it nothing.
      const float aside = larger(larger(own.low.x, -own.high.x), larger(own.low.y, -own.high.y));
      if (own.high.z > 0 && own.low.z < pinhole.sdd && aside < pinhole.sdd)
        all.add(largest_from_camera * in_camera, media.parts[n].densities.size, margin);
    }
    // A face that lies on a cell's, but for rounding, needs no further cell.
    const Vec3<float> corner{floor(all.low.x + 0.51F), floor(all.low.y + 0.51F), floor(all.low.z + 0.51F)};
    const Vec3<float> extent = all.high - corner + Vec3<float>{0.49F, 0.49F, 0.49F};
    MediumView medium{{}, {0, 0, 0}, 1, pinhole.camera_from_pixel, pinhole.sdd};
    for (int coarsening = 1;
         coarsening < 1 << 12 && pinhole.is_valid() && extent.x > 0 && extent.y > 0 && extent.z > 0;
         coarsening += 1 + coarsening / 4) {
      const Vec3<float> cells = extent * (1 / static_cast<float>(coarsening));
      if (ceil(cells.x) * ceil(cells.y) * ceil(cells.z) > Media::kMostCells) continue;
      medium.size = Vec3<float>{ceil(cells.x), ceil(cells.y), ceil(cells.z)}.as<int>();
      medium.coarsening = coarsening;
      break;
    }
    const float scale = 1 / static_cast<float>(medium.coarsening);
    medium.cell_from_camera = {largest_from_camera.linear * scale,
                               (largest_from_camera.offset - corner + Vec3<float>{0.5F, 0.5F, 0.5F}) * scale};
    media.views[local] = medium;
    for (int n = 0; n < media.part_count; ++n)
      media.part_from_cell[local * media.part_count + n] =
          inverse_of(medium.cell_from_camera * camera_from_part(media.parts[n], view));
  }
};

/// With zeros around the voxels.
template <typename Voxel>
DRRKIT_SHARED float trilinear(const Voxels<const Voxel>& voxels, const Vec3<float>& at) {
  for (int a = 0; a < 3; ++a) {
    if (!(at[a] > -1 && at[a] < static_cast<float>(voxels.size[a]))) return 0;
  }
  const Cell<float> x(at.x, voxels.size.x), y(at.y, voxels.size.y), z(at.z, voxels.size.z);
  float sum = 0;
  for (int corner = 0; corner < 8; ++corner) {
    const int i = x.index + (corner & 1), j = y.index + (corner >> 1 & 1), k = z.index + (corner >> 2);
    if (i < 0 || j < 0 || k < 0 || i >= voxels.size.x || j >= voxels.size.y || k >= voxels.size.z) continue;
    sum +=
        tent(at.x - static_cast<float>(i)) * tent(at.y - static_cast<float>(j)) *
        tent(at.z - static_cast<float>(k)) *
        static_cast<float>(voxels.data[i * voxels.strides.x + j * voxels.strides.y + k * voxels.strides.z]);
  }
  return sum;
}

/// For each of kMostCells in each view.
template <typename T>
struct FillMedium {
  DRRKIT_TASK();
  Media media;
  VolumeBatch<const T> live;
  Varying<T> bone_contrast;
  DensityFactors<T> densities;
  Displacements<T> fields;

  /// From up to 4 samples along each side of the cell.
  template <typename Voxel>
  static DRRKIT_SHARED float mean_in_cell(const Voxels<const Voxel>& voxels, const Affine<float>& from_cell,
                                          const Vec3<float>& cell) {
    const auto samples = [&](const Vec3<float>& side) {
      return clamp(saturated(sqrt(dot(side, side)) + 0.7F), 1, 4);
    };
    const Vec3<int> count{samples(from_cell.linear.x), samples(from_cell.linear.y),
                          samples(from_cell.linear.z)};
    const auto share = [](int n, int of) { return (static_cast<float>(n) + 0.5F) / static_cast<float>(of); };
    const int all = count.x * count.y * count.z;
    float sum = 0;
    DRRKIT_UNROLL(1)
    for (int n = 0; n < all; ++n) {
      sum += trilinear(voxels, from_cell * (cell + Vec3<float>{share(n % count.x, count.x),
                                                               share(n / count.x % count.y, count.y),
                                                               share(n / count.x / count.y, count.z)}));
    }
    return sum / static_cast<float>(all);
  }

  DRRKIT_SHARED float density_of(const MediumPart& part, const Affine<float>& from_cell,
                                 const Vec3<float>& cell, int view) const {
    if (part.live_channel >= 0)
      return mean_in_cell<T>(live.seen_by(view, part.live_channel), from_cell, cell);
    T factor = part.is_bone ? bone_contrast(view) : 1;
    if (part.density >= 0) factor *= densities(view, part.density, part.is_added);
    Affine<float> moved = from_cell;
    float compression = 0;
    if (fields.is_on() && part.deforms) {
      // A cell moves as its centre does.
      const Displacement<float, T> field = fields.template of_view<float>(view);
      const Vec3<float> centre =
          part.object_from_index * (from_cell * (cell + Vec3<float>{0.5F, 0.5F, 0.5F}));
      const Vec3<float> place = field.field_from_world * centre;
      moved.offset = moved.offset + part.object_from_index.linear.inverse() * field.in_world(centre);
      if (part.by_compression && field.covers(place))
        compression = field.smooth_jacobian(place).determinant() - 1;
    }
    return static_cast<float>(factor) * (part.by_compression ? compression : 1) *
           mean_in_cell(part.densities, moved, cell);
  }

  DRRKIT_SHARED void operator()(Index item) const {
    const auto local = static_cast<int>(item / Media::kMostCells),
               number = static_cast<int>(item % Media::kMostCells);
    const Vec3<int> size = media.views[local].size;
    if (number >= size.x * size.y * size.z) return;
    const Vec3<float> cell =
        Vec3<int>{number % size.x, number / size.x % size.y, number / size.x / size.y}.as<float>();
    float water = 0, bone = 0, other = 0;  // the last is an attenuation at 70 keV
    float strongest = 0, per_attenuation = 0;
    int other_material = kWaterMaterial;
    DRRKIT_UNROLL(1)
    for (int n = 0; n < media.part_count; ++n) {
      const MediumPart& part = media.parts[n];
      const float density = density_of(part, media.part_from_cell[local * media.part_count + n], cell,
                                       media.first_view + local);
      if (part.displaces) {
        water *= larger(0.0F, 1 - density);
        bone *= larger(0.0F, 1 - density);
      }
      water += part.material == kWaterMaterial ? density : 0;
      bone += part.material == kBoneMaterial ? density : 0;
      if (part.material <= kBoneMaterial) continue;
      // Several other materials count as the strongest of them.
      other += density * part.attenuation;
      if (!(density * part.attenuation > strongest)) continue;
      strongest = density * part.attenuation;
      per_attenuation = 1 / part.attenuation;
      other_material = part.material;
    }
    const auto stored = [](float density) {
      return static_cast<unsigned short>(clamp(density / MediumCell::kUnit + 0.5F, 0.0F, 65535.0F));
    };
    media.cells[item] = {stored(water), stored(bone), stored(other * per_attenuation),
                         static_cast<unsigned short>(other_material)};
  }
};

}  // namespace drrkit::kernels
