// What was drawn for a sample, as its line of the manifest has it.
#pragma once

#include "drrkit/jobs/sampler.hpp"
#include "jobs/src/description/description.hpp"
#include "jobs/src/output/json.hpp"

namespace drrkit::jobs {

void describe_drawn(const Description& job, const Sample& sample, Json& line);
/// The display of one sample, as far as it decides whether bone is white.
std::optional<Display> display_of(const Description& job, const Sample& sample);

}  // namespace drrkit::jobs
