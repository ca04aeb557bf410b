// A photon's way through a medium, in the camera's frame. Absorption lowers its weight and does not end it.
#pragma once

#include "renderer/detector/noise.cuh"
#include "renderer/scatter/majorants.cuh"

namespace drrkit::kernels {

/// Blackman and Vigna's xoshiro128+, started from a counter's Philox words.
class RandomStream {
 public:
  DRRKIT_SHARED explicit RandomStream(const Noise& seed)
      : a_(seed.word(0) | 1), b_(seed.word(1)), c_(seed.word(2)), d_(seed.word(3)) {}

  /// In (0, 1).
  DRRKIT_SHARED float operator()() {
    const unsigned bits = a_ + d_, shifted = b_ << 9;
    c_ ^= a_;
    d_ ^= b_;
    b_ ^= c_;
    a_ ^= d_;
    c_ ^= shifted;
    d_ = d_ << 11 | d_ >> 21;
    return float_of(0x3f800000U | bits >> 9) - (1 - 0x1p-24F);
  }

 private:
  unsigned a_, b_, c_, d_;
};

/// Per mm, for a MediumCell's unit of density.
struct alignas(16) Coefficients {
  float total, compton, rayleigh;
};

/// By material and energy. Bin n of either kind is at n / (its count - 1) of the highest energy.
struct CrossSections {
  static constexpr int kBins = 1024, kAngleBins = 128, kAngleSteps = 256;
  /// A photon of less does not leave a patient, and is absorbed where it is.
  static constexpr float kLowestKev = 5;

  const Coefficients* coefficients;  ///< [material, bin]
  /// [material, Compton or Rayleigh, angle bin, kAngleSteps + 1], as scattering_angles has them.
  const float* turns;
  float per_highest_kev;

  DRRKIT_SHARED int bin_of(float kev, int bins = kBins) const {
    return smaller(static_cast<int>(mad(kev * per_highest_kev, static_cast<float>(bins - 1), 0.5F)),
                   bins - 1);
  }
  DRRKIT_SHARED const Coefficients& of(int material, int bin) const {
    return coefficients[material * kBins + bin];
  }

  /// 1 - cos(angle), for a `draw` from 0 to 1.
  DRRKIT_SHARED float turn(int material, bool is_rayleigh, float kev, float draw) const {
    const float place = sqrt(draw) * kAngleSteps;
    const int step = smaller(static_cast<int>(place), kAngleSteps - 1);
    const float* row =
        turns +
        (((2 * material + (is_rayleigh ? 1 : 0)) * kAngleBins + bin_of(kev, kAngleBins)) * (kAngleSteps + 1) +
         step);
    return mad(place - static_cast<float>(step), row[1] - row[0], row[0]);
  }
};

/// What a photon has been through. The last three are the parts of the scatter.
enum History { kUnscattered = -1, kSingleCompton, kSingleRayleigh, kMultiple };
constexpr int kScatterParts = 3;

struct Photon {
  Vec3<float> at, ahead;
  float kev;
  float weight;    ///< at its start; 0 for none
  float survival;  ///< the share of that which is left
  History history;
};

/// One view's medium.
struct Medium {
  MediumView view;
  const MediumCell* cells;
  const MediumCell* majorants;
};

/// A straight way from block to block, after Amanatides and Woo, with Woodcock's tracking within each.
/// Distances are mm from the photon's place.
struct Flight {
  enum State { kFlying, kMayCollide, kLeft };

  Vec3<float> next, between;  ///< for each axis, to its next face and from one to the next
  Vec3<int> strides;
  int index;
  float distance, end;
  float depth;        ///< the optical depth that is still to go, through the majorants
  float majorant;     ///< the block's coefficient
  float water, bone;  ///< total coefficients
  int bin;
  MediumCell cell;  ///< of the collision
  State state;

  DRRKIT_SHARED void start(const Photon& photon, const MediumView& medium, const CrossSections& sections) {
    constexpr float kScale = 1.0F / kMajorantSide;
    const Vec3<float> from = medium.cell_from_camera * photon.at * kScale,
                      ahead = medium.cell_from_camera.linear * photon.ahead * kScale;
    const Vec3<int> count = block_count(medium.size);
    const auto inverse = [](float x) { return quick_inverse(abs(x) < 1e-12F ? 1e-12F : x); };
    const Vec3<float> rate{inverse(ahead.x), inverse(ahead.y), inverse(ahead.z)};
    distance = 0;
    end = photon.ahead.z > 0 ? (medium.sdd - photon.at.z) * inverse(photon.ahead.z) : 1e9F;
    for (int a = 0; a < 3; ++a) {
      const float near = -from[a] * rate[a],
                  far = mad(static_cast<float>(medium.size[a]), kScale, -from[a]) * rate[a];
      distance = at_least(distance, at_most(near, far));
      end = at_most(end, at_least(near, far));
    }
    state = distance < end ? kFlying : kLeft;
    index = 0;
    const auto enter = [&](int a, int stride, float& to_next, int& step) {
      const int first = clamp(saturated(mad(distance, ahead[a], from[a])), 0, count[a] - 1);
      const bool rises = rate[a] > 0;
      to_next = (static_cast<float>(rises ? first + 1 : first) - from[a]) * rate[a];
      step = rises ? stride : -stride;
      index += first * stride;
    };
    enter(0, 1, next.x, strides.x);
    enter(1, count.x, next.y, strides.y);
    enter(2, count.x * count.y, next.z, strides.z);
    between = absolute(rate);
    bin = sections.bin_of(photon.kev);
    water = sections.of(kWaterMaterial, bin).total;
    bone = sections.of(kBoneMaterial, bin).total;
  }

  DRRKIT_SHARED float attenuation(const MediumCell& mixture, const CrossSections& sections) const {
    const float tissue =
        mad(water, static_cast<float>(mixture.water), bone * static_cast<float>(mixture.bone));
    if (mixture.other == 0) return tissue;
    return mad(sections.of(mixture.other_material, bin).total, static_cast<float>(mixture.other), tissue);
  }

  /// Through one block, or to a place in it where the photon may collide.
  DRRKIT_SHARED void step(const MediumCell* majorants, unsigned last_block, const CrossSections& sections) {
    // Rounding may lead one block too far, for no length.
    const MediumCell block = majorants[smaller(static_cast<unsigned>(index), last_block)];
    majorant = attenuation(block, sections);
    const float face = at_most(next.x, at_most(next.y, next.z)), stop = at_most(end, face);
    const float crossed = majorant * (stop - distance);
    if (crossed > depth) {
      distance = mad(depth, quick_inverse(majorant), distance);
      state = kMayCollide;
      return;
    }
    depth -= crossed;
    distance = stop;
    if (!(stop < end)) state = kLeft;
    const bool along_x = next.x == face, along_y = !along_x && next.y == face, along_z = !along_x && !along_y;
    index += along_x ? strides.x : along_y ? strides.y : strides.z;
    next = {next.x + (along_x ? between.x : 0), next.y + (along_y ? between.y : 0),
            next.z + (along_z ? between.z : 0)};
  }

  /// Whether it does, for a `draw` from 0 to 1. If not, it flies on.
  DRRKIT_SHARED bool collides(const Photon& photon, const Medium& medium, const CrossSections& sections,
                              float draw) {
    const Vec3<float> at = medium.view.cell_from_camera * mad(photon.ahead, distance, photon.at);
    const Vec3<int>& size = medium.view.size;
    const auto along = [&](int a) { return clamp(saturated(at[a]), 0, size[a] - 1); };
    cell = medium.cells[(along(2) * size.y + along(1)) * size.x + along(0)];
    if (draw * majorant < attenuation(cell, sections)) return true;
    state = kFlying;
    return false;
  }
};

/// `ahead`, turned by the angle whose cosine is 1 - `turn`, towards any side. The basis is Duff's.
DRRKIT_SHARED Vec3<float> turned(const Vec3<float>& ahead, float turn, float draw) {
  const float sign = ahead.z < 0 ? -1 : 1, a = -quick_inverse(sign + ahead.z), b = ahead.x * ahead.y * a;
  const Vec3<float> first{mad(sign * ahead.x, ahead.x * a, 1.0F), sign * b, -sign * ahead.x},
      second{b, mad(ahead.y, ahead.y * a, sign), -ahead.y};
  const float sine = sqrt(at_least(0.0F, turn * (2 - turn))), side = 6.2831853F * (draw - 0.5F);
  return mad(first, sine * quick_cos(side), mad(second, sine * quick_sin(side), ahead * (1 - turn)));
}

/// Scatters a photon at the end of a flight. It returns the energy that stays there, times the weight.
DRRKIT_SHARED float collide(Photon& photon, const Flight& flight, const CrossSections& sections,
                            RandomStream& random) {
  constexpr float kElectronKev = 510.999F;
  // Russian roulette: a photon with less than this left goes on with twice as much, or ends.
  constexpr float kLeastSurvival = 0.3F;
  photon.at = mad(photon.ahead, flight.distance, photon.at);
  const MediumCell& cell = flight.cell;
  const int materials[3] = {kWaterMaterial, kBoneMaterial, cell.other_material};
  const float densities[3] = {static_cast<float>(cell.water), static_cast<float>(cell.bone),
                              static_cast<float>(cell.other)};
  float total = 0, scattering = 0, below[6];
  for (int n = 0; n < 3; ++n) {
    const Coefficients own = sections.of(materials[n], flight.bin);
    total = mad(own.total, densities[n], total);
    below[n + n] = scattering = mad(own.compton, densities[n], scattering);
    below[n + n + 1] = scattering = mad(own.rayleigh, densities[n], scattering);
  }
  const float drawn = random() * scattering;
  int choice = 0;
  for (int n = 0; n < 5; ++n) choice += drawn > below[n] ? 1 : 0;
  const bool is_rayleigh = choice % 2 == 1;
  const float turn = sections.turn(choice < 4 ? choice / 2 : materials[2], is_rayleigh, photon.kev, random());

  const float before = photon.survival * photon.kev;
  photon.survival *= scattering * quick_inverse(total);
  if (!is_rayleigh) photon.kev *= quick_inverse(mad(photon.kev * (1 / kElectronKev), turn, 1.0F));
  if (photon.kev < CrossSections::kLowestKev) photon.survival = 0;
  const float deposited = photon.weight * (before - photon.survival * photon.kev);
  photon.ahead = turned(photon.ahead, turn, random());
  photon.history = photon.history != kUnscattered ? kMultiple
                   : is_rayleigh                  ? kSingleRayleigh
                                                  : kSingleCompton;
  if (!(photon.survival >= kLeastSurvival)) {
    if (!(random() * (2 * kLeastSurvival) < photon.survival)) photon.weight = 0;
    photon.survival = 2 * kLeastSurvival;
  }
  return deposited;
}

/// Follows `count` photons from `world.emit(random)`, and tells `world` of each `deposit(kev)` and each
/// `leave(photon)`. A thread takes a new photon as soon as one ends, and flies only a few blocks at a time,
/// so that the threads of a warp seldom wait for each other.
template <typename World>
DRRKIT_SHARED void follow_photons(int count, const Medium& medium, const CrossSections& sections,
                                  RandomStream& random, World& world) {
#ifdef __CUDACC_RTC__
  constexpr int kBlocksAtOnce = 3;
#else
  constexpr int kBlocksAtOnce = 64;
#endif
  const Vec3<int> blocks = block_count(medium.view.size);
  const unsigned last_block = blocks.x * blocks.y * blocks.z - 1;
  Photon photon{};
  Flight flight{};
  flight.state = Flight::kLeft;
  while (photon.weight != 0 || count > 0) {
    if (photon.weight == 0) {
      --count;
      photon = world.emit(random);
    }
    if (flight.state != Flight::kFlying) flight.start(photon, medium.view, sections);
    if (photon.weight == 0) flight.state = Flight::kLeft;
    // A flight has no memory, so it may draw what is left of it afresh.
    flight.depth = abs(quick_log(random()));
    DRRKIT_UNROLL(1)
    for (int n = 0; n < kBlocksAtOnce && flight.state == Flight::kFlying; ++n)
      flight.step(medium.majorants, last_block, sections);
    if (flight.state == Flight::kMayCollide && flight.collides(photon, medium, sections, random()))
      world.deposit(collide(photon, flight, sections, random));
    if (flight.state == Flight::kLeft) {
      world.leave(photon);
      photon.weight = 0;
    }
  }
}

}  // namespace drrkit::kernels
