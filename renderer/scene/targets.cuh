// What a network is to learn from an image: the targets' lengths, masks and shares.
#pragma once

#include "renderer/detector/field.cuh"
#include "renderer/primary/primary.cuh"

namespace drrkit::kernels {

/// A tool, or what one body has of a structure.
struct TargetPart {
  int target;
  Channel length, integral;
  float scale;            ///< from `integral` to the line integral at 70 keV
  float threshold;        ///< the length from which a ray is in the mask
  bool is_cover = false;  ///< it is no part of the target, and from its threshold on hides it in the mask
};

/// For each (column, row, view). The results are [view, target, row, column], and each may be null.
template <typename T>
struct MeasureTargets {
  DRRKIT_TASK();
  Primary<T> primary;
  const float* at_70_kev;  ///< the attenuation of each of the beams' channels
  const T* line_integrals;
  const TargetPart* parts;  ///< in the order of their targets
  int part_count, target_count;
  T* lengths;
  unsigned char* masks;
  T* shares;
  bool masks_in_field;
  OpenBeam<T> field;

  DRRKIT_SHARED T mean(const Channel& channel, int column, int row, int view) const {
    return primary.paths.mean(channel, view, column, row, primary.supersampling);
  }

  /// The pixel's line integral at 70 keV.
  DRRKIT_SHARED T whole(int column, int row, int view) const {
    T sum = 0;
    for (int c = 0; c < primary.channel_count; ++c)
      sum += at_70_kev[c] * mean(primary.channels[c], column, row, view);
    return sum;
  }

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Index pixels = primary.pixels().pixels(), pixel = primary.pixels().offset(column, row, 0);
    // A spectrum's line integral is no sum over materials, so it is shared out as that at 70 keV is.
    T hardening = 0;
    if (shares != nullptr) {
      const T at_70 = whole(column, row, view);
      hardening = at_70 == 0 ? 0 : line_integrals[view * pixels + pixel] / at_70;
    }
    const bool is_shown = !masks_in_field || field.contains(column, row, view);
    const TargetPart* part = parts;
    for (int target = 0; target < target_count; ++target) {
      T length = 0, integral = 0, threshold = 0, cover = 0;
      for (; part < parts + part_count && part->target == target; ++part) {
        if (part->is_cover) {
          cover += mean(part->length, column, row, view) / part->threshold;
          continue;
        }
        length += mean(part->length, column, row, view);
        if (shares != nullptr) integral += part->scale * mean(part->integral, column, row, view);
        threshold = part->threshold;
      }
      const Index at = (static_cast<Index>(view) * target_count + target) * pixels + pixel;
      if (lengths != nullptr) lengths[at] = length;
      if (masks != nullptr) masks[at] = length > threshold && cover <= 1 && is_shown ? 1 : 0;
      if (shares != nullptr) shares[at] = integral * hardening;
    }
  }
};

}  // namespace drrkit::kernels
