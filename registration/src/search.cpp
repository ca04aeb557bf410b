#include "registration/src/search.hpp"

#include <algorithm>

#include "registration/src/starts.hpp"

namespace drrkit::registration {
namespace {

/// kBaseStarts serve a range of kBaseDegrees and of kBasePixels at the coarsest level. kMaxStarts bounds the
/// time.
constexpr double kBaseStarts = 48, kBaseDegrees = 20, kBasePixels = 4, kMaxStarts = 4096;

/// Enough that one is likely to fall where the coarsest level leads to the answer.
int usual_starts(const RegistrationOptions& options, double coarsest, Effort effort) {
  if (options.search_degrees == 0 && options.search_mm == 0) return 1;
  const double turns = std::max(1.0, options.search_degrees / kBaseDegrees);
  const double shifts =
      effort == Effort::quick ? 1 : std::max(1.0, options.search_mm / (kBasePixels * coarsest));
  return static_cast<int>(std::min(kMaxStarts, kBaseStarts * turns * turns * shifts * shifts));
}

std::vector<Candidate> starts_about(const FitInputs& inputs, const Candidate& start,
                                    const RegistrationOptions& options, double coarsest, Effort effort) {
  const int count = options.starts.value_or(usual_starts(options, coarsest, effort));
  // Few starts keep near, where they are dense enough to help.
  const double mm = effort == Effort::quick && !options.starts
                        ? std::min(options.search_mm, kBasePixels * coarsest)
                        : options.search_mm;
  const MassDistribution mass(inputs, start);
  std::vector<Candidate> candidates;
  for (const Pose& motion : spread_motions(
           count, middle_in_view(inputs.xrays.front(), mass.centre, projected_size(mass.mass_covariance)),
           inputs.xrays.front().camera.world_from_camera().rotation(), options.search_degrees, mm)) {
    for (Pose& each : candidates.emplace_back(start).motions) each = motion * each;
  }
  return candidates;
}

/// Searches about `start` for one motion of all the bodies. `roughly` leaves out the finest level.
std::vector<Candidate> search_as_one(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                                     const RegistrationOptions& options, Effort effort, bool roughly,
                                     std::span<const Candidate> further = {}) {
  const Schedule schedule(inputs, start, options.resolution);
  std::vector<Candidate> candidates = starts_about(inputs, start, options, schedule.footprint(0), effort);
  candidates.insert(candidates.end(), further.begin(), further.end());
  return refine(optimiser, inputs, std::move(candidates), schedule, 0, schedule.last() + (roughly ? 0 : 1),
                true, options.intrinsics && !roughly);
}

/// Over the patches that show a body, in all views.
double summed_correlation(const Candidate& candidate, std::size_t body) {
  double sum = 0;
  for (std::size_t i = body; i < candidate.terms.size(); i += candidate.motions.size())
    sum += candidate.terms[i].correlation;
  return sum;
}

/// Most of the way is usually common to the bodies. Each then looks for itself alone, in case it has moved
/// far from the others, and takes whichever of its places fits best among them.
std::vector<Candidate> search_apart(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                                    const RegistrationOptions& options, std::span<const Candidate> further) {
  const Candidate common = search_as_one(optimiser, inputs, start, options, Effort::thorough, true).front();
  constexpr std::size_t kAloneFromCommon = 2, kAloneFromStart = 3;
  std::vector<Candidate> choices{start, common, common, common};
  for (std::size_t body = 0; body < inputs.reported_count(); ++body) {
    const FitInputs alone = inputs.with_bodies(body);
    RegistrationOptions near = options;
    constexpr double kSizePerRange = 3;  // a body that strays by more of its size may settle on its neighbour
    near.search_mm =
        std::min(options.search_mm, projected_size(alone.bodies[0]->mass_covariance()) / kSizePerRange);
    const auto found_from = [&](const Candidate& from) {
      return search_as_one(optimiser, alone, {{from.motions[body]}, start.intrinsics}, near, Effort::thorough,
                           true)
          .front()
          .motions[0];
    };
    choices[kAloneFromCommon].motions[body] = found_from(common);
    choices[kAloneFromStart].motions[body] = found_from(start);
  }
  choices.insert(choices.end(), further.begin(), further.end());
  const Schedule schedule(inputs, common, options.resolution);
  const std::size_t level = schedule.last() - 1;
  optimiser.improve(inputs, schedule.settings(level), choices);
  Candidate mixed = start;
  for (std::size_t body = 0; body < inputs.bodies.size(); ++body) {
    const auto fit = [&](const Candidate& choice) { return summed_correlation(choice, body); };
    mixed.motions[body] = std::ranges::max_element(choices, {}, fit)->motions[body];
  }
  // Two bodies may have settled on one bone, so the best whole choice stays a candidate.
  std::vector<Candidate> found =
      refine(optimiser, inputs, {*std::ranges::max_element(choices, {}, &Candidate::objective), mixed},
             schedule, level, schedule.last() + 1, false, options.intrinsics);
  found.insert(found.end(), choices.begin(), choices.end());
  return found;
}

}  // namespace

std::vector<Candidate> search(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                              const RegistrationOptions& options, Effort effort,
                              std::span<const Candidate> further) {
  return inputs.bodies.size() == 1 ? search_as_one(optimiser, inputs, start, options, effort, false, further)
                                   : search_apart(optimiser, inputs, start, options, further);
}

Candidate polish(Optimiser& optimiser, const FitInputs& inputs, const Candidate& start,
                 const RegistrationOptions& options, bool roughly) {
  const Schedule schedule(inputs, start, options.resolution);
  return refine(optimiser, inputs, {start}, schedule, schedule.last() - 1,
                schedule.last() + (roughly ? 0 : 1), false, options.intrinsics)
      .front();
}

}  // namespace drrkit::registration
