// Photons from the source through a view's medium, and the sums of those that reach the detector scattered.
#pragma once

#include "renderer/detector/field.cuh"
#include "renderer/device/fixed_point.cuh"
#include "renderer/primary/primary.cuh"
#include "renderer/scatter/grid.cuh"
#include "renderer/scatter/transport.cuh"

namespace drrkit::kernels {

/// Square cells on the detector's plane, about the image's middle and a little beyond it.
struct TallyGrid {
  static constexpr int kSide = 72, kCells = kSide * kSide;
  float cell_mm;
  Vec3<float> middle;  ///< in the camera's frame

  DRRKIT_SHARED TallyGrid(const MediumView& medium, const ImageBatch& size)
      : middle(medium.camera_from_pixel.z) {
    constexpr float kMargin = 1.125F;
    constexpr float kNarrowest = 120;  // mm; a smaller tally would catch too few photons
    const Vec3<float> reach = absolute(medium.camera_from_pixel.x) * static_cast<float>(size.width) +
                              absolute(medium.camera_from_pixel.y) * static_cast<float>(size.height);
    cell_mm = larger(kNarrowest, kMargin * larger(reach.x, reach.y)) / kSide;
  }

  /// Cell n spans [n, n + 1).
  DRRKIT_SHARED Vec3<float> place_of(const Vec3<float>& in_camera) const {
    return mad(in_camera - middle, quick_inverse(cell_mm), {0.5F * kSide, 0.5F * kSide, 0});
  }
};

struct Tally {
  /// Weights are summed in this unit, so that the most histories cannot overflow.
  static constexpr float kUnit = 1024;

  /// The box about the pixels whose beam meets anything, as maxima from each side: photons start only there.
  FixedPointSum from_right, from_bottom, right, bottom;
  FixedPointSum weights[kScatterParts][TallyGrid::kCells], squares[kScatterParts][TallyGrid::kCells];

  struct Box {
    float left, top, width, height;
  };
  DRRKIT_SHARED Box box(const ImageBatch& size) const {
    const auto left = static_cast<float>(size.width - static_cast<int>(from_right.value)),
               top = static_cast<float>(size.height - static_cast<int>(from_bottom.value));
    return {left, top, static_cast<float>(right.value) - left, static_cast<float>(bottom.value) - top};
  }
};

/// For each (column, row, view from the first).
template <typename T>
struct BoundBeam {
  DRRKIT_TASK();
  Primary<T> primary;
  OpenBeam<T> field;
  int first_view;
  Tally* tallies;

  DRRKIT_SHARED void operator()(int column, int row, int local) const {
    if (!(field(column, row, first_view + local) > kLeakage &&
          primary(column, row, first_view + local).line_integral > 0))
      return;
    Tally& tally = tallies[local];
    tally.from_right.maximise(field.rays.width - column);
    tally.from_bottom.maximise(field.rays.height - row);
    tally.right.maximise(column + 1);
    tally.bottom.maximise(row + 1);
  }
};

/// Each spectrum as equally likely energies. A weight is relative to the open beam's signal.
struct SourceEnergy {
  static constexpr int kCount = 1024;
  float kev, weight;
};

/// For each of CrossSections' bins.
struct DetectorResponse {
  float gain;   ///< the signal of a photon that is absorbed
  float depth;  ///< the absorber's optical depth, straight through
  float lead;   ///< its attenuation per mm, for the grid
};

/// For each (x < kRowLength, y, view from the first). Each item follows kPhotons.
template <typename T>
struct TransportPhotons {
  DRRKIT_TASK();
  static constexpr int kPhotons = 32, kRowLength = 64;

  Media media;
  const MediumCell* majorants;
  CrossSections sections;
  OpenBeam<T> field;
  const SourceEnergy* energies;  ///< [spectrum, SourceEnergy::kCount]
  int spectrum_count;
  PerView<Index> spectrum, samples;
  unsigned long long seed;
  const DetectorResponse* responses;
  int response_stride;    ///< between spectra
  Varying<T> grid_ratio;  ///< 0 for no grid
  Tally* tallies;

  struct World {
    const TransportPhotons& task;
    const MediumView& medium;
    Tally& tally;
    const SourceEnergy* energies;
    const DetectorResponse* responses;
    AntiScatterGrid grid;
    int view;
    Tally::Box box;
    TallyGrid cells;

    DRRKIT_SHARED Photon emit(RandomStream& random) const {
      const ImageBatch& size = task.field.rays;
      const float x = mad(random(), box.width, box.left), y = mad(random(), box.height, box.top);
      const auto strength = static_cast<float>(task.field(
          smaller(static_cast<int>(x), size.width - 1), smaller(static_cast<int>(y), size.height - 1), view));
      const Vec3<float> ahead =
          medium.camera_from_pixel *
          Vec3<float>{x - static_cast<float>(size.width) / 2, y - static_cast<float>(size.height) / 2, 1};
      const SourceEnergy energy = energies[static_cast<int>(random() * SourceEnergy::kCount)];
      return {{0, 0, 0},  ahead * quick_inverse(sqrt(dot(ahead, ahead))),
              energy.kev, strength > kLeakage ? strength * energy.weight : 0,
              1,          kUnscattered};
    }

    DRRKIT_SHARED void deposit(float) const {}

    DRRKIT_SHARED void leave(const Photon& photon) const {
      if (photon.history == kUnscattered || !(photon.ahead.z > 0)) return;
      const float secant = quick_inverse(photon.ahead.z);
      const Vec3<float> hit = mad(photon.ahead, (medium.sdd - photon.at.z) * secant, photon.at),
                        place = cells.place_of(hit);
      if (!(place.x >= 0 && place.x < TallyGrid::kSide && place.y >= 0 && place.y < TallyGrid::kSide)) return;
      const DetectorResponse response = responses[task.sections.bin_of(photon.kev)];
      float weight = photon.weight * photon.survival * response.gain * -expm1(-response.depth * secant);
      if (grid.ratio > 0)
        weight *= grid.transmission(photon.ahead.x * secant - hit.x / medium.sdd, response.lead * secant);
      const int cell = static_cast<int>(place.y) * TallyGrid::kSide + static_cast<int>(place.x);
      tally.weights[photon.history][cell].add(FixedPointSum::of(weight / Tally::kUnit));
      tally.squares[photon.history][cell].add(FixedPointSum::of(weight * weight / Tally::kUnit));
    }
  };

  DRRKIT_SHARED void operator()(int x, int y, int local) const {
    const int view = media.first_view + local;
    const MediumView medium = media.views[local];
    const Index chosen = spectrum.at(view, 0);
    const Tally::Box box = tallies[local].box(field.rays);
    if (medium.size.x == 0 || box.width <= 0 || chosen < 0 || chosen >= spectrum_count) return;
    const World world{*this,
                      medium,
                      tallies[local],
                      energies + chosen * SourceEnergy::kCount,
                      responses + chosen * response_stride,
                      {static_cast<float>(grid_ratio(view))},
                      view,
                      box,
                      TallyGrid(medium, field.rays)};
    RandomStream random(Noise(seed, static_cast<unsigned long long>(samples.at(view, view)),
                              static_cast<unsigned>(y) * kRowLength + x, kPhotonHistories));
    follow_photons(
        kPhotons,
        {medium, media.cells + Index{local} * Media::kMostCells, majorants + Index{local} * kMostBlocks},
        sections, random, world);
  }
};

}  // namespace drrkit::kernels
