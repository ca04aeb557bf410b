#pragma once

#include "drrkit/jobs/sampler.hpp"
#include "jobs/src/sampling/subject.hpp"

namespace drrkit::jobs {

/// Throws FileError if no view that the job allows sees the CT's anatomy.
Sample draw_sample(const Description& job, const Subject& subject, std::int64_t number,
                   const Order::Place& place);

}  // namespace drrkit::jobs
