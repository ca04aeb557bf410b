// From postures to their fields, and back to the gradient by their parameters.
#pragma once

#include "renderer/deformation/breathing.cuh"
#include "renderer/deformation/polyrigid.cuh"
#include "renderer/deformation/warp.cuh"

namespace drrkit::kernels {

struct Anatomy {
  ModelGrid grid;
  Vec3<double> centre;
  Lungs lungs;
  Skeleton skeleton;

  DRRKIT_SHARED int parameter_count() const { return kFirstBone + kBoneParameters * skeleton.count; }
  DRRKIT_SHARED int turn_count() const { return (kBoneSteps + 1) * skeleton.count; }
  DRRKIT_SHARED double deepest_breath() const {
    return lungs.inside == nullptr ? 0 : smaller(lungs.height, lungs.depth) / 2;
  }

  /// A warp's scale is at least these multiples of its size and of the grid's step.
  static constexpr double kScalePerWarp = 3, kStepsPerScale = 3;
  static constexpr double kMostStretch = 2;

  /// The first that is past its limits, or -1.
  template <typename T>
  DRRKIT_SHARED int wrong_parameter(const T* values) const {
    for (int n = 0; n < parameter_count(); ++n) {
      const bool is_stretch = n >= kStretch && n < kBreathing;
      if (!is_finite(values[n]) || (is_stretch && (values[n] > kMostStretch || values[n] < 1 / kMostStretch)))
        return n;
    }
    const double least_scale = values[kWarp] == 0 ? 0 : kStepsPerScale * grid.spacing;
    if (!(values[kWarpScale] > 0 && values[kWarpScale] >= least_scale)) return kWarpScale;
    if (kScalePerWarp * abs(values[kWarp]) > values[kWarpScale]) return kWarp;
    return abs(values[kBreathing]) > deepest_breath() ? kBreathing : -1;
  }
};

template <typename T>
struct Postures {
  Anatomy anatomy;
  const T* parameters;  ///< [posture, parameter]
  const Index* seeds;
  Wave<T>* waves;  ///< PreparePostures fills these two
  BoneTurn<T>* turns;

  DRRKIT_SHARED const T* of(Index posture) const { return parameters + posture * anatomy.parameter_count(); }
};

/// One posture's maps, in the order in which they lead to the CT.
template <typename T>
struct PostureMaps {
  const T* values;
  Vec3<T> centre;
  Warp<T> warp;
  Breathing<T> breathing;
  Polyrigid<T> bones;

  DRRKIT_SHARED PostureMaps(const Postures<T>& all, Index posture)
      : values(all.of(posture)),
        centre(all.anatomy.centre.template as<T>()),
        warp{all.waves + posture * Wave<T>::kCount, centre, values[kWarp], values[kWarpScale]},
        breathing{all.anatomy.lungs, all.anatomy.grid, values[kBreathing]},
        bones{all.anatomy.skeleton, all.anatomy.grid, values,
              all.turns + posture * all.anatomy.turn_count()} {}

  DRRKIT_SHARED Vec3<T> unstretched(const Vec3<T>& x) const {
    const auto along = [&](int a) { return mad(x[a] - centre[a], 1 / values[kStretch + a] - 1, x[a]); };
    return {along(0), along(1), along(2)};
  }
  DRRKIT_SHARED Vec3<T> forward(const Vec3<T>& x) const {
    return bones.forward(breathing.forward(warp.forward(unstretched(x))));
  }
};

/// For each wave and each turn of each posture.
template <typename T>
struct PreparePostures {
  DRRKIT_TASK();
  Postures<T> all;

  DRRKIT_SHARED int items_each() const { return Wave<T>::kCount + all.anatomy.turn_count(); }
  DRRKIT_SHARED void operator()(Index item) const {
    const Index posture = item / items_each();
    const int number = static_cast<int>(item % items_each()), turn = number - Wave<T>::kCount;
    if (turn < 0) {
      all.waves[posture * Wave<T>::kCount + number] = Wave<T>::draw(all.seeds[posture], number);
      return;
    }
    all.turns[posture * all.anatomy.turn_count() + turn] = BoneTurn<T>::after(
        turn % (kBoneSteps + 1),
        three_at(all.of(posture) + kFirstBone + turn / (kBoneSteps + 1) * kBoneParameters));
  }
};

/// For each node of each posture.
template <typename T>
struct FillFields {
  DRRKIT_TASK();
  Postures<T> all;
  T* fields;

  DRRKIT_SHARED void operator()(Index item) const {
    const Index nodes = all.anatomy.grid.node_count(), posture = item / nodes, node = item % nodes;
    const PostureMaps<T> maps(all, posture);
    const Vec3<T> x = all.anatomy.grid.template node<T>(static_cast<int>(node));
    const Vec3<T> source = maps.forward(x);
    const bool is_valid = !kIsGpu || all.anatomy.wrong_parameter(maps.values) < 0;
    for (int a = 0; a < 3; ++a)
      fields[(3 * posture + a) * nodes + node] = is_valid ? source[a] - x[a] : not_a_number();
  }
};

/// A sum over the nodes, for each posture and each group of its parameters.
template <typename T>
struct FieldsBackward {
  DRRKIT_TASK();
  using Real = T;
  static constexpr int kTerms = ParameterGradient<T>::kCount;

  Postures<T> all;
  int groups;
  const T* by_fields;
  T* by_parameters;

  DRRKIT_SHARED void add(int group, int first, int end, int stride, T (&sums)[kTerms]) const {
    const Index nodes = all.anatomy.grid.node_count(), posture = group / groups;
    const PostureMaps<T> maps(all, posture);
    const ParameterGradient<T> gradient{sums, group % groups * kTerms};
    for (int node = first; node < end; node += stride) {
      const T* given = by_fields + 3 * posture * nodes + node;
      Vec3<T> by_x{given[0], given[nodes], given[2 * nodes]};
      if (by_x.x == 0 && by_x.y == 0 && by_x.z == 0) continue;
      const Vec3<T> unstretched = maps.unstretched(all.anatomy.grid.template node<T>(node));
      const Vec3<T> unwarped = maps.warp.forward(unstretched);
      by_x = maps.bones.backward(maps.breathing.forward(unwarped), by_x, gradient);
      by_x = maps.warp.backward(unstretched, maps.breathing.backward(unwarped, by_x, gradient), gradient);
      for (int a = 0; a < 3; ++a)
        gradient.add(kStretch + a, by_x[a] * (maps.centre[a] - unstretched[a]) / maps.values[kStretch + a]);
    }
  }

  DRRKIT_SHARED void finish(int group, const double (&sums)[kTerms]) const {
    const int count = all.anatomy.parameter_count(), first = group % groups * kTerms;
    for (int n = first; n < smaller(count, first + kTerms); ++n)
      by_parameters[static_cast<Index>(group / groups) * count + n] = static_cast<T>(sums[n - first]);
  }
};

}  // namespace drrkit::kernels
