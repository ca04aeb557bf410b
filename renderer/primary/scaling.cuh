// Bone contrast and structures' densities. They are linear in the paths, so they change only a view's table
// of attenuation, and cost a pixel nothing.
#pragma once

#include "renderer/primary/primary.cuh"

namespace drrkit::kernels {

struct ChannelScale {
  bool is_bone;  ///< it is the bone within the channel before it
  /// If not negative, the channel repeats a structure that others hold too, and counts as often as that
  /// structure's factor is over 1.
  int density;
  bool is_added;  ///< no others hold it, so it counts by the whole factor
};

template <typename T>
struct ChannelFactors {
  const ChannelScale* scales;  ///< null if there are none
  Varying<T> bone_contrast;
  Matrices<T> densities;  ///< [view, structure, 0]; if its data is null, `common_densities` serve
  const float* common_densities;

  /// `values` has something for each channel that is linear in its attenuation.
  DRRKIT_SHARED T scaled(const float* values, int c, int view) const {
    T value = values[c];
    if (scales == nullptr) return value;
    const auto [is_bone, density, is_added] = scales[c];
    // A bone channel holds bone's attenuation less the water's that its tissue channel counts for it.
    if (is_bone) value += (bone_contrast(view) - 1) * (value + values[c - 1]);
    if (density >= 0)
      value *= (densities.data != nullptr ? densities.at(view, density, 0) : common_densities[density]) -
               (is_added ? 0 : 1);
    return value;
  }
};

/// For each of the most energies that a spectrum has, for each view.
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
