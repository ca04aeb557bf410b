// From windowed line integrals to greys, and back. The bands of a Laplacian pyramid are amplified where they
// are faint, which is multiscale contrast equalisation, and a tone curve follows. All tasks are for each
// (column, row, view) of the level that they write.
#pragma once

#include "renderer/detector/field.cuh"
#include "renderer/display/window.cuh"

namespace drrkit::kernels {

/// `x` while it is small, and never beyond `limit` either way.
template <typename T>
DRRKIT_SHARED T soft_limit(T x, T limit) {
  return x / sqrt(1 + x * x / (limit * limit));
}
template <typename T>
DRRKIT_SHARED T soft_limit_slope(T x, T limit) {
  const T squared = 1 + x * x / (limit * limit);
  return 1 / (squared * sqrt(squared));
}

/// In widths of the window, from its centre. Limiting metal and blades keeps their halos small.
constexpr float kDensestShown = 2.5F;

template <typename T>
struct Normalise {
  DRRKIT_TASK();
  Level<const T> images;
  const Window<T>* windows;
  Level<T> finest;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    finest.at(column, row, view) =
        soft_limit<T>(windows[view].normalised(images.at(column, row, view)), kDensestShown);
  }
};

/// What one level has beyond the next coarser one.
template <typename T>
struct Band {
  Level<T> fine, coarse;
  Level<T> coarser_boosts;  ///< what all coarser bands add, at the coarse level
  struct Gains {
    T detail, edges;
    T knee;  ///< the contrast beyond which it is amplified less and less
  };
  Gains of_style[2];
  Varying<T> style, detail, edges;
  Varying<T> factors[3];  ///< on fine, middle and coarse detail
  T shares[3];            ///< that this band has in each

  DRRKIT_SHARED Gains gains(int view) const { return style(view) != 0 ? of_style[1] : of_style[0]; }
  DRRKIT_SHARED T gain(int view) const {
    return gains(view).detail * detail(view) + gains(view).edges * edges(view);
  }
  DRRKIT_SHARED T linear_gain(int view) const {
    return shares[0] * (factors[0](view) - 1) + shares[1] * (factors[1](view) - 1) +
           shares[2] * (factors[2](view) - 1);
  }
  DRRKIT_SHARED T contrast(int column, int row, int view) const {
    return fine.at(column, row, view) - coarse.expanded(column, row, view);
  }
  /// What it and all coarser bands add to the image.
  DRRKIT_SHARED T boost(int column, int row, int view) const {
    const T own = contrast(column, row, view);
    return coarser_boosts.expanded(column, row, view) + gain(view) * soft_limit(own, gains(view).knee) +
           linear_gain(view) * own;
  }
  DRRKIT_SHARED T boost_slope(int column, int row, int view) const {
    return gain(view) * soft_limit_slope(contrast(column, row, view), gains(view).knee) + linear_gain(view);
  }
};

template <typename T>
struct Boost {
  DRRKIT_TASK();
  Band<T> band;
  Level<T> boosts;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    boosts.at(column, row, view) = band.boost(column, row, view);
  }
};

/// A logistic curve, and then the user's adjustments.
template <typename T>
struct ToneCurve {
  struct Shape {
    T middle;  ///< the value that is mid-grey
    T slope;   ///< there; negative if bone is dark
    T toe;     ///< the part of the curve that is cut off, so that air is black
  };
  Shape of_style[2];
  Varying<T> style, black, white, gamma, invert;
  Varying<T> shading[3];
  Shutter<T> shutter;
  ImageBatch size;

  struct Grey {
    T value, slope;
  };

  DRRKIT_SHARED Grey operator()(T x, int column, int row, int view) const {
    const auto at_column = static_cast<T>(column), at_row = static_cast<T>(row);
    if (!shutter.shows(at_column, at_row, size, view)) return {0, 0};
    const T right = (at_column + T(0.5)) / static_cast<T>(size.width) - T(0.5),
            down = (at_row + T(0.5)) / static_cast<T>(size.height) - T(0.5);
    x += shading[0](view) * right + shading[1](view) * down +
         2 * shading[2](view) * (right * right + down * down);
    const auto [middle, slope, toe] = style(view) != 0 ? of_style[1] : of_style[0];
    const T logistic = 1 / (1 + exp(-4 * slope * (x - middle))), range = white(view) - black(view);
    const T curved = (logistic - toe) / (1 - toe);
    const T curve_slope = curved > 0 ? 4 * slope * logistic * (1 - logistic) / (1 - toe) : 0;
    const T windowed = ((curved < 0 ? 0 : curved) - black(view)) / range;
    Grey grey{windowed >= 1 ? T(1) : T(0), 0};
    const bool is_clipped = windowed <= T{0} || windowed >= T{1};  // which a NaN is not
    if (!is_clipped) {
      grey.value = exp(gamma(view) * log(windowed));
      grey.slope = gamma(view) * grey.value / windowed * curve_slope / range;
    }
    return invert(view) != 0 ? Grey{1 - grey.value, -grey.slope} : grey;
  }
};

template <typename T>
struct MapTones {
  DRRKIT_TASK();
  Band<T> finest;
  ToneCurve<T> curve;
  Level<T> greys;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    greys.at(column, row, view) =
        curve(finest.fine.at(column, row, view) + finest.boost(column, row, view), column, row, view).value;
  }
};

/// A loss's gradients at one level.
template <typename T>
struct LevelGradients {
  Level<T> by_boost;  ///< on the way back up, it holds the level's own gradient
  Level<T> by_contrast;
};

template <typename T>
struct MapTonesBackward {
  DRRKIT_TASK();
  Band<T> finest;
  ToneCurve<T> curve;
  ImageGradient<T> by_greys;
  LevelGradients<T> own;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const T x = finest.fine.at(column, row, view) + finest.boost(column, row, view);
    const T by_x = by_greys.at(view, 0, row, column) * curve(x, column, row, view).slope;
    own.by_boost.at(column, row, view) = by_x;
    own.by_contrast.at(column, row, view) = by_x * finest.boost_slope(column, row, view);
  }
};

template <typename T>
struct BoostBackward {
  DRRKIT_TASK();
  Band<T> band;
  LevelGradients<T> finer, own;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const T by_boost = finer.by_boost.gathered(column, row, view);
    own.by_boost.at(column, row, view) = by_boost;
    own.by_contrast.at(column, row, view) = by_boost * band.boost_slope(column, row, view);
  }
};

/// Writes a level's gradient divided by Reduce's sum of weights, so that the finer level need only expand it.
template <typename T>
struct ReduceBackward {
  DRRKIT_TASK();
  LevelGradients<T> finer, own;  ///< the coarsest level has no contrast
  Level<T> by_coarser;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const T by_contrast = own.by_contrast.data != nullptr ? own.by_contrast.at(column, row, view) : 0;
    own.by_boost.at(column, row, view) = (by_contrast - finer.by_contrast.gathered(column, row, view) +
                                          by_coarser.expanded(column, row, view)) /
                                         finer.by_contrast.gathered_weight(column, row);
  }
};

template <typename T>
struct NormaliseBackward {
  DRRKIT_TASK();
  Level<const T> images;
  const Window<T>* windows;
  LevelGradients<T> finest;
  Level<T> by_coarser, by_images;

  DRRKIT_SHARED void operator()(int column, int row, int view) const {
    const T by_finest = finest.by_boost.at(column, row, view) + finest.by_contrast.at(column, row, view) +
                        by_coarser.expanded(column, row, view);
    const Window<T>& window = windows[view];
    by_images.at(column, row, view) =
        by_finest * soft_limit_slope<T>(window.normalised(images.at(column, row, view)), kDensestShown) /
        window.width();
  }
};

}  // namespace drrkit::kernels
