// Bone contrast and structures' densities. They are linear in the paths, so they change only a view's table
// of attenuation, and cost a pixel nothing.
#pragma once

#include "renderer/primary/primary.cuh"

namespace drrkit::kernels {

struct ChannelScale {
  bool is_bone;  ///< it is the bone within the channel before it
  /// The number of its structure's factor, or -1. Other channels hold that structure once already, so this
  /// one counts by the factor less 1.
  int density;
  bool is_added;  ///< no others hold it, so it counts by the whole factor
};

/// The factors of Body::densities and Body::additions.
template <typename T>
struct DensityFactors {
  Matrices<T> own;  ///< [view, structure, 0]; if its data is null, `common` serves
  const float* common;

  /// How many times a channel counts. The last two arguments are as in ChannelScale.
  DRRKIT_SHARED T operator()(int view, int density, bool is_added) const {
    return (own.data != nullptr ? own.at(view, density, 0) : common[density]) - (is_added ? 0 : 1);
  }
};

template <typename T>
struct ChannelFactors {
  const ChannelScale* scales;  ///< null if there are none
  Varying<T> bone_contrast;
  DensityFactors<T> densities;

  /// `values` has something for each channel that is linear in its attenuation.
  DRRKIT_SHARED T scaled(const float* values, int c, int view) const {
    T value = values[c];
    if (scales == nullptr) return value;
    const auto [is_bone, density, is_added] = scales[c];
    // A bone channel holds bone's attenuation less the water's that its tissue channel counts for it.
    if (is_bone) value += (bone_contrast(view) - 1) * (value + values[c - 1]);
    if (density >= 0) value *= densities(view, density, is_added);
    return value;
  }
};

/// For each of `primary.most_energies` rows of each view.
template <typename T>
struct ScaleAttenuation {
  DRRKIT_TASK();
  Primary<T> primary;
  ChannelFactors<T> factors;
  float* scaled_rows;

  DRRKIT_SHARED void operator()(Index item) const {
    const auto view = static_cast<int>(item / primary.most_energies),
               energy = static_cast<int>(item % primary.most_energies);
    const Energies all = primary.energies(view);
    const Index row_size = 2 + primary.channel_count;
    float* to = scaled_rows + item * row_size;
    if (energy >= all.count) return;
    const float* from = all.rows + energy * row_size;
    to[0] = from[0];
    to[1] = from[1];
    for (int c = 0; c < primary.channel_count; ++c)
      to[2 + c] = static_cast<float>(factors.scaled(from + 2, c, view));
  }
};

}  // namespace drrkit::kernels
