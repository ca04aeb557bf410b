#include "registration/src/anywhere.hpp"

#include "registration/src/bank/bank.hpp"
#include "registration/src/kernel_types.hpp"

namespace drrkit::registration {
namespace {

/// One motion for all of the bodies. `roughly` leaves out the finest level.
std::vector<Candidate> find_as_one(Optimiser& optimiser, const FitInputs& inputs,
                                   const RegistrationOptions& options, bool roughly) {
  const Candidate placed{std::vector(inputs.bodies.size(), to_pose(inputs.ranges.front().start)),
                         std::vector<kernels::IntrinsicsChange>(inputs.xrays.size())};
  std::vector<Candidate> starts = starts_from_bank(optimiser, inputs, placed, options.resolution);
  if (starts.empty()) return {placed};
  const Schedule schedule(inputs, starts.front(), options.resolution);
  return refine(optimiser, inputs, std::move(starts), schedule, 0, schedule.last() + (roughly ? 0 : 1), true,
                options.intrinsics && !roughly);
}

}  // namespace

std::vector<Candidate> search_anywhere(Optimiser& optimiser, const FitInputs& inputs, std::size_t ct_parts,
                                       const RegistrationOptions& options) {
  if (inputs.bodies.size() == 1) return find_as_one(optimiser, inputs, options, false);
  Candidate all{std::vector<Pose>(inputs.bodies.size()),
                std::vector<kernels::IntrinsicsChange>(inputs.xrays.size())};
  if (ct_parts > 0) {
    FitInputs ct = inputs.with_bodies(0, ct_parts);
    if (inputs.has_background) ct.bodies.push_back(inputs.bodies.back());
    std::ranges::fill(all.motions, find_as_one(optimiser, ct, options, true).front().motions.front());
  }
  std::vector<std::pair<std::size_t, Pose>> runners_up;
  for (std::size_t body = ct_parts; body < inputs.reported_count(); ++body) {
    // Of two like bodies, the second takes the place that the first has left unexplained.
    std::vector<Candidate> choices;
    for (const Candidate& found : find_as_one(optimiser, inputs.with_bodies(body), options, true)) {
      choices.push_back(all);
      choices.back().motions.resize(body);
      choices.back().motions.push_back(found.motions.front());
      runners_up.emplace_back(body, found.motions.front());
    }
    const FitInputs so_far = inputs.with_bodies(0, body + 1);
    const Schedule schedule(so_far, choices.front(), options.resolution);
    evaluate(optimiser, so_far, schedule.settings(schedule.last() - 1), choices);
    all.motions[body] = std::ranges::max_element(choices, {}, &Candidate::objective)->motions.back();
  }
  // The parts of a CT may also have moved against each other.
  std::vector<Candidate> found = ct_parts > 0 ? search(optimiser, inputs, all, options, Effort::thorough)
                                              : std::vector{polish(optimiser, inputs, all, options, false)};
  for (const auto& [body, motion] : runners_up) found.emplace_back(all).motions[body] = motion;
  return found;
}

}  // namespace drrkit::registration
