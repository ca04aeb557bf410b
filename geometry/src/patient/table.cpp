// A table is thin, wide, and the same in every slice. The patient is what is thick, with all that is joined
// to that otherwise than through the table. Everything else becomes air. The work is done on cells of a few
// voxels within each slice; a column is the same cell in all slices.
#include <Eigen/Geometry>
#include <utility>

#include "drrkit/geometry/patient.hpp"
#include "geometry/common/slices.hpp"
#include "geometry/src/patient/morphology.hpp"
#include "support/parallel.hpp"

namespace drrkit {
namespace patient {
namespace {

constexpr double kCellMm = 2;

// Densities, relative to water's.
constexpr float kLung = 0.08F;   ///< the least mean of a lung; foam, blankets and air are below it
constexpr float kFaint = 0.25F;  ///< a table's shell that only partly fills a cell
constexpr float kSolid = 0.5F;
constexpr float kDense = 1.15F;  ///< more than skin, fat and muscle

// Radii, in mm, of discs that must fit into a part.
constexpr float kWallRadius = 3;    ///< a chest wall, but not a table's shell
constexpr float kLimbRadius = 6;    ///< a finger
constexpr float kTrunkRadius = 11;  ///< an arm, but not a solid couch
constexpr float kLungRadius = 30;   ///< a lung, but not the foam within a table
constexpr float kCreaseDepth = 3;   ///< how far skin reaches beyond the discs that fit under it

constexpr float kNarrowestTable = 100;  ///< mm

// Shares of the slices. A table sags along its length, and a patient hides its top where they touch.
constexpr float kMostly = 0.6F, kSometimes = 0.25F, kAlways = 0.9F;

struct SliceCells {
  Eigen::ArrayXXf density;
  Mask solid;  ///< denser than kSolid
  Mask limb;   ///< solid, and deeper in the body than kLimbRadius
  Mask trunk;  ///< under a disc of kTrunkRadius that fits into the body, or in a crease beside one
  Mask patient;
};

float mean_over(const Component& cells, const Eigen::ArrayXXf& values) {
  float sum = 0;
  for (const int cell : cells) sum += values(cell);
  return sum / static_cast<float>(cells.size());
}

class TableRemover {
 public:
  explicit TableRemover(const Volume& volume)
      : volume_(volume),
        density_of_(volume.unit()),
        slices_(volume.grid(), long_axis(volume.grid())),
        cells_(slices_.count) {
    const Eigen::Array2d spacing(slices_.spacing[slices_.u], slices_.spacing[slices_.v]);
    const Eigen::Array2i voxels(slices_.width, slices_.height);
    cell_voxels_ = (kCellMm / spacing).round().max(1).min(voxels.cast<double>()).cast<int>();
    cell_mm_ = (cell_voxels_.cast<double>() * spacing).cast<float>();
    size_ = (voxels + cell_voxels_ - 1) / cell_voxels_;
    border_ = Mask::Constant(size_.x(), size_.y(), true);
    if (size_.minCoeff() > 2) border_.block(1, 1, size_.x() - 2, size_.y() - 2) = false;
    parallel_for(cells_.size(), [&](std::size_t slice) { measure(static_cast<int>(slice)); });
    find_table();
  }

  Volume without_table() {
    if (!find_patient()) return volume_;
    const Mask in_table = dense_table_voxels();
    std::vector<float> values(volume_.voxels().begin(), volume_.voxels().end());
    const float air = air_value(volume_.unit());
    parallel_for(cells_.size(), [&](std::size_t number) {
      const auto slice = static_cast<int>(number);
      const Mask kept = kept_cells(slice);
      for_voxels([&](int x, int y, int cell) {
        float& value = values[slices_.offset(x, y, slice)];
        if (!kept(cell) || (in_table(x, y) && density_of_(value) > kDense)) value = std::min(value, air);
      });
    });
    return {volume_.grid(), std::move(values), volume_.unit()};
  }

 private:
  /// Calls `visit(x, y, cell)` for each voxel of a slice.
  template <typename Visit>
  void for_voxels(const Visit& visit) const {
    for (int y = 0; y < slices_.height; ++y) {
      for (int x = 0, cell = y / cell_voxels_.y() * size_.x(); x < slices_.width; ++cell) {
        for (const int end = std::min(slices_.width, x + cell_voxels_.x()); x < end; ++x) visit(x, y, cell);
      }
    }
  }

  /// Sets all of a slice's SliceCells but `patient`.
  void measure(int slice) {
    SliceCells& cells = cells_[slice];
    cells.density.setZero(size_.x(), size_.y());
    const float* values = volume_.voxels().data();
    for_voxels([&](int x, int y, int cell) {
      cells.density(cell) += density_of_(values[slices_.offset(x, y, slice)]);
    });
    const auto counts = [](int count, int each, int voxels) {
      return (static_cast<float>(voxels) -
              Eigen::ArrayXf::LinSpaced(count, 0, static_cast<float>((count - 1) * each)))
          .min(static_cast<float>(each))
          .eval();
    };
    cells.density.colwise() /= counts(size_.x(), cell_voxels_.x(), slices_.width);
    cells.density.rowwise() /= counts(size_.y(), cell_voxels_.y(), slices_.height).transpose();
    cells.solid = cells.density > kSolid;

    // Distances are between cells' centres, and a surface lies half a cell short of one.
    const float half = cell_mm_.mean() / 2;
    const auto depth_in = [&](const Mask& mask) { return (distance_to(!mask, cell_mm_) - half).eval(); };
    Mask body =
        cells.solid && distance_to(depth_in(cells.solid) > kWallRadius, cell_mm_) <= kWallRadius + 2 * half;
    for_components(!body, [&](const Component& hole) {
      if (!touches(hole, border_) && mean_over(hole, cells.density) > kLung) add_to(body, hole);
    });
    // A large lung counts even under a wall that is too thin for that.
    Mask lungs = Mask::Constant(size_.x(), size_.y(), false);
    const Mask wide = depth_in(!cells.solid && !border_) > kLungRadius;
    for_components(!cells.solid, [&](const Component& hole) {
      if (touches(hole, wide) && mean_over(hole, cells.density) > kLung) add_to(lungs, hole);
    });
    if (lungs.any())
      body = body || lungs || (cells.solid && distance_to(lungs, cell_mm_) <= 2 * (kWallRadius + half));
    const Eigen::ArrayXXf depth = depth_in(body);
    cells.limb = cells.solid && depth > kLimbRadius;
    cells.trunk = distance_to(depth > kTrunkRadius, cell_mm_) <= kTrunkRadius + half + kCreaseDepth;
  }

  /// The columns whose cells pass `test` in at least this share of the slices.
  template <typename Test>
  Mask columns_where(float share, const Test& test) const {
    Eigen::ArrayXXi count = Eigen::ArrayXXi::Zero(size_.x(), size_.y());
    for (const SliceCells& cells : cells_) count += test(cells).template cast<int>();
    return count.cast<float>() >= share * static_cast<float>(slices_.count);
  }

  void find_table() {
    const Mask thin =
        columns_where(kMostly, [](const SliceCells& c) { return c.density > kFaint; }) &&
        columns_where(kSometimes, [](const SliceCells& c) { return c.density > kFaint && !c.trunk; });
    const Mask thick = columns_where(kSometimes, [](const SliceCells& c) { return c.limb; });
    Mask thin_table = Mask::Constant(size_.x(), size_.y(), false);
    for_components(dilated(thin), [&](const Component& cells) {
      Eigen::AlignedBox2f box;
      for (const int cell : cells)
        box.extend((Eigen::Array2i(cell % size_.x(), cell / size_.x()).cast<float>() * cell_mm_).matrix());
      // A tight field of view leaves only a piece of it in each corner.
      const bool is_cut = touches(cells, border_) && !touches(cells, thick);
      if (box.diagonal().norm() >= (is_cut ? kNarrowestTable / 2 : kNarrowestTable))
        add_to(thin_table, cells);
    });
    // Where the patient lies on it all along, only its density tells it from the skin.
    table_ = Mask::Constant(size_.x(), size_.y(), false);
    for_components(
        thin_table || dilated(columns_where(kAlways, [](const SliceCells& c) { return c.density > kDense; })),
        [&](const Component& cells) {
          if (touches(cells, thin_table)) add_to(table_, cells);
        });
  }

  /// Sets each slice's `patient`, and says whether there is any.
  bool find_patient() {
    std::vector<Mask> unvisited;
    unvisited.reserve(cells_.size());
    for (SliceCells& cells : cells_) {
      unvisited.emplace_back(cells.solid && (!table_ || (cells.trunk && cells.density <= kDense)));
      cells.patient.setConstant(size_.x(), size_.y(), false);
    }
    // The largest part stays even if it is thin, as a dry skull is.
    std::vector<Cell> largest;
    const auto keep = [&](const std::vector<Cell>& part) {
      for (const auto& [slice, cell] : part) cells_[slice].patient(cell) = true;
    };
    for (int slice = 0; slice < slices_.count; ++slice) {
      for (int cell = 0; cell < size_.prod(); ++cell) {
        if (!unvisited[slice](cell)) continue;
        std::vector<Cell> part = take_connected({slice, cell}, unvisited);
        if (std::ranges::any_of(part, [&](const Cell& c) { return cells_[c.slice].limb(c.cell); }))
          keep(part);
        if (part.size() > largest.size()) largest = std::move(part);
      }
    }
    keep(largest);
    return !largest.empty();
  }

  struct Cell {
    int slice, cell;
  };

  /// The cells of `unvisited` that are connected to `seed`, in any slice. They are cleared there.
  std::vector<Cell> take_connected(const Cell& seed, std::vector<Mask>& unvisited) const {
    std::vector<Cell> part;
    const auto admit = [&](int slice, int cell) {
      if (std::exchange(unvisited[slice](cell), false)) part.push_back({slice, cell});
    };
    admit(seed.slice, seed.cell);
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t n = 0; n < part.size(); ++n) {
      const auto [slice, cell] = part[n];
      const int x = cell % size_.x();
      if (x > 0) admit(slice, cell - 1);
      if (x + 1 < size_.x()) admit(slice, cell + 1);
      if (cell >= size_.x()) admit(slice, cell - size_.x());
      if (cell + size_.x() < size_.prod()) admit(slice, cell + size_.x());
      if (slice > 0) admit(slice - 1, cell);
      if (slice + 1 < slices_.count) admit(slice + 1, cell);
    }
    return part;
  }

  /// The patient, with the skin's partly filled voxels, its cavities, and lungs that the field of view cuts.
  Mask kept_cells(int slice) const {
    const SliceCells& cells = cells_[slice];
    const Mask& before = cells_[std::max(slice - 1, 0)].patient;
    const Mask& after = cells_[std::min(slice + 1, slices_.count - 1)].patient;
    Mask kept = dilated(cells.patient || before || after);
    const Mask hull = spanned_by(cells.patient), outside = dilated(!hull && !cells.patient) || border_;
    const Mask pockets = hull && !cells.patient && !table_, beside_table = dilated(table_);
    for_components(pockets, [&](const Component& pocket) {
      const bool is_enclosed = !touches(pocket, outside) && !touches(pocket, beside_table);
      if (is_enclosed || mean_over(pocket, cells.density) > kLung) add_to(kept, pocket);
    });
    return kept;
  }

  /// (x, y) of the voxels in the table's cells that are dense in nearly every slice.
  Mask dense_table_voxels() const {
    Mask dense = Mask::Constant(slices_.width, slices_.height, false);
    for_voxels([&](int x, int y, int cell) {
      if (!table_(cell)) return;
      int count = 0;
      for (int slice = 0; slice < slices_.count; ++slice)
        count += density_of_(volume_.voxels()[slices_.offset(x, y, slice)]) > kDense ? 1 : 0;
      dense(x, y) = static_cast<float>(count) >= kAlways * static_cast<float>(slices_.count);
    });
    return dense;
  }

  const Volume& volume_;
  RelativeDensity density_of_;
  Slices slices_;
  std::vector<SliceCells> cells_;
  Eigen::Array2i cell_voxels_, size_;
  Eigen::Array2f cell_mm_;
  Mask border_;
  Mask table_;  ///< the columns in which it is thin, and the dense ones that are joined to those
};

}  // namespace
}  // namespace patient

Volume remove_table(const Volume& volume) {
  return patient::TableRemover(volume).without_table();
}

}  // namespace drrkit
