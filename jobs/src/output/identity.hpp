// Which job a data set holds.
#pragma once

#include <string>

#include "drrkit/io/note.hpp"
#include "drrkit/jobs/job.hpp"

namespace drrkit::jobs {

/// What stands in a data set's folder to say which job it holds.
std::string describe_job(const Job& job);
/// Why the text of such a file is not `job`'s; empty if it is.
std::string difference_from(const Job& job, const std::string& described);

/// For the job's own description: a warning if its samples were rendered with a model that has changed since.
std::optional<Note> model_warning(const Job& job, const std::string& described);

/// The job, with the history of a data set that has grown or is about to.
Job as_described(const Job& job, const std::string& described);
/// Whether that job only adds views to the described one, and what then describes the data set.
bool grows(const Job& job, const std::string& described);
std::string describe_growth(const Job& job, const std::string& described);

}  // namespace drrkit::jobs
