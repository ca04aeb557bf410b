#include "registration/src/optimiser.hpp"

#include <algorithm>
#include <cmath>

#include "drrkit/interrupt.hpp"
#include "registration/src/drr_stage.hpp"
#include "registration/src/kernel_types.hpp"

namespace drrkit::registration {
namespace {

using kernels::BodyCamera;
using kernels::TakeStep;

/// The longest step, in pixels: half a patch, beyond which the Jacobian says little.
constexpr double kMaxStepPixels = 4;
/// Focal length and depth trade against each other along a valley, where a long step hardly moves the image.
constexpr int kValleyStepFactor = 8;
/// The one patch of `ncc` cannot be outvoted by others, so its pixels are reweighted in this many passes.
constexpr int kReweightingPasses = 4;
/// The pixels of one batch, at about 150 bytes each. Small batches stay in a CPU's cache, and end as soon as
/// their own starts do.
constexpr int kGpuBatchPixels = 1 << 21, kCpuBatchPixelsPerThread = 4096;
/// From this many patches on, a GPU is full with one thread for each.
constexpr int kManyPatches = 2048;

std::size_t most_pixels(std::span<const LevelView> views) {
  return std::ranges::max_element(views, {}, &LevelView::pixels)->pixels();
}

kernels::PatchAxis regions_along(int side) {
  const int size = std::min(side, kernels::kRegionSide);
  return {(side + size / 2) / size, size, side - size};
}

/// Candidates on the device, for the length of one level.
template <int kParameters>
class CandidateBatch {
 public:
  CandidateBatch(const Queue& queue, Arena& arena, const FitInputs& inputs, const LevelSettings& settings,
                 std::span<const LevelView> views, std::span<Candidate> candidates)
      : queue_(queue),
        arena_(arena),
        candidates_(candidates),
        inputs_(inputs),
        settings_(settings),
        views_(views),
        bodies_(static_cast<int>(inputs.bodies.size())),
        starts_(static_cast<int>(candidates.size())),
        drrs_(queue, arena, inputs, settings.footprint, starts_, most_pixels(views), true) {
    load_state(arena, candidates);
    const std::size_t pixels = most_pixels(views);
    std::size_t patches = 0, partial = 0;
    for (const LevelView& view : views) {
      xrays_.emplace_back(arena.upload(queue, view.xray->features), arena.upload(queue, view.xray->weights));
      patches = std::max<std::size_t>(patches, view.patches());
      partial =
          std::max({partial, Queue::partial_count<Compare>(view.patches(), view.across.size * view.down.size),
                    Queue::partial_count<Sum>(1, view.patches())});
    }
    // The views take turns with these.
    const std::size_t images = static_cast<std::size_t>(bodies_) * starts_;
    drr_ = arena.take<float>(queue, starts_ * pixels * views[0].channels);
    features_ = arena.take<float>(queue, images * pixels * views[0].channels * (1 + kParameters));
    fits_ = arena.take<kernels::PatchFit>(queue, images * patches);
    patch_terms_ = arena.take<float>(queue, images * patches * Compare::kPatchTerms);
    partial_ = arena.take<double>(queue, images * partial);
  }

  /// Returns the number of iterations.
  int run() {
    queue_.for_items(step_, starts_);
    step_.is_first = false;
    std::vector<kernels::SolverState> states(starts_);
    for (int iteration = 1;; ++iteration) {
      InterruptCheck::poll();
      for (int view = 0; view < std::ssize(views_); ++view) {
        evaluate(view);
        if (settings_.inspection != Inspection::none) inspect(view);
      }
      queue_.for_items(step_, starts_);
      if (iteration == settings_.iterations) return iteration;
      // Asking drains a GPU's queue. A start that has finished stays as it is, so asking less changes
      // nothing.
      if (queue_.on_gpu() && iteration % 2 == 1) continue;
      queue_.copy_out(states.data(), step_.states, states.size() * sizeof states[0]);
      if (std::ranges::all_of(states, [](const auto& each) { return each.done != 0; })) return iteration;
    }
  }

  void read() const {
    const std::size_t views = views_.size();
    const auto states = download(step_.states, starts_);
    const auto motions = download(step_.motions, candidates_.size() * bodies_);
    const auto intrinsics = download(step_.intrinsics, settings_.fits_intrinsics ? starts_ * views : 0);
    const auto terms = download(step_.terms, starts_ * views * bodies_);
    for (std::size_t start = 0; start < candidates_.size(); ++start) {
      Candidate& candidate = candidates_[start];
      candidate.objective = states[start].objective;
      for (int body = 0; body < bodies_; ++body)
        candidate.motions[body] = to_pose(motions[start * bodies_ + body]);
      if (!intrinsics.empty()) std::copy_n(&intrinsics[start * views], views, candidate.intrinsics.begin());
      candidate.terms.clear();
      for (std::size_t i = 0; i < views * bodies_; ++i) candidate.terms.push_back(terms[i * starts_ + start]);
    }
  }

 private:
  using Compare = kernels::ComparePatches<kParameters>;
  using Sum = kernels::SumPatches<kParameters>;

  template <typename T>
  std::vector<T> download(const T* memory, std::size_t count) const {
    std::vector<T> values(count);
    queue_.copy_out(values.data(), memory, count * sizeof(T));
    return values;
  }

  void load_state(Arena& arena, std::span<const Candidate> candidates) {
    std::vector<kernels::ViewGeometry> geometry;
    for (const LevelView& view : views_) {
      geometry.push_back({to_kernel(view.camera.world_from_camera()), to_kernel(view.camera.intrinsics()),
                          view.camera.sdd()});
    }
    std::vector<kernels::BodyShape> shapes;
    for (const RigidBody* body : inputs_.bodies)
      shapes.push_back({to_kernel(body->centre().eigen()), body->radius()});
    std::vector<kernels::Affine<double>> motions;
    std::vector<kernels::IntrinsicsChange> intrinsics;
    for (int slot = 0; slot < 2; ++slot) {
      for (const Candidate& candidate : candidates) {
        for (const Pose& motion : candidate.motions) motions.push_back(to_kernel(motion));
        intrinsics.insert(intrinsics.end(), candidate.intrinsics.begin(), candidate.intrinsics.end());
      }
    }
    const kernels::Unknowns unknowns{bodies_, static_cast<int>(views_.size()), settings_.together,
                                     settings_.fits_intrinsics};
    const std::size_t body_cameras = views_.size() * bodies_ * starts_;
    step_ = {.unknowns = unknowns,
             .starts = starts_,
             .is_first = true,
             .tolerance = settings_.tolerance * settings_.footprint,
             .max_step =
                 kMaxStepPixels * settings_.footprint * (settings_.fits_intrinsics ? kValleyStepFactor : 1),
             .views = arena.upload(queue_, geometry),
             .shapes = arena.upload(queue_, shapes),
             .states = arena.upload(queue_,
                                    std::vector(starts_, kernels::SolverState{.damping = settings_.damping})),
             .motions = arena.upload(queue_, motions),
             .intrinsics = arena.upload(queue_, intrinsics),
             .terms = arena.take<kernels::SimilarityTerms>(queue_, 2 * body_cameras),
             .body_cameras = arena.take<BodyCamera>(queue_, body_cameras),
             .scratch = arena.take<double>(queue_, starts_ * TakeStep::scratch_count(unknowns)),
             .ranges = inputs_.ranges.empty() ? nullptr : arena.upload(queue_, inputs_.ranges)};
  }

  void evaluate(int index) const {
    const LevelView& view = views_[index];
    const int width = view.camera.width(), height = view.camera.height(), images = bodies_ * starts_;
    const BodyCamera* body_cameras = step_.body_cameras + static_cast<std::size_t>(index) * images;
    drrs_.render(body_cameras, starts_, width, height);
    queue_.for_cells(
        kernels::FindFeatures<kParameters>{width, height, view.channels, bodies_, starts_, body_cameras,
                                           drrs_.images(), drrs_.jacobians(), drr_, features_},
        width, height, starts_);
    Compare compare{.width = width,
                    .height = height,
                    .channels = view.channels,
                    .starts = starts_,
                    .across = view.across,
                    .down = view.down,
                    .xray = xrays_[index].first,
                    .weights = xrays_[index].second,
                    .drr = drr_,
                    .features = features_,
                    .xray_floor = view.xray_floor,
                    .drr_floor = view.drr_floor,
                    .robustness = static_cast<float>(settings_.robustness),
                    .reweights = false,
                    .fits = fits_,
                    .patch_terms = patch_terms_};
    compare_patches(compare, images * view.patches());
    queue_.sum_few(Sum{view.patches(), patch_terms_, step_.terms + (views_.size() + index) * images}, images,
                   view.patches(), partial_);
  }

  void compare_patches(Compare compare, int patches) const {
    const bool is_global = inputs_.similarity == Similarity::ncc;
    const kernels::ComparePatchesSingly<kParameters> singly{compare};
    if (is_global || (queue_.on_gpu() && patches < kManyPatches)) {
      for (int pass = 0; pass < (is_global ? kReweightingPasses : 1); ++pass, compare.reweights = true)
        queue_.sum_few(compare, patches, compare.across.size * compare.down.size, partial_);
    } else if (queue_.on_gpu()) {
      queue_.for_items(singly, patches);
    } else {
      const int row = compare.across.count;
      parallel_for(patches / row, [&](std::size_t n) {
        for (int patch = 0; patch < row; ++patch) singly(static_cast<kernels::Index>(n) * row + patch);
      });
    }
  }

  /// Reads how each part of the view that has just been evaluated matches.
  void inspect(int index) const {
    const LevelView& view = views_[index];
    const std::size_t patches = view.patches();
    for (std::size_t start = 0; start < candidates_.size(); ++start) {
      candidates_[start].local.resize(views_.size());
      candidates_[start].local[index] = {
          download(patch_terms_ + start * Compare::kPatchTerms * patches, patches)};
    }
    if (settings_.inspection != Inspection::regions) return;
    const kernels::PatchAxis across = regions_along(view.camera.width()),
                             down = regions_along(view.camera.height());
    const std::size_t count = static_cast<std::size_t>(bodies_) * across.count * down.count;
    const kernels::MatchRegions match{.width = view.camera.width(),
                                      .height = view.camera.height(),
                                      .feature_stride = 1 + kParameters,
                                      .across = across,
                                      .down = down,
                                      .xray = xrays_[index].first,
                                      .weights = xrays_[index].second,
                                      .drr = drr_,
                                      .features = features_,
                                      .xray_floor = view.xray_floor,
                                      .drr_floor = view.drr_floor,
                                      .matches = arena_.take<kernels::RegionMatch>(queue_, count)};
    queue_.for_cells(match, kernels::kRegionShifts, across.count * down.count, bodies_);
    candidates_.front().local[index].regions_across = across.count;
    candidates_.front().local[index].regions = download(match.matches, count);
  }

  const Queue& queue_;
  Arena& arena_;
  std::span<Candidate> candidates_;
  const FitInputs& inputs_;
  const LevelSettings& settings_;
  std::span<const LevelView> views_;
  int bodies_, starts_;
  DrrStage drrs_;
  TakeStep step_{};
  std::vector<std::pair<const float*, const float*>> xrays_;  ///< each view's features and weights
  float *drr_, *features_, *patch_terms_;
  kernels::PatchFit* fits_;
  double* partial_;
};

}  // namespace

void Optimiser::improve(const FitInputs& inputs, const LevelSettings& settings,
                        std::span<Candidate> candidates) {
  if (candidates.empty()) return;
  std::vector<LevelView> views;
  views.reserve(inputs.xrays.size());
  for (int view = 0; view < std::ssize(inputs.xrays); ++view)
    views.push_back(make_level(inputs, view, candidates, settings.footprint));
  const std::size_t pixels = most_pixels(views) * inputs.bodies.size();
  const std::size_t room = queue_.on_gpu() ? kGpuBatchPixels : kCpuBatchPixelsPerThread * thread_count();
  const std::size_t size = std::max<std::size_t>(1, room / pixels);
  int longest = 0;
  for (std::size_t first = 0; first < candidates.size(); first += size) {
    const std::span<Candidate> some = candidates.subspan(first, std::min(size, candidates.size() - first));
    const auto run = [&](auto batch) {
      longest = std::max(longest, batch.run());
      batch.read();
    };
    // A small body's candidates lie all over the image, and each needs little of it. An inspection compares
    // them patch by patch.
    std::vector<LevelView> parts;
    for (int view = 0;
         view < std::ssize(views) && size < candidates.size() && settings.inspection == Inspection::none;
         ++view)
      parts.push_back(cropped(views[view], inputs, view, some));
    const std::span<const LevelView> own = parts.empty() ? views : parts;
    arena_.reset();
    settings.fits_intrinsics
        ? run(CandidateBatch<kernels::kAllParameters>(queue_, arena_, inputs, settings, own, some))
        : run(CandidateBatch<kernels::kMotionParameters>(queue_, arena_, inputs, settings, own, some));
  }
  iterations_ += longest;
}

}  // namespace drrkit::registration
