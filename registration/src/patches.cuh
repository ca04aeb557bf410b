// The correlation of X-ray and DRR in patches, and its normal equations.
//
// A patch with correlation r adds -log(1 - k r) to the objective, which is maximised. For a robustness k near
// 1 that is the likelihood of a patch with a gain, an offset and a noise level of its own: one that the model
// explains well counts for much, and one that holds a tool for next to nothing.
#pragma once

#include "registration/src/features.cuh"

namespace drrkit::kernels {

/// Symmetric matrices are stored as their lower triangle, row by row.
DRRKIT_SHARED constexpr int triangle(int row, int column = 0) {
  return row * (row + 1) / 2 + column;
}

/// The objective in one view from one start, and its derivatives in one body's parameters.
struct SimilarityTerms {
  static constexpr int kMatrix = triangle(kAllParameters);

  double objective;
  double visible;      ///< how many patches show the body
  double correlation;  ///< summed over those patches
  double gradient[kAllParameters];
  double hessian[kMatrix];            ///< Gauss and Newton's, of minus the objective
  double gradient_products[kMatrix];  ///< the sum of the outer products of the patches' gradients
};

/// Patches along one side of an image. They are spread evenly, from edge to edge.
struct PatchAxis {
  int count, size, last_start;

  DRRKIT_SHARED int first(int index) const { return count == 1 ? 0 : index * last_start / (count - 1); }
};

/// Neighbours overlap by half, so each pixel is in this many patches, whose errors are not independent.
constexpr double kPatchesPerPixel = 4;

/// The regression of a patch of the X-ray on the DRR.
struct PatchFit {
  float gain, offset[2];
  float inverse_scale;  ///< a pixel whose squared residual is 1 / inverse_scale keeps a quarter of its weight
};

/// A sum over the pixels of each (body, start, patch).
template <int kParameters>
struct ComparePatches {
  DRRKIT_TASK();
  using Real = float;
  /// The X-ray, the DRR, the body's part of it, and that part's derivatives.
  static constexpr int kColumns = 3 + kParameters;
  static constexpr int kSums = 1, kProducts = kSums + 2 * kColumns;
  static constexpr int kTerms = kProducts + triangle(kColumns);
  /// A patch's own SimilarityTerms, up to the Hessian.
  static constexpr int kPatchTerms = 3 + kParameters + triangle(kParameters);
  /// At a peak the correlation curves r times as much as a perfect match would. Below this r, that would make
  /// steps too long.
  static constexpr float kMinCurvature = 0.2F;
  /// A body whose variance in a patch is this many times `drr_floor` counts as half visible there.
  static constexpr float kVisibleVariance = 10;
  /// Geman and McClure's scale, in standard deviations of the residual: about where outliers begin.
  static constexpr double kOutlierSigmas = 3;

  int width, height, channels, starts;
  PatchAxis across, down;
  const float* xray;     ///< [row, column, channel]
  const float* weights;  ///< [row, column]
  const float* drr;
  const float* features;
  float xray_floor, drr_floor;  ///< variances below which a patch counts as flat
  float robustness;             ///< k
  bool reweights;               ///< weigh each pixel by its residual in the last fit
  PatchFit* fits;               ///< [body, start, patch]
  float* patch_terms;           ///< [body, start, kPatchTerms, patch]

  DRRKIT_SHARED void add(int group, int first, int end, int stride, float (&sums)[kTerms]) const {
    const int patches = across.count * down.count, patch = group % patches, image = group / patches;
    const Index pixels = static_cast<Index>(width) * height;
    const float* total = drr + image % starts * pixels * channels;
    const float* own = features + image * pixels * channels * (1 + kParameters);
    const int corner = down.first(patch / across.count) * width + across.first(patch % across.count);
    // Values count from the middle pixel's, or float32 would lose a small variance beside a large mean.
    const int middle = (corner + down.size / 2 * width + across.size / 2) * channels;
    const PatchFit fit = reweights ? fits[group] : PatchFit{};

    // Only the first body's objective counts, and a small one is in few patches.
    bool shows = kIsGpu || image < starts;
    for (int item = 0; item < across.size * down.size && !shows; ++item) {
      const Index pixel = corner + item / across.size * width + item % across.size;
      shows = own[pixel * channels * (1 + kParameters)] != 0 ||
              own[((pixel + 1) * channels - 1) * (1 + kParameters)] != 0;
    }
    if (!shows) return;

    float kept[kTerms] = {};
    for (int item = first; item < end; item += stride) {
      const int pixel = corner + item / across.size * width + item % across.size;
      float weight = weights[pixel];
      if (weight == 0) continue;
      float z[2][kColumns] = {};
      float squared = 0;
      for (int c = 0; c < 2 && c < channels; ++c) {
        const int at = pixel * channels + c;
        const float* values = own + static_cast<Index>(at) * (1 + kParameters);
        z[c][0] = xray[at] - xray[middle + c];
        z[c][1] = total[at] - total[middle + c];
        z[c][2] = values[0] - own[static_cast<Index>(middle + c) * (1 + kParameters)];
        for (int p = 0; p < kParameters; ++p) z[c][3 + p] = values[1 + p];
        const float residual = z[c][0] - fit.gain * z[c][1] - fit.offset[c];
        squared += residual * residual;
      }
      if (reweights) weight /= (1 + squared * fit.inverse_scale) * (1 + squared * fit.inverse_scale);
      kept[0] += weight;
      DRRKIT_UNROLL(12)
      for (int i = 0; i < kColumns; ++i) {
        const float a = weight * z[0][i], b = weight * z[1][i];
        kept[kSums + i] += a;
        kept[kSums + kColumns + i] += b;
        DRRKIT_UNROLL(12)
        for (int j = 0; j <= i; ++j) kept[kProducts + triangle(i, j)] += mad(a, z[0][j], b * z[1][j]);
      }
    }
    for (int term = 0; term < kTerms; ++term) sums[term] = kept[term];
  }

  DRRKIT_SHARED void finish(int group, const double (&sums)[kTerms]) const {
    const int patches = across.count * down.count;
    float* out = patch_terms + static_cast<Index>(group / patches) * kPatchTerms * patches + group % patches;
    const auto write = [&](double value) {
      *out = static_cast<float>(value);
      out += patches;
    };
    const double per_weight = 1 / larger(sums[0], 1e-6);
    const auto mean = [&](int channel, int i) { return sums[kSums + channel * kColumns + i] * per_weight; };
    const auto covariance = [&](int i, int j) {
      return sums[kProducts + triangle(i, j)] * per_weight - mean(0, i) * mean(0, j) -
             mean(1, i) * mean(1, j);
    };
    const double xray_variance = larger(covariance(0, 0), 0.0) + xray_floor;
    const double per_variance = 1 / (larger(covariance(1, 1), 0.0) + drr_floor);
    const double norm = sqrt(per_variance / xray_variance);
    const double r = clamp(covariance(1, 0) * norm, -1.0, 1.0);

    const double gain = covariance(1, 0) * per_variance;
    fits[group] = {
        static_cast<float>(gain),
        {static_cast<float>(mean(0, 0) - gain * mean(0, 1)),
         static_cast<float>(mean(1, 0) - gain * mean(1, 1))},
        static_cast<float>(1 / (kOutlierSigmas * kOutlierSigmas * xray_variance * (1.0001 - r * r)))};

    // A patch that is half masked away counts for nothing. One that is whole has all of the image's share.
    const double filled = sums[0] / (across.size * down.size);
    const double area = patches == 1 ? 1 : larger(0.0, 2 * filled - 1);
    const double own = larger(covariance(2, 2), 0.0);
    const double visible = area * own / (larger(own, covariance(1, 1)) + kVisibleVariance * drr_floor);
    const double slope = area * robustness / (1 - robustness * r);
    write(-area * log(1 - robustness * r));
    write(visible);
    write(visible * r);
    for (int p = 3; p < kColumns; ++p)
      write(slope * (covariance(p, 0) * norm - r * covariance(p, 1) * per_variance));
    const double curvature = slope * larger(r, static_cast<double>(kMinCurvature)) * per_variance;
    for (int p = 3; p < kColumns; ++p) {
      for (int q = 3; q <= p; ++q)
        write(curvature * (covariance(p, q) - covariance(p, 1) * covariance(q, 1) * per_variance));
    }
  }
};

/// For each (body, start, patch). Where small patches are many, one thread for each is quicker than a sum.
template <int kParameters>
struct ComparePatchesSingly {
  DRRKIT_TASK();
  static constexpr int kTerms = ComparePatches<kParameters>::kTerms;
  ComparePatches<kParameters> compare;

  DRRKIT_SHARED void operator()(Index group) const {
    float sums[kTerms] = {};
    compare.add(static_cast<int>(group), 0, compare.across.size * compare.down.size, 1, sums);
    double wide[kTerms];
    DRRKIT_UNROLL(128)
    for (int term = 0; term < kTerms; ++term) wide[term] = sums[term];
    compare.finish(static_cast<int>(group), wide);
  }
};

/// A sum over the patches of each (body, start).
template <int kParameters>
struct SumPatches {
  DRRKIT_TASK();
  using Real = double;
  static constexpr int kMatrix = triangle(kParameters);
  static constexpr int kPatchTerms = ComparePatches<kParameters>::kPatchTerms;
  static constexpr int kTerms = kPatchTerms + kMatrix;

  int patches;
  const float* patch_terms;
  SimilarityTerms* terms;  ///< [body, start]

  DRRKIT_SHARED void add(int group, int first, int end, int stride, double (&sums)[kTerms]) const {
    const float* planes = patch_terms + static_cast<Index>(group) * kPatchTerms * patches;
    for (int patch = first; patch < end; patch += stride) {
      double values[kPatchTerms];
      DRRKIT_UNROLL(64)
      for (int term = 0; term < kPatchTerms; ++term)
        sums[term] += values[term] = planes[term * patches + patch];
      DRRKIT_UNROLL(9)
      for (int p = 0; p < kParameters; ++p) {
        DRRKIT_UNROLL(9)
        for (int q = 0; q <= p; ++q) sums[kPatchTerms + triangle(p, q)] += values[3 + p] * values[3 + q];
      }
    }
  }

  DRRKIT_SHARED void finish(int group, const double (&sums)[kTerms]) const {
    SimilarityTerms& out = terms[group];
    out.objective = sums[0];
    out.visible = sums[1];
    out.correlation = sums[2];
    for (int p = 0; p < kAllParameters; ++p) out.gradient[p] = p < kParameters ? sums[3 + p] : 0;
    for (int i = 0; i < SimilarityTerms::kMatrix; ++i) {
      out.hessian[i] = i < kMatrix ? sums[3 + kParameters + i] : 0;
      out.gradient_products[i] = i < kMatrix ? sums[kPatchTerms + i] : 0;
    }
  }
};

}  // namespace drrkit::kernels
