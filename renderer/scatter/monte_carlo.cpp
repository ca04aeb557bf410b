#include "renderer/scatter/monte_carlo.hpp"

#include <algorithm>
#include <cmath>

#include "renderer/projector/prepared.hpp"
#include "renderer/projector/transfer.hpp"
#include "renderer/rays/inputs.hpp"
#include "renderer/scatter/photon_tables.hpp"

namespace drrkit {
namespace {

/// The largest object has about this many cells, which leaves room for tools that reach out of it. On a chest
/// they are 6 mm wide, and finer ones change the scatter by under 1%.
constexpr double kCellsOfTheLargest = 180000;

constexpr int kPhotonsInARow =
    kernels::TransportPhotons<float>::kPhotons * kernels::TransportPhotons<float>::kRowLength;

/// Cells over a grid's box. If it `fills` the box exactly, their side is only about `mm`; otherwise it is
/// `mm`, and they may reach beyond the box.
Grid cells_over(const Grid& grid, double mm, bool fills) {
  const Eigen::Array3d voxels = Eigen::Array3i(grid.size().data()).cast<double>(),
                       wanted = mm / grid.spacing().eigen().array();
  const Eigen::Array3d count =
      (fills ? (voxels / wanted).round().eval() : (voxels / wanted).ceil().eval()).max(1).min(Grid::kMaxSide);
  const Eigen::Array3d step = fills ? voxels / count : wanted.max(voxels / count).eval();
  Eigen::Matrix4d voxel_from_cell = Eigen::Matrix4d::Identity();
  voxel_from_cell.diagonal().head<3>() = step;
  voxel_from_cell.col(3).head<3>() = (voxels - 1 - (count - 1) * step) / 2;
  const Eigen::Array3i size = count.cast<int>();
  return {{size.x(), size.y(), size.z()}, grid.world_from_index() * voxel_from_cell};
}

/// The side of cubes of which about kCellsOfTheLargest cover a grid, also one that is thinner than they are.
double cell_size(const Matter& largest) {
  double mm = std::cbrt(largest.box_volume() / kCellsOfTheLargest);
  while (static_cast<double>(cells_over(largest.grid, mm, true).voxel_count()) > 1.2 * kCellsOfTheLargest)
    mm *= 1.1;
  return mm;
}

}  // namespace

template <typename Value>
const Value* MonteCarloStage::keep(const Queue& queue, const std::vector<Value>& values) {
  const Buffer<Value> buffer = queue.upload<Value>(values);
  kept_.emplace_back(buffer, buffer.get());
  bytes_ += std::span(values).size_bytes();
  return buffer.get();
}

MonteCarloStage::MonteCarloStage(const Queue& queue, const Physics& physics,
                                 const std::vector<Matter>& matter, const std::vector<double>& densities)
    : part_count_(static_cast<int>(matter.size())),
      largest_part_(static_cast<int>(&largest_of(matter) - matter.data())),
      spectrum_count_(static_cast<int>(physics.spectra.size())),
      rows_(
          static_cast<int>(std::ceil(physics.histories.value_or(Physics::kUsualHistories) / kPhotonsInARow))),
      response_stride_(physics.absorbers.empty() ? 0 : kernels::CrossSections::kBins) {
  const Matter& largest = matter[largest_part_];
  const double mm = cell_size(largest);
  largest_cells_ = placement_of<float>(cells_over(largest.grid, mm, true));
  std::vector<Material> materials{Material::parse("water"), Material::parse("bone")};
  std::vector<kernels::MediumPart> parts;
  for (const Matter& each : matter) {
    if (std::ranges::find(materials, each.material) == materials.end()) materials.push_back(each.material);
    const bool is_live = each.live_channel >= 0;
    const Grid grid = is_live ? each.grid : cells_over(each.grid, mm, each.grid == largest.grid);
    parts.push_back(
        {.object_from_index = placement_of<float>(grid),
         .densities = dense_voxels(is_live ? nullptr : keep(queue, mean_densities(each, grid)), grid),
         .object = each.object,
         .material = static_cast<int>(std::ranges::find(materials, each.material) - materials.begin()),
         .live_channel = each.live_channel,
         .density = each.density,
         .is_bone = each.is_bone,
         .displaces = each.displaces,
         .deforms = each.volume.has_value(),
         .is_added = each.is_added,
         .by_compression = each.by_compression,
         .attenuation = static_cast<float>(each.material.attenuation(kReferenceKev))});
  }
  parts_ = keep(queue, parts);
  envelope_ = static_cast<int>(materials.size());
  const PhotonTables tables(physics, materials);
  sections_ = {keep(queue, tables.coefficients), keep(queue, tables.turns), 1 / tables.highest_kev};
  energies_ = keep(queue, tables.energies);
  responses_ = keep(queue, tables.responses);
  densities_ = keep(queue, std::vector<float>(densities.begin(), densities.end()));
}

MonteCarloStage::Buffers MonteCarloStage::buffers(Scratch& scratch, int views) const {
  const std::size_t count = std::min(views, kViewsAtOnce);
  return {{parts_, part_count_, 0, scratch.take<kernels::MediumView>(count),
           scratch.take<kernels::Affine<float>>(count * part_count_),
           scratch.take<kernels::MediumCell>(count * kernels::Media::kMostCells)},
          scratch.take<kernels::MediumCell>(count * kernels::kMostBlocks),
          scratch.take<kernels::Tally>(count),
          scratch.take<kernels::Wavelets>(count * kernels::kScatterParts)};
}

template <typename T>
void MonteCarloStage::forward(const Queue& queue, const ScatterInputs<T>& inputs, T* scatter, T* parts,
                              const Buffers& buffers) const {
  using Transport = kernels::TransportPhotons<T>;
  const kernels::OpenBeam<T>& field = inputs.detector.field;
  const kernels::ImageBatch& size = field.rays;
  const kernels::Dose<T>& dose = inputs.detector.dose;
  const kernels::Varying<T> bone_contrast = inputs.settings.value_or("bone_contrast", 1);
  const kernels::DensityFactors<T> densities{inputs.settings.table("densities"), densities_};
  const auto per_history = static_cast<float>(1 / (static_cast<double>(rows_) * kPhotonsInARow));
  kernels::Media media = buffers.media;
  for (; media.first_view < size.count; media.first_view += kViewsAtOnce) {
    const int views = std::min(kViewsAtOnce, size.count - media.first_view);
    queue.for_items(kernels::PlaceMedium<T>{media, inputs.rays, inputs.object_stride, largest_part_,
                                            largest_cells_, inputs.fields},
                    views);
    queue.for_items(kernels::FillMedium<T>{media, inputs.fractions, bone_contrast, densities, inputs.fields},
                    kernels::Index{views} * kernels::Media::kMostCells);
    queue.for_items(kernels::FindMajorants{media, envelope_, buffers.majorants},
                    kernels::Index{views} * kernels::kMostBlocks);
    queue.zero(buffers.tallies, views * sizeof(kernels::Tally));
    queue.for_cells(kernels::BoundBeam<T>{inputs.primary, field, media.first_view, buffers.tallies},
                    size.width, size.height, views);
    queue.for_cells(Transport{media, buffers.majorants, sections_, field, energies_, spectrum_count_,
                              inputs.spectrum, dose.samples, dose.seed, responses_, response_stride_,
                              inputs.settings["grid_ratio"], buffers.tallies},
                    Transport::kRowLength, rows_, views);

    const kernels::ImageBatch tallies{views * kernels::kScatterParts, kernels::TallyGrid::kSide,
                                      kernels::TallyGrid::kSide};
    queue.for_pixels(
        kernels::NormaliseTally<T>{media.views, buffers.tallies, size, media.first_view,
                                   inputs.settings["grid_factor"], per_history, buffers.wavelets},
        tallies);
    for (int level = 0; level < kernels::kBands; ++level)
      queue.for_pixels(kernels::SmoothLevel{buffers.wavelets, level}, tallies);
    queue.for_pixels(kernels::ShrinkBands{buffers.wavelets}, tallies);
    queue.for_cells(
        kernels::ResampleScatter<T>{media.views, buffers.wavelets, size, media.first_view, scatter, parts},
        size.width, size.height, views);
  }
}

template void MonteCarloStage::forward(const Queue&, const ScatterInputs<float>&, float*, float*,
                                       const Buffers&) const;
template void MonteCarloStage::forward(const Queue&, const ScatterInputs<double>&, double*, double*,
                                       const Buffers&) const;

}  // namespace drrkit
