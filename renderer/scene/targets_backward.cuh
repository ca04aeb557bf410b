// From a loss's gradients by the targets to those by the paths.
#pragma once

#include "renderer/scene/targets.cuh"

namespace drrkit::kernels {

/// For each (column, row, view). In `targets`, the lengths and the shares are the gradients by those.
template <typename T>
struct TargetsBackward {
  DRRKIT_TASK();
  /// A share is its target's integral at 70 keV, times the line integral, over the whole at 70 keV.
  enum class Factor { line_integral, whole, part };

  MeasureTargets<T> targets;
  Factor factor;
  T* by_line_integrals;  ///< it adds to these, or to the next
  Paths<T> by_paths;
  TargetPart part;  ///< with its channels in `by_paths`

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const Primary<T>& primary = targets.primary;
    const auto of_target = [&](const T* planes, int target) {
      return planes == nullptr ? 0
                               : planes[primary.pixels().offset(
                                     column, row, static_cast<Index>(view) * targets.target_count + target)];
    };
    const auto spread = [&](T value, const Channel& channel) {
      by_paths.spread(value, channel, view, column, row, primary.supersampling);
    };
    const Index at = primary.pixels().offset(column, row, view);
    const T whole = targets.shares != nullptr ? targets.whole(column, row, view) : 0;
    const T per_whole = whole == 0 ? 0 : 1 / whole,
            hardening = whole == 0 ? 0 : targets.line_integrals[at] / whole;
    if (factor == Factor::part) {
      spread(of_target(targets.lengths, part.target), part.length);
      spread(of_target(targets.shares, part.target) * part.scale * hardening, part.integral);
      return;
    }
    T by_hardening = 0;
    for (const TargetPart* each = targets.parts; each < targets.parts + targets.part_count; ++each)
      by_hardening += of_target(targets.shares, each->target) * each->scale *
                      targets.mean(each->integral, column, row, view);
    if (factor == Factor::line_integral) {
      by_line_integrals[at] += by_hardening * per_whole;
      return;
    }
    for (int c = 0; c < primary.channel_count; ++c)
      spread(-by_hardening * per_whole * hardening * targets.at_70_kev[c], primary.channels[c]);
  }
};

}  // namespace drrkit::kernels
