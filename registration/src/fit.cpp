#include "registration/src/fit.hpp"

#include <utility>

#include "registration/src/anywhere.hpp"
#include "registration/src/bank/bank.hpp"
#include "registration/src/constraints.hpp"
#include "registration/src/deformable.hpp"
#include "support/require.hpp"

namespace drrkit::registration {
namespace {

/// The mm of metal that a detector may see into: a real one's, where scatter soon takes over; that of one
/// with a good grid, or for a light metal; and a simulation's without scatter.
constexpr double kMetalDepths[] = {3.3, 10, HUGE_VAL};
/// The first depth is kept unless another fits this many times as well. A deeper one softens the outline,
/// and so gains a little on any blurred X-ray, but it also shrinks it.
constexpr double kMetalDepthAdvantage = 1.2;
/// Fewer starts than this leave the optima about a fit unexplored.
constexpr int kFewStarts = 16;
/// To be taken for the right polarity, an X-ray's negative must have this score, and this many times the
/// X-ray's.
constexpr double kLeastNegativeScore = 0.5, kNegativeAdvantage = 1.3;
/// The starts from which the negative is fitted.
constexpr int kNegativeStarts = 48;
/// The most times that a contender may replace a body's fit.
constexpr int kMostSwaps = 3;

std::vector<WeightedImage> weighted(std::span<const Xray> xrays) {
  require_that(!xrays.empty(), "there is no X-ray to register");
  std::vector<WeightedImage> images;
  for (const Xray& xray : xrays)
    images.push_back(WeightedImage::of(xray, name_of_xray(images.size(), xrays.size())));
  return images;
}

/// Sets `inputs.metal_depth` to the one of kMetalDepths that fits best, and refits `best` with it.
void fit_metal_depth(Optimiser& optimiser, FitInputs& inputs, Candidate& best,
                     const RegistrationOptions& options) {
  const Schedule schedule(inputs, best, options.resolution);
  const LevelSettings settings = schedule.settings(schedule.last(), false, options.intrinsics);
  // In a CT, metal is a small part of the objective, and its outline is too blurred to matter.
  const bool is_in_ct = std::isinf(inputs.metal_depth);
  const Candidate first = best;
  const double first_depth = inputs.metal_depth, unmoved = best.objective;
  double needed = unmoved * (is_in_ct ? 1 : kMetalDepthAdvantage);
  FitInputs other = inputs;
  for (const double depth : kMetalDepths) {
    if (depth == first_depth || (is_in_ct && depth != kMetalDepths[0])) continue;
    other.metal_depth = depth;
    Candidate trial = evaluated(optimiser, other, settings, first);
    if (trial.objective > unmoved) optimiser.improve(other, settings, {&trial, 1});
    if (!(trial.objective > needed)) continue;
    // It may only have gone on to a better pose, which the first depth would fit as well.
    if (Candidate again = trial; !is_in_ct && inputs.metal_depth == first_depth) {
      optimiser.improve(inputs, settings, {&again, 1});
      if (again.objective > best.objective) best = again;
      needed = best.objective * kMetalDepthAdvantage;
      if (!(trial.objective > needed)) continue;
    }
    needed = trial.objective;
    best = std::move(trial);
    inputs.metal_depth = depth;
  }
}

/// The contender of a body that should take the fit's place, or null. Where the images do not decide, the
/// start is a prior: nothing is known of how far off it is, so a pose's odds fall as a power of its distance.
const Contender* preferred_contender(const FitInputs& inputs, std::size_t b, const Pose& fit,
                                     const Pose* start, std::span<const Contender> contenders) {
  const RigidBody& body = *inputs.bodies[b];
  const auto log_prior = [&](const Pose& pose) {
    if (start == nullptr) return 0.0;
    // Depth says little, and would outweigh the rest.
    constexpr double kFreedoms = kernels::kMotionParameters - 1, kLeastMm = 1e-3;
    const Vector3D ray = (fit * body.centre() - inputs.xrays.front().camera.source()).normalized();
    const double shift = (pose * body.centre() - *start * body.centre()).cross(ray).norm();
    const double turn =
        body.radius() * degrees_between(start->rotation(), pose.rotation()) / kDegreesPerRadian;
    return -kFreedoms * std::log(std::hypot(shift, turn, kLeastMm));
  };
  const Contender* best = nullptr;
  double best_odds = 0;
  for (const Contender& each : contenders) {
    if (each.lead >= kDecisiveLead || !is_within(inputs.ranges[b], each.motion)) continue;
    if (each.lead <= -kDecisiveLead) return &each;
    // A lead within one standard deviation says nothing against a start.
    const double log_likelihood = std::max(each.lead * each.lead - (start == nullptr ? 0 : 1), 0.0) / 2;
    const double log_odds =
        log_prior(each.motion) - log_prior(fit) - std::copysign(log_likelihood, each.lead);
    if (log_odds <= best_odds) continue;
    best = &each;
    best_odds = log_odds;
  }
  return best;
}

}  // namespace

FrameFitter::FrameFitter(const PreparedBodies& prepared, std::span<const Xray> xrays)
    : prepared_(prepared),
      xrays_(xrays),
      images_(weighted(xrays)),
      queue_(Queue::with_own_stream(prepared.device, Stream{})),
      arena_(prepared.exchange_arena({})),
      optimiser_(queue_, arena_) {}

FrameFitter::~FrameFitter() {
  // After an error, the device may still be using the memory.
  if (std::uncaught_exceptions() == 0) prepared_.exchange_arena(std::move(arena_));
}

void FrameFitter::check_in_view(std::span<const Pose> start) const {
  for (std::size_t view = 0; view < images_.size(); ++view) {
    const Camera& camera = images_[view].camera;
    bool sees = false;
    for (std::size_t body = 0; body < start.size(); ++body)
      sees |= camera.sees(prepared_.bodies[body].grid().moved(start[body]));
    if (sees) continue;
    const Point3D centre = start[0] * prepared_.bodies[0].centre(), source = camera.source();
    throw InvalidArgument(
        message("the start misses the volume: the camera of ", name_of_xray(view, images_.size()),
                " has its source at (", source.x, ", ", source.y, ", ", source.z,
                "), and none of its rays meets the anatomy about (", centre.x, ", ", centre.y, ", ", centre.z,
                ") mm, LPS; aim it there, start from landmarks, or search from anywhere"));
  }
}

Verdict FrameFitter::fit(std::span<const Pose> start, const RegistrationOptions& options,
                         std::span<const Pose> also) {
  FitInputs inputs{images_, {}, options.similarity};
  for (const RigidBody& body : prepared_.bodies) inputs.bodies.push_back(&body);
  const AngleLimits limits(options, images_.front().camera);
  if (options.anywhere) inputs.angle_limits = &limits;
  const auto fit_from_starts = [&](const FitInputs& given) {
    std::vector<Candidate> starts;
    for (const std::span<const Pose> motions : {start, also}) {
      if (motions.empty()) continue;
      starts.push_back(
          {{motions.begin(), motions.end()}, std::vector<kernels::IntrinsicsChange>(images_.size())});
      if (given.has_background) starts.back().motions.push_back(motions.front());
    }
    return fit_with(given, starts.front(), std::span(starts).subspan(1), options);
  };
  if (!prepared_.cut_out.empty()) {
    FitInputs inner = inputs;
    inner.is_cut_out = true;
    for (const auto& [index, body] : prepared_.cut_out) inner.bodies[index] = &body;
    // The X-ray may be of the box itself, with its faces. But those fit any straight edge, so that fit counts
    // only if it is matched.
    Verdict without_faces = fit_from_starts(inner);
    if (without_faces.result.matched) return without_faces;
    Verdict with_faces = fit_from_starts(inputs);
    return with_faces.result.matched ? with_faces : without_faces;
  }
  if (!prepared_.background) return fit_from_starts(inputs);
  FitInputs whole = inputs;
  whole.bodies.push_back(&*prepared_.background);
  whole.has_background = true;
  Verdict verdict = fit_from_starts(whole);
  if (verdict.has_found_all() || prepared_.model) return verdict;
  // The X-ray may show nothing like the background.
  Verdict bare = fit_from_starts(inputs);
  return bare.has_found_all() || bare.result.score > verdict.result.score ? bare : verdict;
}

Verdict FrameFitter::fit_with(FitInputs inputs, const Candidate& start, std::span<const Candidate> further,
                              const RegistrationOptions& options) {
  inputs.ranges = ranges_about(inputs, start, options);
  // In a CT, metal may as well be a contrast agent, and the tissue carries the search.
  if (!std::ranges::all_of(inputs.bodies, [](const RigidBody* body) { return body->tissue().has_value(); }))
    inputs.metal_depth = kMetalDepths[0];
  if (options.anywhere)
    return conclude(inputs, search_anywhere(optimiser_, inputs, prepared_.groups, options), start, options);

  Verdict quick =
      conclude(inputs, search(optimiser_, inputs, start, options, Effort::quick, further), start, options);
  if (quick.result.matched || options.starts || options.search_mm == 0 || inputs.bodies.size() > 1)
    return quick;
  // The bank covers the whole range, however small the body or the field.
  std::vector<Candidate> starts = starts_from_bank(optimiser_, inputs, start, options.resolution);
  starts.push_back({{quick.result.bodies.front().motion}, start.intrinsics});
  Verdict thorough =
      conclude(inputs, search(optimiser_, inputs, start, options, Effort::quick, starts), start, options);
  return thorough.has_found_all() || (!quick.has_found_all() && thorough.objective > quick.objective)
             ? thorough
             : quick;
}

Verdict FrameFitter::conclude(FitInputs inputs, std::vector<Candidate> found, const Candidate& start,
                              const RegistrationOptions& options) {
  Candidate best = found.front();
  if (inputs.has_metal()) fit_metal_depth(optimiser_, inputs, best, options);
  const bool has_few_starts =
      !options.anywhere && (inputs.is_cut_out || options.starts.value_or(kFewStarts) < kFewStarts ||
                            (options.search_degrees == 0 && options.search_mm == 0));
  std::vector<std::vector<Contender>> contenders(inputs.reported_count());
  for (std::size_t body = 0; body < inputs.reported_count(); ++body) {
    for (int swaps = 0;; ++swaps) {
      contenders[body] =
          find_contenders(optimiser_, inputs, best, body, found, options.resolution, has_few_starts);
      const Contender* other =
          preferred_contender(inputs, body, best.motions[body],
                              options.anywhere ? nullptr : &start.motions[body], contenders[body]);
      if (other == nullptr || swaps == kMostSwaps) break;
      Candidate changed = best;
      changed.motions[body] = other->motion;
      const Schedule schedule(inputs, best, options.resolution);
      optimiser_.improve(inputs, schedule.settings(schedule.last(), false, options.intrinsics),
                         {&changed, 1});
      found.push_back(std::exchange(best, changed));
    }
  }
  if (!prepared_.model || !inputs.has_background)
    return assess(optimiser_, inputs, best, contenders, start, options);
  const FollowingTissue tissue(queue_, *prepared_.model, prepared_.groups);
  best = tissue.fit(optimiser_, inputs, best, options);
  return assess(optimiser_, inputs, best, contenders, start, options);
}

void FrameFitter::check_polarity(std::span<const Pose> start, const RegistrationOptions& options,
                                 Verdict& verdict) {
  // If any body was found, the polarity is right. A deformable fit is too slow to repeat.
  if (std::ranges::any_of(verdict.is_found, std::identity{}) || prepared_.model) return;
  std::vector<Xray> negatives(xrays_.begin(), xrays_.end());
  for (Xray& xray : negatives)
    std::ranges::transform(xray.image.pixels, xray.image.pixels.begin(), std::negate{});
  std::vector<WeightedImage> given = std::exchange(images_, weighted(negatives));
  RegistrationOptions once = options;
  if (!options.anywhere) once.starts = options.starts.value_or(kNegativeStarts);
  const Verdict inverted = fit(start, once);
  images_ = std::move(given);
  if (!inverted.has_found_all() ||
      inverted.result.score < std::max(kLeastNegativeScore, kNegativeAdvantage * verdict.result.score))
    return;
  verdict.result.reason =
      "the X-ray's negative fits, so its polarity is wrong; read it with the other of --bone bright and "
      "--bone dark";
}

Registration FrameFitter::finish(Verdict verdict) const {
  verdict.result.iterations = optimiser_.iterations();
  verdict.result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - began_).count();
  return std::move(verdict.result);
}

}  // namespace drrkit::registration
