#include "registration/src/optimiser.hpp"

#include <algorithm>
#include <cmath>

#include "drrkit/interrupt.hpp"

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

kernels::Vec3<double> to_kernel(const Eigen::Vector3d& v) {
  return {v.x(), v.y(), v.z()};
}

kernels::Mat3<double> to_kernel(const Eigen::Matrix3d& m) {
  return {{m(0, 0), m(1, 0), m(2, 0)}, {m(0, 1), m(1, 1), m(2, 1)}, {m(0, 2), m(1, 2), m(2, 2)}};
}

kernels::Affine<double> to_kernel(const Pose& pose) {
  return {to_kernel(pose.rotation()), to_kernel(pose.translation().eigen())};
}

Pose to_pose(const kernels::Affine<double>& motion) {
  Eigen::Matrix3d rotation;
  for (int i = 0; i < 9; ++i) rotation(i % 3, i / 3) = motion.linear.column(i / 3)[i % 3];
  return {rotation, {motion.offset.x, motion.offset.y, motion.offset.z}};
}

/// Candidates on the device, for the length of one level.
template <int kParameters>
class CandidateBatch {
 public:
  CandidateBatch(const Queue& queue, Arena& arena, const FitInputs& inputs, const LevelSettings& settings,
                 std::span<const LevelView> views, std::span<const Candidate> candidates)
      : queue_(queue),
        inputs_(inputs),
        settings_(settings),
        views_(views),
        bodies_(static_cast<int>(inputs.bodies.size())),
        starts_(static_cast<int>(candidates.size())) {
    arena.reset();
    load_state(arena, candidates);
    std::size_t pixels = 0, patches = 0, partial = 0;
    for (const LevelView& view : views) {
      xrays_.emplace_back(arena.upload(queue, view.features), arena.upload(queue, view.weights));
      pixels = std::max<std::size_t>(pixels, view.pixels());
      patches = std::max<std::size_t>(patches, view.patches());
      partial =
          std::max({partial, Queue::partial_count<Compare>(view.patches(), view.across.size * view.down.size),
                    Queue::partial_count<Sum>(1, view.patches())});
    }
    // The views take turns with these.
    const std::size_t images = static_cast<std::size_t>(bodies_) * starts_;
    images_ = arena.take<float>(queue, images * pixels);
    jacobians_ = arena.take<float>(queue, images * pixels * kernels::kMotionParameters);
    drr_ = arena.take<float>(queue, starts_ * pixels * views[0].channels);
    features_ = arena.take<float>(queue, images * pixels * views[0].channels * (1 + kParameters));
    fits_ = arena.take<kernels::PatchFit>(queue, images * patches);
    patch_terms_ = arena.take<float>(queue, images * patches * Compare::kPatchTerms);
    partial_ = arena.take<double>(queue, images * partial);
    field_scratch_ = arena.take<std::uint8_t>(queue, deformation_scratch_bytes(starts_));
  }

  /// Returns the number of iterations.
  int run() {
    queue_.for_items(step_, starts_);
    step_.is_first = false;
    std::vector<kernels::SolverState> states(starts_);
    for (int iteration = 1;; ++iteration) {
      InterruptCheck::poll();
      for (int view = 0; view < std::ssize(views_); ++view) evaluate(view);
      queue_.for_items(step_, starts_);
      if (iteration == settings_.iterations) return iteration;
      // Asking drains a GPU's queue. A start that has finished stays as it is, so asking less changes
      // nothing.
      if (queue_.on_gpu() && iteration % 2 == 1) continue;
      queue_.copy_out(states.data(), step_.states, states.size() * sizeof states[0]);
      if (std::ranges::all_of(states, [](const auto& each) { return each.done != 0; })) return iteration;
    }
  }

  void read(std::span<Candidate> candidates) const {
    const std::size_t views = views_.size();
    const auto states = download(step_.states, starts_);
    const auto motions = download(step_.motions, candidates.size() * bodies_);
    const auto intrinsics = download(step_.intrinsics, starts_ * views);
    const auto terms = download(step_.terms, starts_ * views * bodies_);
    for (std::size_t start = 0; start < candidates.size(); ++start) {
      Candidate& candidate = candidates[start];
      candidate.objective = states[start].objective;
      for (int body = 0; body < bodies_; ++body)
        candidate.motions[body] = to_pose(motions[start * bodies_ + body]);
      std::copy_n(&intrinsics[start * views], views, candidate.intrinsics.begin());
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
      shapes.push_back({to_kernel(body->centre().eigen()), std::sqrt(body->mass_covariance().trace() / 2)});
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
             .scratch = arena.take<double>(queue_, starts_ * TakeStep::scratch_count(unknowns))};
  }

  void render(const LevelView& view, int body, const BodyCamera* body_cameras) const {
    const std::int64_t width = view.camera.width(), height = view.camera.height(), starts = starts_;
    const auto member = [&](std::size_t offset, const std::vector<std::int64_t>& shape) {
      const std::int64_t strides[] = {sizeof(BodyCamera) / sizeof(float), shape.back(), 1};
      return Array(reinterpret_cast<const std::byte*>(body_cameras) + offset, Scalar::of<float>(),
                   queue_.device(), shape, std::span(strides, shape.size()));
    };
    const auto planes = [&](const float* memory, std::int64_t count) {
      return Array(memory + body * starts * count * height * width, {starts, count, height, width},
                   queue_.device());
    };
    const Views cameras{.world_from_camera = member(offsetof(BodyCamera, body_from_camera), {starts, 4, 4}),
                        .intrinsics = member(offsetof(BodyCamera, intrinsics), {starts, 3, 3}),
                        .width = view.camera.width(),
                        .height = view.camera.height(),
                        .sdd_by_view = member(offsetof(BodyCamera, sdd), {starts})};
    const Outputs outputs{.images = planes(images_, 1),
                          .pose_jacobian = planes(jacobians_, kernels::kMotionParameters)};
    const Projector& projector = inputs_.bodies[body]->level_for(settings_.footprint).projector;
    if (body + 1 < bodies_ || !inputs_.background_field)
      return projector.render(cameras, outputs, queue_.stream());
    projector.render(cameras, *inputs_.background_field, outputs,
                     Array(field_scratch_, {static_cast<std::int64_t>(deformation_scratch_bytes(starts_))},
                           queue_.device()),
                     queue_.stream());
  }

  void evaluate(int index) const {
    const LevelView& view = views_[index];
    const int width = view.camera.width(), height = view.camera.height(), images = bodies_ * starts_;
    const BodyCamera* body_cameras = step_.body_cameras + static_cast<std::size_t>(index) * images;
    for (int body = 0; body < bodies_; ++body)
      render(view, body, body_cameras + static_cast<std::size_t>(body) * starts_);
    queue_.for_cells(kernels::FindFeatures<kParameters>{width, height, view.channels, bodies_, starts_,
                                                        body_cameras, images_, jacobians_, drr_, features_},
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
    const int passes = inputs_.similarity == Similarity::ncc ? kReweightingPasses : 1;
    for (int pass = 0; pass < passes; ++pass, compare.reweights = true)
      queue_.sum(compare, images * view.patches(), view.across.size * view.down.size, partial_);
    queue_.sum(Sum{view.patches(), patch_terms_, step_.terms + (views_.size() + index) * images}, images,
               view.patches(), partial_);
  }

  const Queue& queue_;
  const FitInputs& inputs_;
  const LevelSettings& settings_;
  std::span<const LevelView> views_;
  int bodies_, starts_;
  TakeStep step_{};
  std::vector<std::pair<const float*, const float*>> xrays_;  ///< each view's features and weights
  float *images_, *jacobians_, *drr_, *features_, *patch_terms_;
  kernels::PatchFit* fits_;
  double* partial_;
  std::uint8_t* field_scratch_;
};

}  // namespace

void Optimiser::improve(const FitInputs& inputs, const LevelSettings& settings,
                        std::span<Candidate> candidates) {
  std::vector<LevelView> views;
  std::size_t pixels = 0;
  for (int view = 0; view < std::ssize(inputs.xrays); ++view) {
    views.push_back(make_level(inputs, view, candidates, settings.footprint));
    pixels = std::max(pixels, views.back().pixels() * inputs.bodies.size());
  }
  const std::size_t room = queue_.on_gpu() ? kGpuBatchPixels : kCpuBatchPixelsPerThread * thread_count();
  const std::size_t size = std::max<std::size_t>(1, room / pixels);
  int longest = 0;
  for (std::size_t first = 0; first < candidates.size(); first += size) {
    const std::span<Candidate> some = candidates.subspan(first, std::min(size, candidates.size() - first));
    const auto run = [&](auto batch) {
      longest = std::max(longest, batch.run());
      batch.read(some);
    };
    settings.fits_intrinsics
        ? run(CandidateBatch<kernels::kAllParameters>(queue_, arena_, inputs, settings, views, some))
        : run(CandidateBatch<kernels::kMotionParameters>(queue_, arena_, inputs, settings, views, some));
  }
  iterations_ += longest;
}

}  // namespace drrkit::registration
