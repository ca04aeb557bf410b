// A data set's identity: the file drrkit-job.json, which says which job its folder holds.
#pragma once

#include <string>

#include "drrkit/io/note.hpp"
#include "drrkit/jobs/job.hpp"

namespace drrkit::jobs {

/// The text of that file.
std::string identity_of(const Job& job);
/// Why the text of such a file is not `job`'s; empty if it is.
std::string difference_from(const Job& job, const std::string& identity);

/// For the job's own identity: a warning if its samples were rendered with another scatter kernel.
std::optional<Note> scatter_kernel_warning(const Job& job, const std::string& identity);

/// The job, with `grown_from` set if the data set has had fewer views.
Job with_earlier_views(const Job& job, const std::string& identity);
/// Whether that job only adds views to the data set, and the identity that the data set then gets.
bool grows(const Job& job, const std::string& identity);
std::string grown_identity(const Job& job, const std::string& identity);

}  // namespace drrkit::jobs
